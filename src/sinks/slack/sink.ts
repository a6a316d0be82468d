import type { Logger } from 'pino';
import { Lease } from '../../mirror/lease.ts';
import { LogPosition } from '../../mirror/log-position.ts';
import { groupBy } from '../../support/collections.ts';
import { reasonOf } from '../../support/errors.ts';
import { FailureLog } from '../../support/loop.ts';
import type { Waits } from '../hold.ts';
import { type Sink, noteProblem } from '../sink.ts';
import type { SlackClient, Thread } from './client.ts';
import { Intake, type IntakeOptions } from './intake.ts';
import { type Cause, Ledger, splitCauseId } from './ledger.ts';
import { type Presentation, causeMessage, digestMessage } from './messages.ts';
import { type News, newsOf } from './news.ts';
import { EDITS, Pace } from './pace.ts';
import { afterTelling, withEdit } from './parent.ts';
import { type Destination, destinationOf } from './routes.ts';

const MOST_SEPARATE_MESSAGES = 5;

export interface SlackSinkOptions extends IntakeOptions {
  client: SlackClient;
  waits: Waits;
  uiUrl?: string;
  log: Logger;
}

/** Tells Slack of each root cause once, and of what becomes of it in that message's thread. */
export class SlackSink implements Sink {
  readonly name = 'slack';
  readonly #options: SlackSinkOptions;
  readonly #lease: Lease;
  readonly #ledger: Ledger;
  readonly #intake: Intake;
  readonly #pace: Pace;
  readonly #failures: FailureLog;
  #firstLoadEndedAt?: number;

  constructor(options: SlackSinkOptions) {
    this.#options = options;
    this.#lease = new Lease(options.state, this.name);
    this.#ledger = new Ledger(this.#lease.state);
    this.#pace = new Pace(options.state);
    this.#failures = new FailureLog(options.log);
    this.#intake = new Intake(options, this.#ledger, this.#failures);
  }

