import { pino } from 'pino';
import { expect, test } from 'vitest';
import { StallWatch } from '../../src/changelog/kafka/stall-watch.ts';
import { reasonsUnhealthy, reasonsUnready } from '../../src/server/health.ts';
import { repeat, together } from '../../src/util/loop.ts';
import { Pulse, Vitals } from '../../src/util/vitals.ts';

const running = new AbortController().signal;
const times = <T>(count: number, action: () => T) => Array.from({ length: count }, action).at(-1);
const observed = ({ problems }: Vitals, more = {}) => ({
  now: 100_000,
  problems,
  status: { phase: 'ready', caughtUpAt: 99_000, seenAt: 99_500 } as const,
  isStopping: false,
  ...more,
});

test('a part that falls silent is unhealthy, one that reports a failure only unready, and one that has ended neither', async () => {
  const vitals = new Vitals();
  const log = pino({ enabled: false });
  await together(running, [
    (signal) => repeat({ failure: '', log, signal, pulse: vitals.watch('ended', signal) }, async () => 'done'),
  ]);
  const [silent, failing] = [vitals.watch('silent', running), vitals.watch('failing', running)];
  times(400, () => {
    vitals.tick();
    failing.fail(new Error('GMS is down'));
  });
  expect(reasonsUnhealthy(observed(vitals))).toEqual(['silent: no progress for 300 s']);
  silent.beat();
  expect([reasonsUnhealthy(observed(vitals)), reasonsUnready(observed(vitals))]).toEqual([
    [],
    ['failing: GMS is down'],
  ]);
});

test.for<[object, string[]]>([
  [{}, []],
  [{ status: undefined }, ['starting']],
  [{ isStopping: true }, ['stopping']],
  [{ now: 110_000 }, ['Redis does not answer']],
  [{ longestLag: 500 }, ['1 s behind the change log']],
  [{ status: { phase: 'scanning', seenAt: 100_000 } }, ['loading the catalog (scanning)']],
])('readiness with %j is %j', ([more, reasons]) => {
  expect(reasonsUnready(observed(new Vitals(), more))).toEqual(reasons);
});

test('a consumer stalls only on records of its own partitions, and never during an outage or a long batch', async () => {
  const log: { behind?: Set<string> } = { behind: new Set(['theirs']) };
  const pulse = new Pulse('log');
  const watch = new StallWatch(log, pulse, 5000);
  watch.assign(['ours']);
  expect([times(100, () => watch.tick()), pulse.problem]).toEqual([undefined, undefined]);
  log.behind = undefined;
  expect([times(100, () => watch.tick()), pulse.problem?.kind]).toEqual([undefined, 'failing']);
  log.behind = new Set(['ours']);
  await watch.whileApplying('ours', async () => expect(times(100, () => watch.tick())).toBeUndefined());
  expect(times(5, () => watch.tick())).toBeUndefined();
  watch.assign(['ours']);
  expect([watch.tick()?.message, pulse.problem?.kind]).toEqual(['records of ours have waited for 6 s', 'stalled']);
});

test('a consumer that never joins its group stalls too', () => {
  const watch = new StallWatch({ behind: new Set() }, new Pulse('log'), 5000);
  expect([times(90, () => watch.tick()), watch.tick()?.message]).toEqual([
    undefined,
    'it has not joined its group in 91 s',
  ]);
});
