import { createRequire } from 'node:module';
import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { mlModel } from '../../dev/harness/estate.ts';
import { BatchApplier } from '../../src/changelog/kafka/batch-applier.ts';
import { applyChanges } from '../../src/store/changes.ts';
import { LogPosition } from '../../src/store/log-position.ts';
import { State } from '../../src/store/state.ts';
import { allModels } from '../../src/store/verdicts.ts';
import { openStage } from '../support/stage.ts';

// The batches are handed over one by one, as kafkajs would, so that a script can fail at the moment that hurts.

const Batch = createRequire(import.meta.url)('kafkajs/src/consumer/batch');
const PLACE = { topic: 'log', partition: 0 };
const [BATCH, END] = [1200, 3600];

/** Each record makes a model known, so one that was skipped shows. */
const LOG = Array.from({ length: END }, (_, i) => ({
  offset: `${i}`,
  key: null,
  value: encodeChangeLog(
    { entityType: 'mlModel', entityUrn: mlModel(`m${i}`), changeType: 'UPSERT', aspectName: 'mlModelKey', aspect: {} },
    'D',
  ),
}));

async function consumer() {
  const { installation } = await openStage([], { partitions: 1 });
  const state = await State.open(installation.redis, 'regate');
  // A script that Redis does not know yet is sent twice, and a later one may overtake it and be refused.
  await applyChanges(state, []);
  const noted: number[] = [];
  let next = 0;
  const applier = new BatchApplier(
    { seek: ({ offset }) => void (next = Number(offset)) },
    { noteApplied: (_, offset) => void noted.push(Number(offset)) },
    {
      state,
      schemas: { cached: () => undefined, fetch: async () => undefined },
      log: pino({ level: 'silent' }),
      signal: new AbortController().signal,
    },
  );
  const fetchOnce = () =>
    applier.apply({
      batch: new Batch('log', `${next}`, {
        ...PLACE,
        highWatermark: `${END}`,
        messages: LOG.slice(next, next + BATCH),
      }),
      isRunning: () => true,
      isStale: () => false,
      resolveOffset: (offset: string) => void (next = Number(offset) + 1),
    } as never);
  const drain = async () => {
    const errors: string[] = [];
    for (let fetches = 0; fetches < 20 && next < END; fetches++)
      await fetchOnce().catch((error) => errors.push(error.message));
    return errors;
  };
  /** Has something else happen in place of the nth script that applies records. */
  const atScript = (n: number, instead: (run: () => Promise<unknown>) => Promise<unknown>) => {
    const script = state.script.bind(state);
    let count = 0;
    vi.spyOn(state, 'script').mockImplementation((name, input) =>
      name === 'apply-changes' && ++count === n ? instead(() => script(name, input)) : script(name, input),
    );
  };
  const expectWhole = async () => {
    expect(await new LogPosition(state).cursorOf(PLACE)).toBe(`${END}`);
    expect(await allModels(state)).toHaveLength(END);
  };
  return { state, noted, fetchOnce, drain, atScript, expectWhole, next: () => next };
}

test('in a backlog the next batch is fetched before Redis has answered, and Kafka is told only of what it has', async () => {
  const { noted, fetchOnce, drain, atScript, expectWhole, next } = await consumer();
  let answer = () => {};
  const held = new Promise<void>((resolve) => (answer = resolve));
  atScript(6, (run) => run().finally(() => held));

  await fetchOnce();
  await fetchOnce();
  expect(next()).toBe(2 * BATCH);
  expect(noted).not.toContain(2 * BATCH);

  answer();
  expect(await drain()).toEqual([]);
  await expectWhole();
});

test.each([1, 3, 4, 6, 7, 9])('no record is skipped when script %i of 9 fails', async (n) => {
  const { drain, atScript, expectWhole } = await consumer();
  atScript(n, () => Promise.reject(new Error('OOM')));

  expect(await drain()).toEqual(['OOM']);
  await expectWhole();
});

test('while Redis refuses every write, every batch fails', async () => {
  const { state, fetchOnce, drain, next } = await consumer();
  await fetchOnce();
  vi.spyOn(state, 'script').mockRejectedValue(new Error('OOM'));
  await drain();

  expect(await drain()).toEqual(Array(20).fill('OOM'));
  expect(next()).toBeLessThan(END);
});

test('a consumer that stands before the cursor goes on from the cursor', async () => {
  const { state, fetchOnce, next } = await consumer();
  await new LogPosition(state).beginScan('log', new Map([['log/0', '3333']]));

  await fetchOnce();
  expect(next()).toBe(3333);
  await fetchOnce();
  expect(await allModels(state)).toHaveLength(END - 3333);
});
