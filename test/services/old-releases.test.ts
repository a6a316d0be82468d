import { expect, onTestFinished, test, vi } from 'vitest';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import {
  INGESTED_AT,
  PII,
  TRAINED_AT,
  assertion,
  assertionRun,
  column,
  columnTagged,
  modelProperties,
  tagged,
} from '../../dev/harness/estate.ts';
import { check } from '../../src/commands/check/check.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { fetchSnapshots } from '../../src/datahub/gms/snapshots.ts';
import { runChange } from '../../src/datahub/writes/runs.ts';
import { Writer } from '../../src/datahub/writes/writer.ts';
import { churn, healthy, mart, raw, without } from '../support/gate.ts';
import { change, verdicts, watching } from '../support/stage.ts';
import { aspectOf, incidentsIn, propertiesOf, runsIn } from '../support/written.ts';

const unique = 'urn:li:assertion:unique';
const failed = () => [assertion(unique, mart), assertionRun(unique, mart, 'FAILURE', Date.now() - 1000)];
/** A model then had a `date`, and no `created`. */
const estate = () => [
  ...without(healthy(Date.now()), churn, 'mlModelProperties'),
  modelProperties(churn, [column(mart, 'spend')], { created: undefined, date: TRAINED_AT }),
];

async function hubOn(release: 'v0.14.1' | 'v1.6.0', records = estate()) {
  const hub = await startDataHub({ release, indexLagMs: 0 });
  onTestFinished(() => hub.stop());
  await hub.upsertAll(records, { at: INGESTED_AT });
  await hub.indexed();
  return hub;
}

test('check finds on v0.14 what it finds on the current release, timeseries included', async () => {
  const [records, now] = [[...estate(), ...failed(), columnTagged(raw, 'amount', PII)], new Date()];
  const modelsOn = async (release: 'v0.14.1' | 'v1.6.0') =>
    (await check({ datahub: { url: (await hubOn(release, records)).url }, all: true, now })).models;
  const old = await modelsOn('v0.14.1');
  expect(old).toMatchObject([{ verdict: 'block', gaps: [], rules: { freshness: 'pass' } }]);
  expect(old[0]?.findings.map(({ rule }) => rule).sort()).toEqual(['assertions', 'pii']);
  expect(old).toEqual(await modelsOn('v1.6.0'));
});

test('a build that takes unknown aspect names, but sends no timeseries with them, hides no failed assertion', async () => {
  const hub = await hubOn('v0.14.1', [...estate(), ...failed()]);
  hub.intercept(({ body }) => (body.includes('regate,probe') ? { status: 200, body: [] } : undefined));
  const snapshots = await fetchSnapshots(new Gms({ url: hub.url }), [unique], { prefix: 'regate', now: Date.now() });
  expect(snapshots.get(unique)?.map(({ fact }) => fact)).toContain('FAILURE');
});

test('what a server was found to lack is forgotten after a minute', async () => {
  const hub = await hubOn('v0.14.1');
  const gms = new Gms({ url: hub.url });
  const inputsOfRun = async (time: string) => {
    const none = { added: [], gone: [] };
    const diff = { model: churn, before: null, after: 'pass', findings: none, gaps: none, time } as const;
    const { urn, change: run } = runChange(diff, { prefix: 'regate', kinds: [] });
    await new Writer(gms, expect.unreachable).create(urn, run);
    return aspectOf(hub, urn, 'dataProcessInstanceInput').inputs;
  };
  expect(await inputsOfRun('2025-07-01T00:00:00Z')).toEqual([]);
  expect(await gms.describe()).toEqual({
    version: 'v0.14.1',
    missing: [expect.stringMatching(/^reads of aspects/), expect.stringMatching(/^runs that point at models/)],
  });

  hub.setRelease('v1.6.0');
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(await gms.describe()).toEqual({ version: 'v1.6.0', missing: [] });
  expect(await inputsOfRun('2025-07-02T00:00:00Z')).toEqual([churn]);
});

test('a watcher gates and writes back on v0.14, and follows an upgrade without a restart', async () => {
  const stage = await watching([...estate(), ...failed()], {}, { release: 'v0.14.1' });
  const { hub } = stage;
  expect([verdicts(stage), stage.slack.posts.length]).toEqual([['block'], 1]);
  expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:risk:assertions']);
  expect(propertiesOf(hub, churn)).toMatchObject({ 'regate.verdict': ['block'] });
  expect(await runsIn(hub)).toHaveLength(1);

  await change(stage, assertionRun(unique, mart, 'SUCCESS', Date.now()));
  expect(await stage.tagsOf(churn)).toEqual([]);
  expect(await incidentsIn(hub)).toMatchObject([{ entities: [mart], status: { state: 'RESOLVED' } }]);

  // Only later releases have tags on a schemaField.
  hub.setRelease('v1.6.0');
  await change(stage, tagged(column(raw, 'amount'), PII));
  expect(verdicts(stage)).toEqual(['block', 'pass', 'block']);
  expect(await incidentsIn(hub)).toContainEqual(
    expect.objectContaining({ status: expect.objectContaining({ state: 'ACTIVE', stage: 'TRIAGE' }) }),
  );
  const runs = await runsIn(hub);
  expect(runs.flatMap((urn) => aspectOf(hub, urn, 'dataProcessInstanceInput').inputs)).toEqual([churn]);
  expect(stage.watchers[0]?.logs.filter(({ level, msg }) => level >= 50 || msg.startsWith('Cannot'))).toEqual([]);
});
