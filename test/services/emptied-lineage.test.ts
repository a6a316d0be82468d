import { expect, test } from 'vitest';
import { column, columnLineage, dataJob, dataset, job, lineage, record } from '../../dev/harness/estate.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { churn, gate, healthy, mart, raw, scratchFile, without } from '../support/gate.ts';
import { checkAllAt, hubWith } from '../support/hub.ts';
import { amountIsPii } from '../support/live-estate.ts';
import { resynced } from '../support/operations.ts';
import { change, openStage, reportOf } from '../support/stage.ts';
import { incidentsIn } from '../support/written.ts';

const loader = dataJob('loader');
const loads = job(loader, [raw], [mart], {
  fineGrainedLineages: columnLineage(mart, { spend: [column(raw, 'amount')] }),
});
const byTable = () => [...healthy(Date.now()), amountIsPii];
const byJob = () => [
  ...without(byTable(), mart, 'upstreamLineage'),
  record(loader, 'dataJobInfo', { name: 'loader', type: { string: 'COMMAND' } }),
  loads,
];
const lost = {
  rule: 'lineage',
  kind: 'lost-upstreams',
  subject: mart,
  message: expect.stringContaining('came from snowflake:raw'),
};

test.for([
  ["a table's lineage", byTable, [lineage(mart, [])]],
  ["a table's lineage, twice over,", byTable, [lineage(mart, []), record(mart, 'upstreamLineage', { upstreams: [] })]],
  ["a job's inputs", byJob, [job(loader, [], [mart])]],
  [
    "a job's inputs, many changes ago,",
    byJob,
    ['a', 'b', 'c', 'd', 'e'].map((name) => job(loader, [], [dataset(name)])),
  ],
  ["a job's inputs and outputs", byJob, [job(loader, [], [])]],
] as const)(
  'emptying %s leaves a blocked model unknown, until the policy names a source',
  async ([, records, emptied]) => {
    const hub = await hubWith(records());
    expect((await checkAllAt(hub)).verdict).toBe('block');
    await hub.upsertAll([...emptied]);
    await hub.indexed();
    expect((await checkAllAt(hub)).models).toMatchObject([{ verdict: 'unknown', gaps: [lost] }]);
    expect((await gate([...records(), ...emptied], undefined, { now: Date.now() })).gaps).toMatchObject([lost]);

    const policy = scratchFile('policy.yaml', `rules: { lineage: { sources: { urn: "${mart}" } } }`);
    expect((await checkAllAt(hub, { policy })).verdict).toBe('pass');
  },
);

test('it is unknown too where DataHub keeps no old versions, while lineage that was always empty costs nothing', async () => {
  const hub = await hubWith([...healthy(Date.now()), lineage(raw, []), lineage(raw, [])], {
    quirks: { keepsNoHistory: true },
  });
  const pastReads = () => hub.requests.filter(({ body }) => body.includes('"upstreamLineage":{"headers"')).length;
  expect([(await checkAllAt(hub)).verdict, pastReads()]).toEqual(['pass', 0]);

  await hub.upsertAll([lineage(mart, [])]);
  const message = expect.stringContaining('DataHub has not kept what it was');
  expect((await checkAllAt(hub)).models).toMatchObject([{ verdict: 'unknown', gaps: [{ ...lost, message }] }]);
  expect(pastReads()).toBe(1);
});

test('the watcher resolves nothing for emptied lineage, not even after a wipe', async () => {
  const stage = await openStage(byTable());
  const { hub, installation } = stage;
  const startAfresh = async () => {
    await stage.watchers.at(-1)?.stop();
    await installation.redis.flushall();
    await stage.watch({ config: { writeBack: { mode: 'apply', runs: false } } });
    await stage.quiet();
  };
  await startAfresh();
  await change(stage, lineage(mart, []));
  expect(await reportOf(stage, churn)).toMatchObject({ verdict: 'unknown', gaps: [lost] });
  const tags = await stage.tagsOf(churn);

  await startAfresh();
  expect(await reportOf(stage, churn)).toMatchObject({ verdict: 'unknown', gaps: [lost] });
  expect(await stage.tagsOf(churn)).toEqual(tags);
  expect((await incidentsIn(hub)).map(({ status }) => status.state)).toEqual(['ACTIVE']);
  expect(stage.slack.posts.map(({ text }) => text).join()).not.toMatch(/resolved/i);

  // A job that no model reads any more is followed too, and what the events leave is what a fetch gives.
  await change(stage, lineage(mart, [raw]), loads, job(loader, [], []));
  await hub.deleteAspect(mart, 'upstreamLineage');
  await stage.quiet();
  expect(await reportOf(stage, churn)).toMatchObject({ verdict: 'unknown', gaps: [lost] });
  await resynced(stage);
  expect((await readStoredStatus(await stateOf(installation))).repairs).toBe(0);
});
