import type { Logger } from 'pino';
import { sortedUnique } from '../../core/support/collections.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { LOSS_MESSAGES, type Loss, beginRebuild } from '../../store/rebuild.ts';
import { type Ledger, splitAlertId } from '../../store/slack/ledger.ts';
import { type Digest, SlackProgress } from '../../store/slack/progress.ts';
import type { State } from '../../store/state.ts';
import type { AlertRecord, Recorded } from './alert-record.ts';
import { isTeamRoute } from './routes.ts';

/** Brings the ledger back after Redis has lost it, and keeps track of the digests that say so. */
export class Recovery {
  readonly #state: State;
  readonly #progress: SlackProgress;
  readonly #ledger: Ledger;
  readonly #log: Logger;
  readonly #record?: AlertRecord;

  constructor(state: State, ledger: Ledger, log: Logger, record?: AlertRecord) {
    this.#state = state;
    this.#progress = new SlackProgress(state);
    this.#ledger = ledger;
    this.#log = log;
    this.#record = record;
  }

  /** Once for each state, before anything is taken in or told. `blindRoutes` are owed a word if nothing could show a wipe. */
  async restore(blindRoutes: readonly string[]): Promise<void> {
    const { restoredUpTo, toldAt, toldBeforeLoss, wasWitnessed } = await this.#progress.position();
    if (restoredUpTo !== undefined) return;
    // After a failover that lost no alert, an outage of GMS is no reason to hold back the next.
    const isNeeded = !wasWitnessed || toldAt === undefined || toldBeforeLoss > toldAt;
    const recorded = await this.#readRecord(isNeeded);
    if (recorded) await this.#ledger.noteConclusive(recorded.conclusive);
    // Even an empty record was written by an earlier state, which may have posted since.
    if (recorded && (toldAt === undefined || recorded.toldAt > toldAt)) {
      const { loss, isFirst } = await beginRebuild(this.#state, {});
      if (isFirst) this.#log.error(LOSS_MESSAGES[loss]);
      await this.#ledger.replaceAll(recorded.alerts, recorded.toldAt);
    }
    const isBlind = !this.#record && toldAt === undefined && wasWitnessed === undefined;
    const upTo = Math.max(toldAt ?? 0, recorded?.toldAt ?? 0);
    await this.#progress.noteRestored(upTo, recorded !== undefined, isBlind ? blindRoutes : []);
  }

  /** By route. The first of `routes` is the default. */
  async digestsOwed(routes: readonly string[]): Promise<{ loss: Loss; digests: Map<string, Digest> }> {
    const [position, digests] = await Promise.all([this.#progress.position(), this.#progress.digests()]);
    const { loss, wasWitnessed, wasRecordFound, toldBeforeLoss, restoredUpTo = 0 } = position;
    const [fallback = ''] = routes;
    const [removed, digest] = [...digests].find(([route]) => !routes.includes(route) && !isTeamRoute(route)) ?? [];
    if (removed !== undefined) {
      await this.#progress.moveDigest(removed, fallback, digest === 'summary' ? digest : 'changes');
      return this.digestsOwed(routes);
    }
    if (!position.isRebuildOwed) return { loss, digests };

    // The record trails Slack, so only a process that lived through the loss knows that nothing was posted after it.
    const isKnown = wasWitnessed && (wasRecordFound || loss === 'rewound');
    const ofTeams = (await this.#ledger.allAlerts()).map(({ id }) => splitAlertId(id).route).filter(isTeamRoute);
    await this.#progress.oweDigests(
      sortedUnique([...routes, ...ofTeams]),
      isKnown && toldBeforeLoss <= restoredUpTo ? 'changes' : 'summary',
    );
    return this.digestsOwed(routes);
  }

  async settle(route: string): Promise<void> {
    await this.#progress.settleDigest(route);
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
