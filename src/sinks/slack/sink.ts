import type { Logger } from 'pino';
import { DueSet } from '../../mirror/due-set.ts';
import { LogPosition } from '../../mirror/log-position.ts';
import type { State } from '../../mirror/state.ts';
import { allModels, readVerdicts } from '../../mirror/verdicts.ts';
import { FailureLog, backoff } from '../../support/loop.ts';
import type { Waits } from '../hold.ts';
import type { Sink } from '../sink.ts';
import { type SlackClient, SlackError, type SlackMessage, type Thread } from './client.ts';
import { concernsAfter } from './concerns.ts';
import { Ledger } from './ledger.ts';
import { causeMessage, digestMessage } from './messages.ts';
import { type News, newsOf } from './news.ts';

const BATCH_SIZE = 200;
/** Longer than a round can take: two posts that both time out. */
const LOCK_MS = 30_000;
/** Slack takes about one message a second in a channel. */
const SPACING_MS = 1000;
const MOST_SEPARATE_MESSAGES = 5;
const LONGEST_BACKOFF_MS = 60_000;
/** The first load is told as one, unless some model keeps it from ending. */
const LONGEST_FIRST_LOAD_MS = 600_000;
const TOO_LARGE = /^(invalid_blocks|msg_too_long|msg_blocks_too_long)/;

export interface SlackSinkOptions {
  state: State;
  client: SlackClient;
  waits: Waits;
  uiUrl?: string;
  log: Logger;
}

/** Tells Slack of each root cause once, and once more when it ends. */
export class SlackSink implements Sink {
  readonly name = 'slack';
  readonly #options: SlackSinkOptions;
  readonly #models: DueSet;
  readonly #ledger: Ledger;
  readonly #failureLog: FailureLog;
  #failures = 0;
  #quietUntil = 0;
  #firstLoadEndedAt?: number;

  constructor(options: SlackSinkOptions) {
    this.#options = options;
    this.#models = new DueSet(options.state, 'slack:due');
    this.#ledger = new Ledger(options.state);
    this.#failureLog = new FailureLog(options.log);
  }

  async start(): Promise<void> {
    await this.#models.mark(await allModels(this.#options.state), Date.now());
    // Logged, not fatal: Slack must not stop the gate, and the alerts keep until it is put right.
    await this.#options.client
      .verify()
      .catch((error: unknown) => this.#failureLog.report('Alerts cannot be sent', error));
  }

  async deliver(): Promise<number> {
    const round = async (): Promise<number> => {
      // Asked first, so that the load's last verdicts are among those noted below.
      const isLoading = this.#firstLoadEndedAt === undefined && (await this.#isFirstLoadRunning());
      if (await this.#takeNoteOfVerdicts()) return 0;
      if (isLoading) return Infinity;
      this.#firstLoadEndedAt ??= Date.now();
      return Date.now() < this.#quietUntil ? this.#quietUntil : this.#sendNext();
    };
    return (await this.#options.state.withLock('slack', LOCK_MS, round)) ?? Infinity;
  }

  /** Returns whether there may be more to take note of. */
  async #takeNoteOfVerdicts(): Promise<boolean> {
    const claim = await this.#models.claim(BATCH_SIZE, LOCK_MS);
    if (claim.members.length === 0) return false;
    const now = Date.now();
    const verdicts = await readVerdicts(this.#options.state, claim.members);
    await Promise.all(
      verdicts.map(async (verdict) => {
        const before = await this.#ledger.concernsOf(verdict.model);
        await this.#ledger.replaceConcerns(verdict.model, before, concernsAfter(before, verdict, now));
      }),
    );
    await this.#models.settle(claim);
    return claim.members.length === BATCH_SIZE;
  }

  async #isFirstLoadRunning(): Promise<boolean> {
    const position = new LogPosition(this.#options.state);
    const [{ phase, readyAt }, { unchecked }] = await Promise.all([position.read(), position.modelCounts()]);
    return phase !== 'ready' || (unchecked > 0 && Date.now() < readyAt + LONGEST_FIRST_LOAD_MS);
  }

  async #sendNext(): Promise<number> {
    const { waits, uiUrl, log } = this.#options;
    const now = Date.now();
    const { causes, nextAt } = await this.#ledger.dueCauses(now);
    if (causes.length === 0) return nextAt;

    const untold = causes.map((cause) => ({ id: cause.id, items: newsOf(cause, waits) }));
    const releaseOf = (items: News[]): number => Math.min(...items.map((news) => news.releaseAt));
    await this.#ledger.postpone(untold.map(({ id, items }) => ({ id, until: releaseOf(items) })));
    const released = untold.flatMap(({ items }) => items).filter((news) => news.releaseAt <= now);
    const first = released.find((news) => news.standing === 'open') ?? released[0];
    if (!first) return 0;

    // The causes of one burst come up moments apart, and would each get a message.
    const longestWaiting = released.reduce((earliest, news) => Math.min(earliest, news.releaseAt), now);
    const gatherUntil = Math.max(longestWaiting, this.#firstLoadEndedAt ?? 0) + waits.worse;
    const coming = await this.#ledger.countDue(now, gatherUntil);
    if (coming > 0 && released.length + coming > MOST_SEPARATE_MESSAGES) return now + 100;

    const isDigest = released.length > MOST_SEPARATE_MESSAGES;
    const told = isDigest ? released : [first];
    let thread: Thread | undefined;
    try {
      thread = isDigest
        ? await this.#post(digestMessage(released))
        : await this.#post(
            causeMessage(first, uiUrl),
            first.others > 0 || first.sample.told !== 'clear' ? first.cause.thread : undefined,
          );
    } catch (error) {
      this.#failureLog.report('Cannot alert, and will try again', error);
      const delay = Math.max(
        backoff(++this.#failures, LONGEST_BACKOFF_MS),
        error instanceof SlackError ? error.retryAfterMs : 0,
      );
      return (this.#quietUntil = Date.now() + delay);
    }
    await this.#ledger.recordTold(told, isDigest ? undefined : thread);
    log.info({ alerts: told.slice(0, 20).map((news) => news.cause.id), count: told.length }, 'Sent a Slack message.');
    this.#failures = 0;
    return (this.#quietUntil = Date.now() + SPACING_MS);
  }

  async #post(message: SlackMessage, thread?: Thread): Promise<Thread | undefined> {
    const { client } = this.#options;
    try {
      return await client.post(message, thread);
    } catch (error) {
      if (!(error instanceof SlackError)) throw error;
      if (TOO_LARGE.test(error.code)) return client.post({ text: message.text }, thread);
      // Someone deleted the message that began the thread.
      if (thread && /thread|message_not_found/.test(error.code)) return client.post(message);
      throw error;
    }
  }
}
