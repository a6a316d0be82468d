import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Batch, Consumer, EachBatchPayload } from 'kafkajs';
import type { Logger } from 'pino';
import { chunks } from '../../core/support/collections.ts';
import { watchedAmong } from '../../store/changes.ts';
import { LogPosition, cursorField } from '../../store/log-position.ts';
import type { State } from '../../store/state.ts';
import { pause } from '../../util/loop.ts';
import { applyRecords } from '../apply.ts';
import { type Interpretation, interpret } from '../interpret.ts';
import type { WriterSchemas } from '../registry.ts';
import { sift } from '../sift.ts';
import type { Assignment } from './assignment.ts';

/** Small enough that one script never holds Redis for long. */
const MESSAGES_PER_SCRIPT = 500;
const AFTER_SEEK_MS = 100;

export interface ApplierOptions {
  state: State;
  schemas: Pick<WriterSchemas, 'cached' | 'fetch'>;
  log: Logger;
  signal: AbortSignal;
}

/**
 * Applies Kafka's batches to the mirror. Records are fetched and decoded while Redis still applies the ones before.
 * Each script names the cursor that it starts from, so once one has failed, Redis refuses all that were sent after it.
 */
export class BatchApplier {
  readonly #consumer: Pick<Consumer, 'seek'>;
  readonly #assignment: Pick<Assignment, 'noteApplied'>;
  readonly #options: ApplierOptions;
  /** By partition, Redis's answers to a batch that were left for the next batch to wait for. */
  readonly #unanswered = new Map<string, Promise<boolean>[]>();

  /** The partitions whose last batch ended well. In any other each answer is waited for, so that a lasting failure shows as one. */
  readonly #sound = new Set<string>();

  constructor(consumer: Pick<Consumer, 'seek'>, assignment: Pick<Assignment, 'noteApplied'>, options: ApplierOptions) {
    this.#consumer = consumer;
    this.#assignment = assignment;
    this.#options = options;
  }

  /** If it rejects, kafkajs fetches the batch again. */
  async apply(payload: EachBatchPayload): Promise<void> {
    const { batch } = payload;
    const field = cursorField(batch);
    const earlier = this.#unanswered.get(field) ?? [];
    this.#unanswered.delete(field);
    const wasSound = this.#sound.delete(field);
    const answers = await this.#send(payload);
    if (!answers) return;

    const isFollowed = wasSound && Number(batch.offsetLag()) > MESSAGES_PER_SCRIPT;
    const outcomes = await Promise.all(isFollowed ? earlier : [...earlier, ...answers]);
    if (outcomes.includes(false)) return this.#returnToCursor(batch);
    if (isFollowed) this.#unanswered.set(field, answers);
    this.#sound.add(field);
    payload.resolveOffset(batch.lastOffset());
  }

  /** Gives, for each script, whether Redis applied it. Undefined if the batch is no longer wanted. */
  async #send(payload: EachBatchPayload): Promise<Promise<boolean>[] | undefined> {
    const { state, schemas, log } = this.#options;
    const { topic, partition, messages } = payload.batch;
    const parts = chunks(messages, MESSAGES_PER_SCRIPT);
    // All at once, or each question would wait in Redis behind the script before it.
    const sifted = await Promise.all(parts.map((some) => sift(some, (urns) => watchedAmong(state, urns))));

    const answers: Promise<boolean>[] = [];
    let { fetchedOffset: from } = payload.batch as unknown as { fetchedOffset: string };
    for (const [i, some] of parts.entries()) {
      if (i > 0) await nextTurn();
      if (!payload.isRunning() || payload.isStale()) return undefined;
      const projection = { prefix: state.name, now: Date.now() };
      const read: Interpretation[] = [];
      for (const { message, head } of sifted[i] ?? []) {
        const { offset, key, value } = message;
        read.push(await interpret({ topic, partition, offset, key, value, head }, schemas, projection));
      }

      const to = `${BigInt(some.at(-1)?.offset ?? from) + 1n}`;
      const answer = applyRecords(state, read, { field: cursorField(payload.batch), from, to }, log).then((outcome) => {
        if (outcome === 'applied') this.#assignment.noteApplied({ topic, partition }, to);
        return outcome === 'applied';
      });
      // It may fail before anyone waits for it.
      answer.catch(() => {});
      answers.push(answer);
      from = to;
    }
    return answers;
  }

  /** Another consumer was faster, Redis was rewound, or retention has taken records, which the lag check will find. */
  async #returnToCursor({ topic, partition }: Batch): Promise<void> {
    const { state, signal } = this.#options;
    this.#consumer.seek({ topic, partition, offset: await new LogPosition(state).cursorOf({ topic, partition }) });
    await pause(AFTER_SEEK_MS, signal);
  }
}
