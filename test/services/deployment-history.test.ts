import { expect, test } from 'vitest';
import { INGESTED_AT, column, deployment, model, record } from '../../dev/harness/estate.ts';
import { DAY, churn, healthy, mart, without } from '../support/gate.ts';
import { checkAllAt, hubWith } from '../support/hub.ts';
import { change, openStage, reportOf, verdicts } from '../support/stage.ts';

const MINUTE = 60_000;
const endpoint = deployment('churn');
const runs = (image: string) => record(endpoint, 'mlModelDeploymentProperties', { customProperties: { image } });
const served = model(churn, [column(mart, 'spend')], { deployments: [endpoint] });
const unserved = () => without(healthy(Date.now()), churn);
const drift = { rule: 'deployment-drift', kind: 'changed', message: expect.stringContaining('in place of "churn:7"') };

test.for([
  ['with the model', 0, [drift]],
  ['a few minutes after the model', 5 * MINUTE, [drift]],
  ['a few minutes before the model', -5 * MINUTE, [drift]],
  ['days before the model', -3 * DAY, [drift]],
] as const)('a plain check holds an endpoint to the settings that were ingested %s', async ([, offset, findings]) => {
  const linkedAt = INGESTED_AT + 10 * DAY;
  const hub = await hubWith([...unserved(), runs('churn:6')]);
  await hub.upsertAll(served, { at: linkedAt });
  await hub.upsertAll([runs('churn:7')], { at: linkedAt + offset });
  await hub.indexed();
  expect((await checkAllAt(hub)).verdict).toBe('pass');

  await hub.upsertAll([runs('churn:latest')], { at: linkedAt + DAY });
  expect((await checkAllAt(hub)).models).toMatchObject([{ verdict: 'warn', findings }]);
});

test('the watcher waits for the rollout of a new version, and still knows its settings after a wipe', async () => {
  const stage = await openStage([...unserved(), runs('churn:6')]);
  const watcher = await stage.watch();
  await stage.quiet();
  await change(stage, ...served);
  await change(stage, runs('churn:7'));
  expect(verdicts(stage)).toEqual(['pass']);
  await change(stage, runs('churn:latest'));
  expect((await reportOf(stage, churn)).findings).toMatchObject([drift]);

  await watcher.stop();
  await stage.installation.redis.flushall();
  await stage.watch();
  await stage.quiet();
  expect((await reportOf(stage, churn)).findings).toMatchObject([drift]);
});
