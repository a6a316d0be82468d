import { Redis } from 'ioredis';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startRedis } from '../../dev/services/redis.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { auditTo } from '../../src/sinks/audit.ts';
import { WriterLease } from '../../src/sinks/datahub/writer-lease.ts';
import { MAX_TRIMMABLE_ENTRIES, readAudit } from '../../src/store/audit-log.ts';
import { outputStatus } from '../../src/store/outputs.ts';
import { State, StateLost } from '../../src/store/state.ts';
import { isStandingBy } from '../../src/store/writer-record.ts';
import { regate } from '../support/cli.ts';
import { churn } from '../support/gate.ts';
import { amountIsPii, base } from '../support/live-estate.ts';
import { expectSilence, watching } from '../support/stage.ts';
import { writeHub } from '../support/write-hub.ts';

async function ownRedis() {
  const server = await startRedis();
  const redis = new Redis(server.url);
  onTestFinished(async () => {
    redis.disconnect();
    await server.stop();
  });
  return { url: server.url, redis };
}

test('two installations with one prefix stop undoing each other, and both say so', async () => {
  const config = { slack: undefined };
  const stage = await watching([...base(), amountIsPii], { config });
  const { url } = await ownRedis();
  const younger = await stage.watch({
    config: { ...config, prefix: 'regate', kafka: { topics: stage.hub.topics, groupId: 'younger' } },
    policy: { rules: { pii: 'off' } },
    variables: { REDIS_URL: url },
  });
  await expect.poll(() => stage.watchers[0]?.errors).toEqual([expect.stringMatching(/^Another installation.*goes on/)]);
  await expect.poll(() => younger.errors.at(-1)).toMatch(/^Another installation.*writes nothing/);
  await stage.quiet();
  await expectSilence(stage, () => stage.hub.replayLog());
  expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:risk:pii']);

  expect((await regate(['status'], { REDIS_URL: url })).stdout).toContain('this one writes nothing');
  expect(await (await fetch(`${younger.url}/metrics`)).text()).toContain('regate_sink_problems{sink="writes"} 1');
});

test('the older installation writes while it lives, and a wiped or remaining one takes over', async () => {
  const { hub } = await writeHub('v0.14.1', []);
  onTestFinished(() => void vi.useRealTimers());
  const install = async (redis: Redis) => {
    const state = await State.open(redis, 'regate');
    return { state, lease: new WriterLease(state, new Gms({ url: hub.url }), pino({ level: 'silent' })) };
  };
  const [first, second] = [await ownRedis(), await ownRedis()];
  const [older, younger] = [await install(first.redis), await install(second.redis)];
  /** Who may write at each step of ten seconds, with repeats left out. */
  const writers = async (seconds: number, alive: Record<string, typeof older>) => {
    const seen = new Set<string>();
    for (let step = 0; step < seconds / 10; step++) {
      vi.setSystemTime(Date.now() + 10_000);
      const names = [];
      for (const [name, { lease }] of Object.entries(alive)) if (await lease.mayWrite('writing')) names.push(name);
      seen.add(names.join());
    }
    return [...seen];
  };

  expect(await writers(60, { older })).toEqual(['older']);
  expect(hub.requests.filter(({ write }) => write)).toHaveLength(1);
  expect(await writers(20, { older, younger })).toEqual(['older,younger', 'older']);
  expect(await writers(400, { older, younger })).toEqual(['older']);
  expect(await isStandingBy(younger.state)).toBe(true);
  expect(await writers(170, { younger })).toEqual(['', 'younger']);
  expect((await outputStatus(younger.state, 'writes')).problems).toEqual([]);

  await second.redis.flushall();
  expect(await writers(20, { successor: await install(second.redis) })).toEqual(['successor']);
  await expect(writers(10, { younger })).rejects.toThrow(StateLost);
});

test('the audit stream keeps only the latest dry runs, and all that was done', async () => {
  const state = await State.open((await ownRedis()).redis, 'regate');
  const entry = (outcome: 'done' | 'dry-run', i: number) => ({ kind: 'tags', outcome, target: churn, summary: `${i}` });
  const dryRuns = Array.from({ length: MAX_TRIMMABLE_ENTRIES + 5 }, (_, i) => entry('dry-run', i));
  await auditTo({ state }, 'watch')([entry('done', -1), ...dryRuns]);
  const kept = [];
  for await (const page of readAudit(state)) kept.push(...page.map(({ summary }) => summary));
  expect([kept.length, ...kept.slice(0, 2)]).toEqual([MAX_TRIMMABLE_ENTRIES + 1, '-1', '5']);
});
