import { expect, test } from 'vitest';
import { record } from '../../../dev/harness/estate.ts';
import { loadPolicy } from '../../../src/config/policy/load.ts';
import { CatalogReader } from '../../../src/core/facts/catalog.ts';
import { assembleEntity } from '../../../src/core/facts/entity.ts';
import { evaluateModel } from '../../../src/core/gate/evaluate.ts';
import { NOW, catalogOf, churn, healthy, mart, raw, scratchFile } from '../../support/gate.ts';

test('what only a discarded run asked for is no gap, so a warm gate and a cold one agree', async () => {
  const facts = catalogOf(healthy());
  const entityOf = (urn: string) => (urn === raw ? assembleEntity(raw, [['forbidden', true]]) : facts.entity(urn));
  const cold = { baselines: facts.baselines, load: async (urns: readonly string[]) => urns.map(entityOf) };
  for (const source of [cold, { ...cold, cachedEntity: entityOf }]) {
    const reader = new CatalogReader(source);
    await reader.settle(() => [mart, raw].find((urn) => reader.entity(urn).facts.schemaMetadata));
    expect(reader.unreadableEntities).toEqual([]);
    await reader.settle(() => reader.entity(raw));
    expect(reader.unreadableEntities.map(({ urn }) => urn)).toEqual([raw]);
  }
});

test('a forbidden entity that only the lineage rule reads is a gap too', async () => {
  const domain = 'urn:li:domain:7f3a';
  const facts = catalogOf([...healthy(), record(raw, 'domains', { domains: [domain] })]);
  const entityOf = (urn: string) => (urn === domain ? assembleEntity(urn, [['forbidden', true]]) : facts.entity(urn));
  const source = { baselines: facts.baselines, load: async (urns: readonly string[]) => urns.map(entityOf) };
  const written = 'rules: { lineage: { requireNamedSources: true, sources: [{ domain: Sales }] } }';
  const { policy } = await loadPolicy(scratchFile('policy.yaml', written));
  const { report } = await evaluateModel(source, churn, { policy, clock: { now: NOW, dataAsOf: NOW } });
  expect(report?.gaps).toContainEqual(expect.objectContaining({ kind: 'forbidden', subject: domain }));
});
