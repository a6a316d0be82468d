import type { Backlog } from '../backlog.ts';
import { toPairs } from '../encoding.ts';
import type { Loss } from '../rebuild.ts';
import type { State } from '../state.ts';
import type { Thread } from './message.ts';

/**
 * What a route is owed after a rebuild: what differs from what it was told or, where that is not known, all that is open.
 * `start` is for an empty state that may be a first start or a wipe.
 */
export type Digest = 'changes' | 'summary' | 'start';

/** How far Slack has been told, in this state and before a loss. A time that was never set is undefined. */
export interface SlackPosition {
  toldAt?: number;
  toldBeforeLoss: number;
  /** Set once the ledger has been compared with the record in DataHub. */
  restoredUpTo?: number;
  wasRecordFound: boolean;
  isRecordStale: boolean;
  /** Whether a process lived through the last loss. Undefined if there was none. */
  wasWitnessed?: boolean;
  loss: Loss;
  /** A rebuild has begun, and its digests are yet to be given to the routes. */
  isRebuildOwed: boolean;
}

/** The Slack sink's state besides the ledger: its position, digests, rate limits and the notice of a lag. */
export class SlackProgress {
  readonly #state: State;
  readonly #meta: string;
  readonly #digests: string;

  constructor(state: State) {
    this.#state = state;
    this.#meta = state.key('meta');
    this.#digests = state.key('slack', 'rebuild');
  }

  async position(): Promise<SlackPosition> {
    const meta = await this.#state.fields('meta', [
      'toldAt',
      'toldBeforeLoss',
      'restoredUpTo',
      'recordFound',
      'isRecordStale',
      'witnessed',
      'rebuiltBecause',
      'rebuildOwed',
    ]);
    const timeOf = (text?: string): number | undefined => (text === undefined ? undefined : Number(text));
    return {
      toldAt: timeOf(meta.toldAt),
      toldBeforeLoss: Number(meta.toldBeforeLoss ?? 0),
      restoredUpTo: timeOf(meta.restoredUpTo),
      wasRecordFound: meta.recordFound === '1',
      isRecordStale: meta.isRecordStale !== undefined,
      wasWitnessed: meta.witnessed === undefined ? undefined : meta.witnessed === '1',
      loss: meta.rebuiltBecause as Loss,
      isRebuildOwed: meta.rebuildOwed !== undefined,
    };
  }

  /** `unsureRoutes` are owed the digest `start`. */
  async noteRestored(upTo: number, wasRecordFound: boolean, unsureRoutes: readonly string[]): Promise<void> {
    await this.#state.run([
      ...unsureRoutes.map((route) => ['HSETNX', this.#digests, route, 'start']),
      ['HSET', this.#meta, 'restoredUpTo', upTo, 'recordFound', wasRecordFound ? 1 : 0],
    ]);
  }

  async setRecordStale(isStale: boolean): Promise<void> {
    await this.#state.run([isStale ? ['HSET', this.#meta, 'isRecordStale', 1] : ['HDEL', this.#meta, 'isRecordStale']]);
  }

  /** By route. */
  async digests(): Promise<Map<string, Digest>> {
    const [fields] = await this.#state.run<[string[]]>([['HGETALL', this.#digests]]);
    return new Map(toPairs(fields) as [string, Digest][]);
  }

  /** Ends `isRebuildOwed`. */
  async oweDigests(routes: readonly string[], digest: 'changes' | 'summary'): Promise<void> {
    await this.#state.run([
      ...routes.map((route) => this.#owe(route, digest)),
      ...(digest === 'summary' ? [['HSET', this.#meta, 'summaryAt', Date.now()]] : []),
      ['HDEL', this.#meta, 'rebuildOwed'],
    ]);
  }

  async moveDigest(from: string, to: string, digest: 'changes' | 'summary'): Promise<void> {
    await this.#state.run([this.#owe(to, digest), ['HDEL', this.#digests, from]]);
  }

  async settleDigest(route: string): Promise<void> {
    await this.#state.run([['HDEL', this.#digests, route]]);
  }

  /** Until when each lane must stay quiet. */
  async rateLimits(): Promise<Map<string, number>> {
    const [fields] = await this.#state.run<[string[]]>([['HGETALL', this.#state.key('slack', 'pace')]]);
    return new Map(toPairs(fields).map(([lane, until]) => [lane, Number(until)]));
  }

  async limitUntil(lane: string, until: number): Promise<void> {
    await this.#state.run([['HSET', this.#state.key('slack', 'pace'), lane, until]]);
  }

  /** Why the watcher is behind, if it is, and the notice of that, if Slack has one. */
  async lag(): Promise<{ behind?: Backlog; notice?: { thread?: Thread } }> {
    const { behind, behindTold } = await this.#state.fields('meta', ['behind', 'behindTold']);
    return { behind: behind && JSON.parse(behind), notice: behindTold && JSON.parse(behindTold) };
  }

  async setLagNotice(notice: { thread?: Thread } | undefined): Promise<void> {
    await this.#state.run([
      notice ? ['HSET', this.#meta, 'behindTold', JSON.stringify(notice)] : ['HDEL', this.#meta, 'behindTold'],
    ]);
  }

  /** A summary says all that any other digest would, so it alone replaces one. */
  #owe(route: string, digest: Digest): string[] {
    return [digest === 'summary' ? 'HSET' : 'HSETNX', this.#digests, route, digest];
  }
}
