import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, EachBatchPayload } from 'kafkajs';
import type { Logger } from 'pino';
import { chunks } from '../../core/support/collections.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { watchedAmong } from '../../store/changes.ts';
import { LogPosition, cursorField } from '../../store/log-position.ts';
import type { State } from '../../store/state.ts';
import { FailureLog, Fatal, pause } from '../../util/loop.ts';
import { applyRecords } from '../apply.ts';
import { type Interpretation, interpret } from '../interpret.ts';
import type { WriterSchemas } from '../registry.ts';
import { sift } from '../sift.ts';
import { Assignment } from './assignment.ts';
import type { StallWatch } from './stall-watch.ts';
import { type ChangeLogTopics, PARTITIONS_AT_ONCE } from './topics.ts';

/** Small enough that one script never holds Redis for long. */
const MESSAGES_PER_SCRIPT = 500;
const RETRY_AFTER_MS = 1000;
const ALIGN_EVERY_MS = 3000;
/** kafkajs waits for its fetches before it leaves, and those of a stalled consumer never end. */
const MAX_DISCONNECT_MS = 5000;
const MAX_COMMIT_MS = 1000;

interface ConsumerOptions {
  state: State;
  topics: ChangeLogTopics;
  groupId: string;
  schemas: WriterSchemas;
  stallWatch: StallWatch;
  log: Logger;
  signal: AbortSignal;
}

interface Place {
  consumer: Consumer;
  position: LogPosition;
  assignment: Assignment;
}

/** Applies the change log to the mirror until the signal. Rejects if the consumer crashes or stalls. */
export async function followChangeLog(options: ConsumerOptions): Promise<'stopped' | 'coordinator-loading'> {
  const { state, topics, stallWatch, signal, log } = options;
  const consumer = topics.consumer(options.groupId);
  const position = new LogPosition(state);
  const failures = new FailureLog(log);

  let end: (error?: unknown) => void = () => {};
  const ended = new Promise<unknown>((resolve) => (end = resolve));
  const stop = (): void => end();
  signal.addEventListener('abort', stop);
  consumer.on(consumer.events.CRASH, ({ payload }) => end(topics.failure(payload.error)));
  const assignment = new Assignment(consumer, position);
  const align = (): void => void assignment.alignWithCursors().catch(end);
  const alignment = setInterval(align, ALIGN_EVERY_MS);
  const watch = setInterval(() => {
    const stall = stallWatch.tick();
    if (stall) end(stall);
    else void assignment.commit();
  }, 1000);
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    assignment.replace(payload.memberAssignment);
    stallWatch.assign(assignment.fields);
    align();
  });

  const eachBatch = async (payload: EachBatchPayload): Promise<void> => {
    // kafkajs sends none by itself, and a wait for Redis or the registry may outlast the session.
    const heartbeats = setInterval(() => void payload.heartbeat().catch(() => {}), 1000);
    try {
      await stallWatch.whileApplying(cursorField(payload.batch), () =>
        applyBatch(payload, { consumer, position, assignment }, options),
      );
    } catch (error) {
      if (error instanceof Fatal) end(error);
      else failures.report('Waiting to apply the change log', error);
      // What was not resolved is fetched again.
      await pause(RETRY_AFTER_MS, signal);
    } finally {
      clearInterval(heartbeats);
    }
  };
  const start = async (): Promise<void> => {
    await consumer.connect();
    await consumer.subscribe({ topics: topics.names, fromBeginning: true });
    // kafkajs would commit after each batch, and make the next wait for it.
    await consumer.run({
      autoCommit: false,
      eachBatchAutoResolve: false,
      partitionsConsumedConcurrently: PARTITIONS_AT_ONCE,
      eachBatch,
    });
  };

  const started = start().catch((error: unknown) => end(topics.failure(error)));
  try {
    const error = signal.aborted ? undefined : await ended;
    // A broker that has just started says so to the first group that joins, and kafkajs takes that for a crash.
    if (error && reasonOf(error).includes('The coordinator is loading')) return 'coordinator-loading';
    if (!error) return 'stopped';
    stallWatch.crashed(error);
    throw error;
  } finally {
    clearInterval(alignment);
    clearInterval(watch);
    signal.removeEventListener('abort', stop);
    const left = started
      .then(() => Promise.race([assignment.commit(), sleep(MAX_COMMIT_MS, undefined, { ref: false })]))
      .then(() => consumer.disconnect())
      .catch(() => {});
    await Promise.race([left, sleep(MAX_DISCONNECT_MS, undefined, { ref: false })]);
  }
}

async function applyBatch(payload: EachBatchPayload, place: Place, options: ConsumerOptions): Promise<void> {
  const { topic, partition } = payload.batch;
  const { fetchedOffset } = payload.batch as unknown as { fetchedOffset: string };
  // Nearly always that is where the cursor stands, and the script checks it.
  if ((await applyFrom(fetchedOffset, payload, place, options)) !== 'cursor-moved') return;

  const cursor = await place.position.cursorOf({ topic, partition });
  if (BigInt(fetchedOffset) <= BigInt(cursor)) {
    await applyFrom(cursor, payload, place, options);
    return;
  }
  // Kafka is ahead of the facts: Redis was rewound, or retention has taken records, which the lag check will find.
  place.consumer.seek({ topic, partition, offset: cursor });
  await pause(100, options.signal);
}

async function applyFrom(
  firstOffset: string,
  payload: EachBatchPayload,
  { assignment }: Place,
  { state, schemas, log }: ConsumerOptions,
): Promise<'cursor-moved' | undefined> {
  const { topic, partition, messages } = payload.batch;
  let cursor = firstOffset;
  const firstWanted = BigInt(cursor);
  const start = messages.findIndex(({ offset }) => BigInt(offset) >= firstWanted);
  for (const some of chunks(start < 0 ? [] : messages.slice(start), MESSAGES_PER_SCRIPT)) {
    if (!payload.isRunning() || payload.isStale()) return undefined;
    const projection = { prefix: state.name, now: Date.now() };
    const read: Interpretation[] = [];
    for (const { message, head } of await sift(some, (urns) => watchedAmong(state, urns))) {
      const { offset, key, value } = message;
      read.push(await interpret({ topic, partition, offset, key, value, head }, schemas, projection));
    }

    const last = some.at(-1)?.offset ?? cursor;
    const move = { field: cursorField({ topic, partition }), from: cursor, to: `${BigInt(last) + 1n}` };
    const outcome = await applyRecords(state, read, move, log);
    if (outcome === 'cursor-moved') return outcome;
    cursor = move.to;
    assignment.noteApplied({ topic, partition }, cursor);
    payload.resolveOffset(last);
  }
  payload.resolveOffset(payload.batch.lastOffset());
  return undefined;
}
