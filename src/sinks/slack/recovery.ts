import type { Logger } from 'pino';
import { GmsError } from '../../datahub/gms-http.ts';
import { LOSS_MESSAGES, type Loss, beginRebuild } from '../../mirror/rebuild.ts';
import { type State, toPairs } from '../../mirror/state.ts';
import { SetupError, reasonOf } from '../../support/errors.ts';
import type { AlertRecord, Recorded } from './alert-record.ts';
import type { Ledger } from './ledger.ts';

/**
 * What a route is owed after a rebuild: what differs from what it was told or, where that is not known, all that is open.
 * `start` is for an empty state that may be a first start or a wipe.
 */
export type Digest = 'changes' | 'summary' | 'start';

/** Brings the ledger back after Redis has lost it, and keeps track of the digests that say so. */
export class Recovery {
  readonly #state: State;
  readonly #ledger: Ledger;
  readonly #log: Logger;
  readonly #record?: AlertRecord;

  constructor(state: State, ledger: Ledger, log: Logger, record?: AlertRecord) {
    this.#state = state;
    this.#ledger = ledger;
    this.#log = log;
    this.#record = record;
  }

  /** Once for each state, before anything is taken in or told. `blindRoutes` are owed a word if nothing could show a wipe. */
  async restore(blindRoutes: readonly string[]): Promise<void> {
    const meta = this.#state.key('meta');
    const [[restoredUpTo, told, toldBeforeLoss, witnessed]] = await this.#state.run<[(string | null)[]]>([
      ['HMGET', meta, 'restoredUpTo', 'toldAt', 'toldBeforeLoss', 'witnessed'],
    ]);
    if (restoredUpTo !== null) return;
    // After a failover that lost no alert, an outage of GMS is no reason to hold back the next.
    const isNeeded = witnessed !== '1' || told === null || Number(toldBeforeLoss) > Number(told);
    const recorded = await this.#readRecord(isNeeded);
    if (recorded) await this.#ledger.noteConclusive(recorded.conclusive);
    // Even an empty record was written by an earlier state, which may have posted since.
    if (recorded && (recorded.toldAt > Number(told) || told === null)) {
      const { loss, isFirst } = await beginRebuild(this.#state, {});
      if (isFirst) this.#log.error(LOSS_MESSAGES[loss]);
      await this.#ledger.replaceAll(recorded.causes, recorded.toldAt);
    }
    const upTo = Math.max(Number(told), recorded?.toldAt ?? 0);
    const isBlind = !this.#record && told === null && witnessed === null;
    await this.#state.run([
      ...(isBlind ? blindRoutes : []).map((route) => ['HSETNX', this.#state.key('slack', 'rebuild'), route, 'start']),
      ['HSET', meta, 'restoredUpTo', upTo, 'recordFound', recorded ? 1 : 0],
    ]);
  }

  /** By route. The first of `routes` is the default. */
  async digestsOwed(routes: readonly string[]): Promise<{ loss: Loss; digests: Map<string, Digest> }> {
    const [meta, owed] = [this.#state.key('meta'), this.#state.key('slack', 'rebuild')];
    const [[isOwed, loss, found, restoredUpTo, toldBeforeLoss, witnessed], fields] = await this.#state.run<
      [(string | null)[], string[]]
    >([
      ['HMGET', meta, 'rebuildOwed', 'rebuiltBecause', 'recordFound', 'restoredUpTo', 'toldBeforeLoss', 'witnessed'],
      ['HGETALL', owed],
    ]);
    const digests = new Map(toPairs(fields) as [string, Digest][]);
    const [fallback = ''] = routes;
    const [removed, digest] = [...digests].find(([route]) => !routes.includes(route)) ?? [];
    if (removed !== undefined) {
      await this.#state.run([
        digest === 'summary' ? ['HSET', owed, fallback, digest] : ['HSETNX', owed, fallback, 'changes'],
        ['HDEL', owed, removed],
      ]);
      return this.digestsOwed(routes);
    }
    if (!isOwed) return { loss: loss as Loss, digests };

    // The record trails Slack, so only a process that lived through the loss knows that nothing was posted after it.
    const isKnown = witnessed === '1' && (found === '1' || loss === 'rewound');
    const isWhole = isKnown && Number(toldBeforeLoss) <= Number(restoredUpTo);
    await this.#state.run([
      ...routes.map((route) => (isWhole ? ['HSETNX', owed, route, 'changes'] : ['HSET', owed, route, 'summary'])),
      ...(isWhole ? [] : [['HSET', meta, 'summaryAt', Date.now()]]),
      ['HDEL', meta, 'rebuildOwed'],
    ]);
    return this.digestsOwed(routes);
  }

  async settle(route: string): Promise<void> {
    await this.#state.run([['HDEL', this.#state.key('slack', 'rebuild'), route]]);
  }

  /** An outage is waited out. A record that will stay unreadable must not hold up alerts. */
  async #readRecord(isNeeded: boolean): Promise<Recorded | undefined> {
    try {
      return await this.#record?.read();
    } catch (error) {
      const mayPass = isNeeded && error instanceof GmsError && error.isTransient && error.status !== 500;
      if (mayPass || !(error instanceof SetupError)) throw error;
      this.#log.warn(`Cannot read the record of alerts in DataHub: ${reasonOf(error)}`);
      return undefined;
    }
  }
}