  async start(): Promise<void> {
    await this.#intake.start();
    // Logged, not fatal: Slack must not stop the gate, and the alerts keep until it is put right.
    await this.#options.client
      .verify()
      .catch((error: unknown) => this.#failures.report('Alerts cannot be sent', error));
  }

  async deliver(): Promise<number> {
    const round = async (): Promise<number> => {
      // The first load is told as one. Asked first, so that its last verdicts are among those taken in below.
      const isLoading =
        this.#firstLoadEndedAt === undefined && (await new LogPosition(this.#options.state).isFirstLoadRunning());
      if (await this.#intake.takeIn()) return 0;
      if (isLoading) return Infinity;
      this.#firstLoadEndedAt ??= Date.now();
      await this.#pace.refresh();
      const nextPostAt = await this.#postNext();
      return nextPostAt === 0 ? 0 : Math.min(nextPostAt, await this.#editNext());
    };
    return (await this.#lease.hold(round)) ?? Infinity;
  }

  async #postNext(): Promise<number> {
    const { waits } = this.#options;
    const now = Date.now();
    const { causes, nextAt } = await this.#ledger.dueCauses(now);
    if (causes.length === 0) return nextAt;

    const untold = causes.map((cause) => ({ cause, items: newsOf(cause, waits) }));
    const waiting = untold.filter(({ items }) => items.every((news) => news.releaseAt > now));
    await this.#ledger.record(
      waiting.map(({ cause }) => ({ ...withEdit(cause, this.#presentation(cause)), models: [] })),
    );
    await this.#ledger.postpone(
      waiting.map(({ cause, items }) => ({ id: cause.id, until: nextLookAt(cause, items, now) })),
    );

    const released = untold.flatMap(({ items }) => items).filter((news) => news.releaseAt <= now);
    const byRoute = [...groupBy(released, ({ cause }) => splitCauseId(cause.id).route)];
    const [route, items] = byRoute.find(([each]) => this.#pace.freeAt(each) <= now) ?? [];
    if (route === undefined || !items)
      return waiting.length > 0 ? 0 : Math.min(nextAt, ...byRoute.map(([each]) => this.#pace.freeAt(each)));

    // The causes of one burst come up moments apart, and would each get a message.
    const longestWaiting = items.reduce((earliest, news) => Math.min(earliest, news.releaseAt), now);
    const coming = await this.#ledger.countDue(
      now,
      Math.max(longestWaiting, this.#firstLoadEndedAt ?? 0) + waits.worse,
    );
    if (coming > 0 && items.length + coming > MOST_SEPARATE_MESSAGES) return now + 100;

    const first = items
      .filter((news) => news.standing === 'open')
      .concat(items)
      .slice(0, 1);
    await this.#tell(route, items.length > MOST_SEPARATE_MESSAGES ? items : first);
    return 0;
  }

  async #tell(route: string, items: News[]): Promise<void> {
    const { settings, log } = this.#options;
    const outcome = await this.#inLane(route, () => this.#post(destinationOf(settings, route), items));
    if (!outcome) return;
    const changes = [...groupBy(items, ({ cause }) => cause)].map(([before, ofCause]) => {
      const cause = ofCause.reduce((each, news) => afterTelling(each, news, outcome.begun), before);
      return {
        ...withEdit(cause, this.#presentation(cause), ofCause.at(-1)),
        models: ofCause.flatMap(({ models }) => models),
      };
    });
    await this.#ledger.record(changes);
    const alerts = items.slice(0, 20).map(({ cause }) => splitCauseId(cause.id).alert);
    log.info({ alerts, count: items.length }, 'Sent a Slack message.');
  }

  /** Several are a digest. Returns the thread that a single one began. */
  async #post(destination: Destination, items: News[]): Promise<{ begun?: Thread }> {
    const { client, settings } = this.#options;
    const [news, ...others] = items;
    if (!news || others.length > 0) {
      await client.post(destination, digestMessage(items));
      return {};
    }
    const isFirst = news.others === 0 && news.sample.told === 'clear';
    const thread = isFirst ? undefined : news.cause.thread;
    const emails =
      isFirst && settings.mentionOwners ? (news.sample.context?.owners ?? []).flatMap(({ email }) => email ?? []) : [];
    const presentation = { ...this.#presentation(news.cause), mentions: await client.userIdsOf(emails) };
    const begun = await client.post(
      destination,
      causeMessage(news, thread ? { ...presentation, buttons: undefined } : presentation),
      thread,
    );
    return { begun };
  }

  async #editNext(): Promise<number> {
    const edit = await this.#ledger.nextEdit();
    if (!edit) return Infinity;
    if (this.#pace.freeAt(EDITS) > Date.now()) return this.#pace.freeAt(EDITS);
    if (await this.#inLane(EDITS, () => this.#options.client.edit(edit.thread, edit.message).then(() => true)))
      await edit.done();
    return 0;
  }

  /** Undefined if the call failed. One channel that refuses holds up no other. */
  async #inLane<T>(lane: string, call: () => Promise<T>): Promise<T | undefined> {
    const { state } = this.#options;
    const outcome = await call().then(
      (result) => ({ result, error: undefined }),
      (error: unknown) => ({ result: undefined, error }),
    );
    if (outcome.error) this.#failures.report('Cannot alert, and will try again', outcome.error);
    await (outcome.error ? this.#pace.failed(lane, outcome.error) : this.#pace.succeeded(lane));
    await noteProblem(state, `${this.name} ${lane}`, outcome.error ? reasonOf(outcome.error) : undefined);
    return outcome.result;
  }

  #presentation({ id }: Cause): Presentation {
    const { settings, uiUrl } = this.#options;
    const hasButtons = settings.buttons && 'channel' in destinationOf(settings, splitCauseId(id).route);
    return { uiUrl, buttons: hasButtons ? settings.buttons : undefined };
  }
}

/** When its news is released, or a snooze that its first message shows runs out. */
function nextLookAt({ marks }: Cause, items: readonly News[], now: number): number {
  const snoozedUntil = Date.parse(marks.snoozedUntil ?? '');
  return Math.min(...items.map((news) => news.releaseAt), snoozedUntil > now ? snoozedUntil : Infinity);
}
