import { groupBy } from '../../core/support/collections.ts';
import { readHidden } from '../../store/hidden.ts';
import { Lease } from '../../store/lease.ts';
import { LogPosition } from '../../store/log-position.ts';
import type { Loss } from '../../store/rebuild.ts';
import { type Alert, Ledger, snoozeEnd, splitAlertId } from '../../store/slack/ledger.ts';
import type { Digest } from '../../store/slack/progress.ts';
import { countVerdicts } from '../../store/verdicts.ts';
import { FailureLog, pause } from '../../util/loop.ts';
import { BURST_POLL_MS, BurstWait } from '../burst.ts';
import type { Waits } from '../hold.ts';
import type { Sink } from '../sink.ts';
import type { AddressingOptions } from './addressing.ts';
import type { AlertRecord } from './alert-record.ts';
import { withEdit } from './first-message.ts';
import { GrantNotices } from './grant-notices.ts';
import { Intake } from './intake.ts';
import { notifyOfLag } from './lag-notice.ts';
import { type News, newsOf, summaryOf } from './news.ts';
import { rebuiltMessage, startMessage } from './notices.ts';
import { Notifier, type NotifierOptions } from './notifier.ts';
import { EDITS } from './pace.ts';
import { Poster } from './poster.ts';
import { Recovery } from './recovery.ts';
import { isTeamRoute, keyOf, presentRoute } from './routes.ts';
import { takeInStrays } from './strays.ts';

const MAX_SEPARATE_MESSAGES = 5;

export interface SlackSinkOptions extends AddressingOptions, NotifierOptions {
  waits: Waits;
  /** Where one is kept. */
  record?: AlertRecord;
  /** Whether the change log shows that an empty Redis was wiped, as Kafka's consumer groups do. */
  logShowsLoss: boolean;
}

/** Tells Slack of each root cause once, and of what becomes of it in that message's thread. */
export class SlackSink implements Sink {
  readonly name = 'slack';
  readonly #options: SlackSinkOptions;
  readonly #lease: Lease;
  readonly #ledger: Ledger;
  readonly #intake: Intake;
  readonly #burst: BurstWait;
  readonly #poster: Poster;
  readonly #notifier: Notifier;
  readonly #grants: GrantNotices;
  readonly #recovery: Recovery;
  readonly #failures: FailureLog;
  #firstLoadEndedAt?: number;

  constructor(options: SlackSinkOptions) {
    const { state, client, settings, record, log } = options;
    this.#options = options;
    this.#lease = new Lease(state, this.name);
    this.#failures = new FailureLog(log);
    this.#ledger = new Ledger(this.#lease.state, { isRecorded: record !== undefined });
    this.#intake = new Intake(options, this.#ledger, this.#failures);
    this.#burst = new BurstWait(state);
    this.#poster = new Poster(state, client, settings, log);
    this.#grants = new GrantNotices(
      { ...options, state: this.#lease.state },
      this.#ledger,
      this.#poster,
      this.#failures,
    );
    this.#notifier = new Notifier(options, this.#ledger, this.#poster);
    this.#recovery = new Recovery(this.#lease.state, this.#ledger, log, record);
  }

