import { createRequire } from 'node:module';
import type * as BullMq from 'bullmq';
import { DueSet } from './due-set.ts';
import type { GateJob } from './overdue.ts';
import type { State } from './state.ts';

// Importing it would take twice as long: Node first parses all its files for the names that they export.
const { Queue, Worker } = createRequire(import.meta.url)('bullmq') as typeof BullMq;

const QUEUE_NAME = 'batches';
const CONCURRENCY = 16;
/** The entities of a larger batch would outlive the young generation of the heap. */
const BATCH_SIZE = 25;
/** Models with like names, such as the versions of one or those of one team, tend to share their lineage, and so a batch. */
const SORTED_AMONG = 1000;
/** Enough that a first load fills its requests to GMS, and few enough for all to end within their lease. */
const MAX_MODELS_IN_FLIGHT = 200;
const LEASE_MS = 30_000;
const FULL_POLL_MS = 25;

/** Gates the models of one job, and calls `onDone` for each as it ends. */
type GateBatch = (models: string[], onDone: () => void) => Promise<void>;

/** Carries due models to workers, in batches. Only a commit takes a model out of the due set, so a lost job loses nothing. */
export class GateQueue {
  readonly due: DueSet;
  readonly #queue: BullMq.Queue<GateJob>;
  readonly #worker: BullMq.Worker<GateJob>;
  #waitingJobs = 0;
  #inFlight = 0;

  constructor(state: State, gate: GateBatch, onError: (error: Error) => void) {
    const options = { connection: state.redis, prefix: state.key('queue') };
    const work = async ({ data: { models } }: BullMq.Job<GateJob>): Promise<void> => {
      let left = models.length;
      this.#inFlight += left;
      const onDone = (): void => {
        left--;
        this.#inFlight--;
      };
      await gate(models, onDone).finally(() => (this.#inFlight -= left));
    };
    this.due = new DueSet(state, 'due');
    this.#queue = new Queue<GateJob>(QUEUE_NAME, { ...options, streams: { events: { maxLen: 100 } } }).on(
      'error',
      onError,
    );
    this.#worker = new Worker<GateJob>(QUEUE_NAME, work, {
      ...options,
      concurrency: CONCURRENCY,
      // A short lock is safe, since the commit refuses a stale result, and it frees a killed worker's models sooner.
      lockDuration: 10_000,
      stalledInterval: 5000,
      // Past this count BullMQ fails a job unrun.
      maxStalledCount: 1_000_000,
    }).on('error', onError);
  }

  /** To be called before each dispatch. */
  async measure(): Promise<void> {
    this.#waitingJobs = await this.#queue.getWaitingCount();
  }

  /** Whether there was no room for more when it was last measured. */
  get isFull(): boolean {
    return this.#waitingJobs > 1 || this.#inFlight + this.#waitingJobs * BATCH_SIZE > MAX_MODELS_IN_FLIGHT - BATCH_SIZE;
  }

  /** Queues a batch of the models that have been due for `waitedMs`. Returns when to call it again. */
  async dispatch(waitedMs = 0): Promise<number> {
    if (this.isFull) return Date.now() + FULL_POLL_MS;
    const { members, nextAt } = await this.due.claim(BATCH_SIZE, LEASE_MS, { waitedMs, window: SORTED_AMONG });
    if (members.length > 0)
      await this.#queue.add(QUEUE_NAME, { models: members }, { removeOnComplete: true, removeOnFail: true });
    return members.length === BATCH_SIZE ? 0 : nextAt;
  }

  /** Lets running jobs finish. */
  async close(): Promise<void> {
    await this.#worker.close();
    await this.#queue.close();
  }
}
