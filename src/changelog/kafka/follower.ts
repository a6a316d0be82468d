import { setTimeout as sleep } from 'node:timers/promises';
import type { EachBatchPayload } from 'kafkajs';
import { reasonOf } from '../../core/support/errors.ts';
import { LogPosition, cursorField } from '../../store/log-position.ts';
import { FailureLog, Fatal, pause } from '../../util/loop.ts';
import { Assignment } from './assignment.ts';
import { type ApplierOptions, BatchApplier } from './batch-applier.ts';
import type { StallWatch } from './stall-watch.ts';
import { type ChangeLogTopics, PARTITIONS_AT_ONCE } from './topics.ts';

const RETRY_AFTER_MS = 1000;
const ALIGN_EVERY_MS = 3000;
/** kafkajs waits for its fetches before it leaves, and those of a stalled consumer never end. */
const MAX_DISCONNECT_MS = 5000;
const MAX_COMMIT_MS = 1000;

interface ConsumerOptions extends ApplierOptions {
  topics: ChangeLogTopics;
  groupId: string;
  stallWatch: StallWatch;
}

/** Applies the change log to the mirror until the signal. Rejects if the consumer crashes or stalls. */
export async function followChangeLog(options: ConsumerOptions): Promise<'stopped' | 'coordinator-loading'> {
  const { state, topics, stallWatch, signal, log } = options;
  const consumer = topics.consumer(options.groupId);
  const failures = new FailureLog(log);

  let end: (error?: unknown) => void = () => {};
  const ended = new Promise<unknown>((resolve) => (end = resolve));
  const stop = (): void => end();
  signal.addEventListener('abort', stop);
  consumer.on(consumer.events.CRASH, ({ payload }) => end(topics.failure(payload.error)));
  const assignment = new Assignment(consumer, new LogPosition(state));
  const applier = new BatchApplier(consumer, assignment, options);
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
      await stallWatch.whileApplying(cursorField(payload.batch), () => applier.apply(payload));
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
