import { expect, test } from 'vitest';
import { assertion, assertionRun, dataJob, incident, job, schema, written } from '../../dev/harness/estate.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { DAY, churn, healthy, mart, without } from '../support/gate.ts';
import { checkAllAt, hubWith } from '../support/hub.ts';
import { amountIsPii } from '../support/live-estate.ts';
import { change, openStage, verdicts } from '../support/stage.ts';

const unique = 'urn:li:assertion:unique';

test.for([
  [
    'a failed assertion',
    () => [...healthy(Date.now()), assertion(unique, mart), assertionRun(unique, mart, 'FAILURE', Date.now())],
    unique,
  ],
  [
    'an old write',
    () => [...without(healthy(Date.now()), mart, 'operation'), written(mart, Date.now() - 90 * DAY)],
    mart,
  ],
] as const)('an index that fails in the middle of a check does not hide %s', async ([, records, holder]) => {
  const hub = await hubWith(records());
  expect((await checkAllAt(hub)).models[0]?.findings).toHaveLength(1);

  hub.intercept(({ path, body }) => {
    if (path.includes('batchGet') && body.includes(holder)) hub.setQuirks({ timeseriesIndexFails: true });
  });
  hub.afterHandling(() => hub.setQuirks({ timeseriesIndexFails: false }));
  expect((await checkAllAt(hub)).models[0]?.findings).toHaveLength(1);

  hub.afterHandling(undefined);
  await expect(checkAllAt(hub)).rejects.toThrow(/answered 500/);
});

test('a check sees a new incident although GMS caches searches', async () => {
  const hub = await hubWith(undefined, { quirks: { cachesSearches: true } });
  expect((await checkAllAt(hub)).verdict).toBe('pass');
  await hub.upsertAll([incident('outage', [mart], { priority: 0 })]);
  await hub.indexed();
  expect((await checkAllAt(hub)).verdict).toBe('block');
});

test('on Cassandra a listing misses nothing, and steps over what is forbidden', async () => {
  const urns = Array.from({ length: 2300 }, (_, i) => dataJob(`job_${1000 + i}`));
  const hub = await hubWith(
    urns.map((urn) => job(urn, [], [])),
    { quirks: { onCassandra: true } },
  );
  const gms = new Gms({ url: hub.url }, undefined, () => {});
  expect(await gms.urnsOf('dataJob', () => true)).toEqual(urns);

  const hidden = [urns[3]!, urns[777]!, urns[2299]!];
  hub.deny({ urns: hidden });
  const listed = new Set<string>();
  for await (const { entities } of gms.list('dataJob', 'dataJobInputOutput'))
    for (const { urn } of entities) listed.add(urn);
  expect([...listed].sort()).toEqual(urns.filter((urn) => !hidden.includes(urn)));

  // The pages still overlap, so an entity that is erased between two of them lets no other slip through.
  hub.deny({});
  hub.afterHandling(() => hub.hardDelete(urns[0]!));
  expect(await gms.urnsOf('dataJob', () => true)).toEqual(urns);
});

test('with no old versions kept, a schema that changed since training is a gap and no pass', async () => {
  const hub = await hubWith();
  await hub.upsertAll([
    schema(mart, [
      { fieldPath: 'spend', type: { type: { 'com.linkedin.schema.NumberType': {} } }, nativeDataType: 'INT' },
      'contact',
    ]),
  ]);
  expect((await checkAllAt(hub)).models[0]?.rules).toMatchObject({ 'schema-drift': 'fail' });
  hub.setQuirks({ keepsNoHistory: true });
  expect((await checkAllAt(hub)).models).toMatchObject([
    { urn: churn, rules: { 'schema-drift': 'unknown' }, gaps: [{ kind: 'no-baseline', subject: mart }] },
  ]);
});

test.for([
  ['an old quickstart, whose GMS has no registry', { release: 'v1.2.0', separateRegistry: true }],
  ["the UI's proxy, which wants the token", { behindUi: true, basePath: '/api/gms', token: 'token-of-the-watcher' }],
] as const)('with no registry named, the watcher reads the change log of %s', async ([, datahub]) => {
  const stage = await openStage(undefined, datahub);
  await stage.watch({ config: { writeBack: { mode: 'off' }, slack: undefined } });
  await stage.quiet();
  await change(stage, amountIsPii);
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  expect((await readStoredStatus(await stateOf(stage.installation))).setAside).toBe(0);
});
