import { expect, test } from 'vitest';
import { PII, columnTagged, dataset, record, table } from '../../dev/harness/estate.ts';
import { GmsCatalog } from '../../src/datahub/gms/catalog.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { healthy, mart, raw, without } from '../support/gate.ts';
import { checkAllAt, hubWith } from '../support/hub.ts';

const runs = Array.from({ length: 10_010 }, (_, i) => `urn:li:dataProcessInstance:run-${i}`);
const node = dataset('raw', 'dbt');
const paired = () => [
  ...table(node, ['amount']),
  record(node, 'siblings', { siblings: [raw], primary: true }),
  columnTagged(node, 'amount', PII),
];

test('over 10,000 builds of a dbt node, and as many runs into a table, cost a check few requests', async () => {
  const outputs = runs.map((run) => record(run, 'dataProcessInstanceOutput', { outputs: [node, mart] }));
  const hub = await hubWith([...healthy(Date.now()), ...paired(), ...outputs], { siblingHook: false });
  const build = {
    timestampMillis: Date.now(),
    status: 'COMPLETE',
    result: { type: 'SUCCESS', nativeResultType: 'dbt' },
  };
  await hub.upsert(runs[0]!, 'dataProcessInstanceRunEvent', build);
  await hub.indexed();
  expect((await checkAllAt(hub)).verdict).toBe('block');
  expect(hub.requests.length).toBeLessThan(200);
  expect(await new Gms({ url: hub.url }).pointingAt(mart, ['Produces'])).toHaveLength(10_000);
});

test('where only the graph has the edges and it serves too few, a listing finds the rest', async () => {
  const outputs = runs.map((run) =>
    record(run, 'dataProcessInstanceOutput', { outputs: [], outputEdges: [{ destinationUrn: mart }] }),
  );
  const hub = await hubWith([...healthy(Date.now()), ...outputs]);
  const catalog = await GmsCatalog.open(new Gms({ url: hub.url }), { prefix: 'regate', now: Date.now() });
  expect((await catalog.load([mart]))[0]?.incoming.writers).toHaveLength(runs.length);
});

test('a table that was erased and created again still has its sibling, and the run that writes it', async () => {
  const [run = ''] = runs;
  const ingested = without(healthy(Date.now()), mart, 'upstreamLineage');
  const hub = await hubWith(
    [
      ...ingested,
      ...paired(),
      record(run, 'dataProcessInstanceInput', { inputs: [raw] }),
      record(run, 'dataProcessInstanceOutput', { outputs: [mart] }),
    ],
    { siblingHook: false },
  );
  const upstream = async () => (await checkAllAt(hub)).models[0]?.upstreamDatasets;
  expect(await upstream()).toEqual([node, mart, raw]);
  for (const urn of [raw, mart]) await hub.hardDelete(urn);
  await hub.upsertAll(ingested);
  await hub.indexed();
  expect(await upstream()).toEqual([node, mart, raw]);
});

test.for([
  ['lineage of its own', () => []],
  ['a newer run of another task', () => [record(runs[1]!, 'dataProcessInstanceOutput', { outputs: [mart] })]],
] as const)('the older runs of a table that was created again are found beside %s', async ([, later]) => {
  const [run = ''] = runs;
  const leads = dataset('leads');
  const hub = await hubWith([
    ...healthy(Date.now()),
    ...table(leads, ['email']),
    record(run, 'dataProcessInstanceInput', { inputs: [leads] }),
    record(run, 'dataProcessInstanceOutput', { outputs: [mart] }),
  ]);
  await hub.hardDelete(mart);
  await hub.upsertAll([...healthy(Date.now()), ...later()]);
  await hub.indexed();
  expect((await checkAllAt(hub)).models[0]?.upstreamDatasets).toContain(leads);
});
