import { expect, test } from 'vitest';
import { CatalogReader } from '../../../src/facts/catalog.ts';
import { assembleEntity } from '../../../src/facts/entity.ts';
import { catalogOf, healthy, mart, raw } from '../../support/gate.ts';

test('what only a discarded run asked for is no gap, so a warm gate and a cold one agree', async () => {
  const facts = catalogOf(healthy());
  const entityOf = (urn: string) => (urn === raw ? assembleEntity(raw, [['forbidden', true]]) : facts.entity(urn));
  const cold = { baselines: facts.baselines, load: async (urns: readonly string[]) => urns.map(entityOf) };
  for (const source of [cold, { ...cold, entityAtHand: entityOf }]) {
    const reader = new CatalogReader(source);
    await reader.settle(() => [mart, raw].find((urn) => reader.entity(urn).facts.schemaMetadata));
    expect(reader.unreadableEntities).toEqual([]);
    await reader.settle(() => reader.entity(raw));
    expect(reader.unreadableEntities.map(({ urn }) => urn)).toEqual([raw]);
  }
});
