import { createRequire } from 'node:module';
import type * as BullMq from 'bullmq';
import { DueSet } from './due-set.ts';
import type { State } from './state.ts';

// Importing it would take twice as long: Node first parses all its files for the names that they export.
const { Queue, Worker } = createRequire(import.meta.url)('bullmq') as typeof BullMq;

const QUEUE_NAME = 'gate';
const CONCURRENCY = 16;
/** Few enough that all are done within their lease, and that a live change never waits behind a whole sweep. */
const MOST_WAITING = 500;
const LEASE_MS = 30_000;

interface GateJob {
  urn: string;
}

/** Carries due models to workers. Only a commit takes a model out of the due set, so a lost job loses nothing. */
export class GateQueue {
  readonly due: DueSet;
  readonly #queue: BullMq.Queue<GateJob>;
  readonly #worker: BullMq.Worker<GateJob>;
  #waiting = 0;

  constructor(state: State, gate: (model: string) => Promise<void>, onError: (error: Error) => void) {
    const options = { connection: state.redis, prefix: state.key('queue') };
    this.due = new DueSet(state, 'due');
    this.#queue = new Queue<GateJob>(QUEUE_NAME, { ...options, streams: { events: { maxLen: 100 } } }).on(
      'error',
      onError,
    );
    this.#worker = new Worker<GateJob>(QUEUE_NAME, (job) => gate(job.data.urn), {
      ...options,
      concurrency: CONCURRENCY,
      // A short lock is safe, since the commit refuses a stale result, and it frees a killed worker's models sooner.
      lockDuration: 10_000,
      stalledInterval: 5000,
      // Past this count BullMQ fails a job unrun, along with the changes that it absorbed.
      maxStalledCount: 1_000_000,
    }).on('error', onError);
  }

  /** As of the last dispatch. */
  get waiting(): number {
    return this.#waiting;
  }

  /** Queues the models that have been due for `waitedMs`. Returns when the next is due. */
  async dispatch(waitedMs = 0): Promise<number> {
    this.#waiting = await this.#queue.getWaitingCount();
    const room = MOST_WAITING - this.#waiting;
    if (room <= 0) return Date.now() + 50;
    const { members, nextAt } = await this.due.claim(room, LEASE_MS, waitedMs);
    if (members.length === 0) return nextAt;
    await this.#queue.addBulk(
      members.map((urn) => ({
        name: QUEUE_NAME,
        data: { urn },
        // Without `keepLastIfActive`, a change that arrives while the model's job is finishing would wait out the lease.
        opts: { deduplication: { id: urn, keepLastIfActive: true }, removeOnComplete: true, removeOnFail: true },
      })),
    );
    return nextAt;
  }

  /** Lets running jobs finish. */
  async close(): Promise<void> {
    await this.#worker.close();
    await this.#queue.close();
  }
}
