import { expect, test } from 'vitest';
import { TEAM, column, feature, mlFeature, record } from '../../dev/harness/estate.ts';
import { check, declare } from '../../src/index.ts';
import { editableCatalog } from '../support/editable-catalog.ts';
import { without } from '../support/gate.ts';
import { groupOf, ingested, readsOf, v } from '../support/registry.ts';
import { aspectOf, propertiesOf } from '../support/written.ts';
import { features, shop } from '../unit/registry/estate.ts';

const F = 'shop.analytics.features';
const basics = { model: 'churn', inputs: ['features#spend', 'visits'], label: 'churned', confirm: true };

test('what is declared for a registered model holds for a retrain, until it is withdrawn', async () => {
  const { hub, options, reportOf, run } = await editableCatalog([...shop, ...ingested(1), ...ingested(2)]);
  expect(await declare({ ...options, ...basics })).toMatchObject({ model: groupOf() });
  await hub.upsertAll([1, 2, 3].flatMap((n) => ingested(n)));
  await hub.indexed();
  const retrained = await reportOf('churn_3');
  expect(readsOf(retrained)).toEqual([`${F}#spend group`, `${F}#visits group`]);
  expect(retrained).toMatchObject({ label: column(features, 'churned'), labelOrigin: 'group' });

  await declare({ ...options, model: 'models:/churn/2', inputs: ['features#home'], confirm: true });
  expect([(await reportOf('churn_2')).verdict, (await reportOf('churn_3')).rules['pii']]).toEqual(['block', 'pass']);

  expect((await run('declare', 'churn', '--withdraw', 'label', '--confirm')).stdout).toContain('withdraw the label');
  expect(Object.keys(propertiesOf(hub, groupOf()))).toEqual(['regate.inputs']);
  await declare({ ...options, model: 'churn', withdraw: ['all'], confirm: true });
  expect([propertiesOf(hub, groupOf()), (await reportOf('churn_1')).verdict]).toEqual([{}, 'unknown']);
  expect((await declare({ ...options, model: 'churn', withdraw: ['all'], confirm: true })).proposals).toEqual([]);
});

test('a definition that allows only versions is widened to registered models', async () => {
  const definition = 'urn:li:structuredProperty:regate.label';
  const forVersions = {
    qualifiedName: 'regate.label',
    displayName: 'Target',
    valueType: 'urn:li:dataType:datahub.string',
    entityTypes: ['urn:li:entityType:datahub.mlModel'],
  };
  const { hub, options, reportOf } = await editableCatalog([
    ...shop,
    ...ingested(1),
    record(definition, 'propertyDefinition', forVersions),
  ]);
  await declare({ ...options, ...basics });
  expect(aspectOf(hub, definition, 'propertyDefinition')).toMatchObject({
    ...forVersions,
    entityTypes: [...forVersions.entityTypes, 'urn:li:entityType:datahub.mlModelGroup'],
  });
  expect((await reportOf('churn_1')).labelOrigin).toBe('group');
});

test('a declared feature survives an ingestion, and goes when it is withdrawn', async () => {
  const home = mlFeature('home');
  const { hub, options, reportOf } = await editableCatalog([...shop, ...ingested(1), ...feature(home, [features])]);
  await declare({ ...options, model: 'churn_1', features: [home], confirm: true });
  await hub.upsertAll(ingested(1));
  expect(aspectOf(hub, v(1), 'mlModelProperties').mlFeatures).toBeUndefined();
  expect(readsOf(await reportOf('churn_1'))).toEqual([`${F}#home name`]);

  await declare({ ...options, model: 'churn_1', withdraw: ['features'], confirm: true });
  expect(readsOf(await reportOf('churn_1'))).toEqual([]);
});

test('fix gives the registered model an owner, once for all its versions', async () => {
  const ownerless = (n: number) => without(ingested(n), groupOf(), 'ownership');
  const { hub, options, run } = await editableCatalog([
    ...shop,
    ...ownerless(1),
    ...ownerless(2),
    record(TEAM, 'corpGroupInfo', { admins: [], members: [], groups: [] }),
  ]);
  expect((await run('fix', '--all', '--owner', TEAM, '--confirm')).stdout.match(/add the owner/g)).toHaveLength(1);
  expect([aspectOf(hub, groupOf(), 'ownership').owners.length, aspectOf(hub, v(1), 'ownership')]).toEqual([
    1,
    undefined,
  ]);

  await hub.upsertAll(ownerless(3));
  await hub.indexed();
  const { models } = await check({ ...options, all: true });
  expect(models.map(({ findings }) => findings)).toEqual([[], [], []]);
});