  async start(): Promise<void> {
    const { state, record, client } = this.#options;
    if (!record) await new Ledger(state).forgetUnsaved();
    await this.#intake.start();
    // Logged, not fatal: Slack must not stop the gate, and the alerts keep until it is put right.
    await client.verify().catch((error: unknown) => this.#failures.report('Alerts cannot be sent', error));
  }

  async deliver(): Promise<number> {
    return (await this.#lease.hold(() => this.#round())) ?? Infinity;
  }

  async #round(): Promise<number> {
    const { state } = this.#lease;
    const { fallback, routes } = this.#options.settings;
    await this.#poster.refresh();
    await notifyOfLag(state, this.#poster, keyOf(fallback));
    if (await this.#burst.shouldWait()) {
      // Not by the alarm, which every commit sets off.
      await pause(BURST_POLL_MS, this.#options.signal);
      return 0;
    }
    const routeKeys = [fallback, ...routes.map(({ to }) => to)].map(keyOf);
    await this.#recovery.restore(this.#options.logShowsLoss ? [] : routeKeys);
    await takeInStrays(state, this.#ledger);

    // The first load is told as one. Asked first, so that its last verdicts are among those taken in below.
    const isLoading = this.#firstLoadEndedAt === undefined && (await new LogPosition(state).isFirstLoadRunning());
    if (await this.#intake.takeIn()) return 0;
    if (isLoading) return Infinity;
    this.#firstLoadEndedAt ??= Date.now();

    const { loss, digests } = await this.#recovery.digestsOwed(routeKeys);
    // Such a digest would call an alert gone that has only not been taken in. It waits, and other alerts do not.
    if (digests.size > 0 && !(await this.#intake.isComplete()))
      for (const [route, digest] of digests) if (digest !== 'changes') digests.delete(route);
    const digestAt = await this.#notifyOfRebuild(loss, digests);
    // Before the alerts, since the news that a cause is waived ends its thread.
    const nextAt = digestAt === 0 ? 0 : Math.min(digestAt, await this.#grants.deliver(digests));
    const nextPostAt = nextAt === 0 ? 0 : Math.min(nextAt, await this.#postNext(digests));
    return nextPostAt === 0 ? 0 : Math.min(nextPostAt, await this.#editNext());
  }

  /** All the news of a rebuild goes to each route as one message, and nothing else goes there before it. */
  async #notifyOfRebuild(loss: Loss, digests: ReadonlyMap<string, Digest>): Promise<number> {
    const { waits } = this.#options;
    const freeAt = (route: string): number =>
      Math.max(this.#poster.freeAt(route), (this.#firstLoadEndedAt ?? 0) + waits.worse);
    const [route, digest] = [...digests].find(([each]) => freeAt(each) <= Date.now()) ?? [];
    if (route === undefined) return Math.min(...[...digests.keys()].map(freeAt));
    if (digest === 'start') {
      if (await this.#notifier.notify(route, [], startMessage(await this.#countUnknown())))
        await this.#recovery.settle(route);
      return 0;
    }

    const alerts = (await this.#ledger.allAlerts()).filter(({ id }) => this.#routeOf(id) === route);
    const isSnoozed = ({ marks }: Alert): boolean => snoozeEnd(marks) > Date.now();
    const items =
      digest === 'summary'
        ? alerts.flatMap(summaryOf)
        : alerts.filter((alert) => !isSnoozed(alert)).flatMap((alert) => newsOf(alert, waits));
    const unknown = digest === 'summary' ? await this.#countUnknown() : undefined;
    const isSilent = digest === 'changes' && items.length === 0;
    if (isSilent || (await this.#notifier.notify(route, items, rebuiltMessage(loss, items, unknown))))
      await this.#recovery.settle(route);
    return 0;
  }

  async #countUnknown(): Promise<number> {
    const { state } = this.#options;
    const [{ unknown }, { unchecked }, hidden] = await Promise.all([
      countVerdicts(state),
      new LogPosition(state).modelCounts(),
      readHidden(state),
    ]);
    const unlisted = hidden.find(({ type }) => type === 'mlModel');
    return unknown + unchecked + (unlisted ? (unlisted.count ?? 1) : 0);
  }

  async #postNext(heldRoutes: ReadonlyMap<string, unknown>): Promise<number> {
    const { waits } = this.#options;
    const now = Date.now();
    const { alerts: due, nextAt } = await this.#ledger.dueAlerts(now);
    const alerts = due.filter(({ id }) => !heldRoutes.has(this.#routeOf(id)));
    if (alerts.length === 0) return nextAt;

    const untold = alerts.map((alert) => ({ alert, items: newsOf(alert, waits) }));
    const waiting = untold.filter(({ items }) => items.every((news) => news.releaseAt > now));
    await this.#ledger.record(
      waiting.map(({ alert }) => ({ ...withEdit(alert, this.#notifier.presentation(alert)), models: [] })),
    );
    await this.#ledger.postpone(
      waiting.map(({ alert, items }) => ({ id: alert.id, until: nextLookAt(alert, items, now) })),
    );

    const released = untold.flatMap(({ items }) => items).filter((news) => news.releaseAt <= now);
    // The teams' channels come first, so that what they refuse still joins the default's message.
    const byRoute = [...groupBy(released, ({ alert }) => splitAlertId(alert.id).route)].sort(
      ([a], [b]) => Number(isTeamRoute(b)) - Number(isTeamRoute(a)),
    );
    const [route, items] = byRoute.find(([each]) => this.#poster.freeAt(each) <= now) ?? [];
    if (route === undefined || !items)
      return waiting.length > 0 ? 0 : Math.min(nextAt, ...byRoute.map(([each]) => this.#poster.freeAt(each)));

    // The causes of one burst come up moments apart, and would each get a message.
    const longestWaiting = items.reduce((earliest, news) => Math.min(earliest, news.releaseAt), now);
    const coming = await this.#ledger.countDue(
      now,
      Math.max(longestWaiting, this.#firstLoadEndedAt ?? 0) + waits.worse,
    );
    if (coming > 0 && items.length + coming > MAX_SEPARATE_MESSAGES) return now + 100;

    const first = items
      .filter((news) => news.standing === 'open')
      .concat(items)
      .slice(0, 1);
    await this.#notifier.notify(route, items.length > MAX_SEPARATE_MESSAGES ? items : first);
    return 0;
  }

  async #editNext(): Promise<number> {
    const edit = await this.#ledger.nextEdit();
    if (!edit) return Infinity;
    if (this.#poster.freeAt(EDITS) > Date.now()) return this.#poster.freeAt(EDITS);
    if ((await this.#poster.edit(edit)).outcome === 'accepted') await edit.done();
    return 0;
  }

  /** Where its news goes now, which is the default if its own route has been taken out. */
  #routeOf(alertId: string): string {
    return presentRoute(this.#options.settings, splitAlertId(alertId).route);
  }
}

/** When its news is released, or a snooze that its first message shows runs out. */
function nextLookAt({ marks }: Alert, items: readonly News[], now: number): number {
  const snoozedUntil = snoozeEnd(marks);
  return Math.min(...items.map((news) => news.releaseAt), snoozedUntil > now ? snoozedUntil : Infinity);
}
