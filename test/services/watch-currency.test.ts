import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { QUICK_START, type WatcherProcess } from '../../dev/harness/watcher-process.ts';
import { LogPosition } from '../../src/store/log-position.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { send } from '../support/api.ts';
import { runHere } from '../support/cli-here.ts';
import { churn } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, headlines, reportOf, verdicts, watching } from '../support/stage.ts';

const HOUR = 3_600_000;
const STEP_CLOCK = fileURLToPath(new URL('../support/step-clock.cjs', import.meta.url));

const sight = async ({ url }: WatcherProcess) => url && (await send(`${url}/api/v1/watcher`)).body;
const status = async (stage: Stage) =>
  JSON.parse((await runHere(['status', '--format', 'json'], { REDIS_URL: stage.redisServer.url })).stdout);
const roles = (...names: string[]) => ({ args: names.flatMap((name) => ['--role', name]) });

test("no clock that is put right freezes a verdict or an alert, be it the watcher's or Redis's", async () => {
  const stage = await watching(base(), { nodeFlags: [...QUICK_START, '--require', STEP_CLOCK] });
  const [watcher, { redis }] = [stage.watchers[0]!, stage.installation];
  expect(Date.parse(stage.diffs[0]!.time)).toBeLessThanOrEqual(Date.now());
  watcher.signal('SIGUSR2');
  await change(stage, amountIsPii);
  expect([verdicts(stage), stage.slack.posts.length]).toEqual([['pass', 'block'], 1]);

  // What a Redis holds whose clock was an hour fast, with the lock of a process that died then.
  watcher.signal('SIGSTOP');
  const state = await stateOf({ redis });
  await new Damage(state).leaveTimesAt(Date.now() + HOUR);
  await new Damage(state).abandonLease('slack', HOUR);
  watcher.signal('SIGUSR2');
  watcher.signal('SIGCONT');
  await expect.poll(() => watcher.errors.join()).toMatch(/Redis's clock was put back by 3\d{3} s/);
  await change(stage, amountIsClean);
  expect([verdicts(stage), headlines(stage)[1]]).toEqual([
    ['pass', 'block', 'pass'],
    expect.stringMatching(/^Resolved/),
  ]);
  expect((await new LogPosition(state).read()).caughtUpAt).toBeLessThanOrEqual(Date.now());
  expect((await status(stage)).rebuilt).toBeNull();

  // This revision is no number, so every commit over it is refused.
  await new Damage(state).spoilVerdict(churn);
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(async () => (await status(stage)).failing).toEqual([churn]);
  await expect.poll(async () => (await send(`${watcher.url}/readyz`)).body.reasons.join()).toMatch(/keeps refusing/);
  expect(await runHere(['check', '--all', '--server', watcher.url!])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('it cannot check'),
  });
});

test('a watcher that was killed is not current until it has read and gated what changed meanwhile', async () => {
  const stage = await watching(base());
  await stage.watchers[0]!.stop('SIGKILL');
  await stage.hub.upsertAll([amountIsPii]);

  // The killed gate still counts as running, so only the backlog says that the verdict is old.
  const watcher = await stage.watch(roles('consumer', 'server'));
  const reasons = new Set<string>();
  await expect
    .poll(async () => {
      const { current, reasons: given = [] } = (await sight(watcher))?.watcher ?? {};
      reasons.add(current ? 'current' : given[0]);
      return given[0];
    })
    .toMatch(/backlog of 1 model|no process runs the role gate/);
  expect([...reasons]).not.toContain('current');
  expect([...reasons]).toContain('it has not been level with the change log since it started');
  expect((await status(stage)).current).toBe(false);
  await expect.poll(async () => (await readStoredStatus(await stateOf(stage.installation))).backlog).toBe(1);

  await stage.watch(roles('gate'));
  await expect.poll(async () => (await sight(watcher)).watcher.current).toBe(true);
  expect((await reportOf(stage, churn)).verdict).toBe('block');
  expect((await status(stage)).current).toBe(true);
});
