import { z } from 'zod';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { quoteOf } from '../../core/support/secrets.ts';
import { parseJson } from '../../core/support/text.ts';
import type { Firing } from '../../store/alertmanager.ts';

const TIMEOUT_MS = 10_000;
/** Alertmanager resolves an alert whose end has come, so an outage of the watcher must not last this long. */
const KEPT_FOR_MS = 7 * 86_400_000;

export interface AlertmanagerSettings {
  /** One for each replica. */
  urls: string[];
  authorization?: string;
  labels: Record<string, string>;
  resendEvery: number;
}

const texts = z.record(z.string(), z.string());
const listing = z.array(
  z.object({ labels: texts, annotations: texts, generatorURL: z.string().optional(), startsAt: z.string() }),
);

/** One replica's API. */
export class Alertmanager {
  readonly #url: string;
  readonly #authorization?: string;
  /** How far its clock is ahead, rounded down. */
  #skewMs = 0;

  constructor(url: string, authorization?: string) {
    this.#url = url.replace(/\/+$/, '');
    this.#authorization = authorization;
  }

  /** The alerts of one installation that have not ended, silenced ones too. */
  async list(installation: string): Promise<Firing[]> {
    const query = new URLSearchParams({ filter: `installation="${installation}"` });
    const { data } = listing.safeParse(parseJson(await this.#send(`?${query.toString()}`)));
    if (!data) throw new SetupError(`${this.#url} does not answer like Alertmanager; check alertmanager.url.`);
    return data;
  }

  async post(firing: readonly Firing[], ended: readonly Firing[]): Promise<void> {
    // An end that lies even a moment ahead on Alertmanager's clock loses to the later end that it already has.
    const past = Date.now() + this.#skewMs - 1000;
    const timed = (alert: Firing, endsAt: number): object => ({
      ...alert,
      members: undefined,
      outdatedAt: undefined,
      startsAt: new Date(Math.min(Date.parse(alert.startsAt), past)).toISOString(),
      endsAt: new Date(endsAt).toISOString(),
    });
    await this.#send('', [
      ...firing.map((alert) => timed(alert, past + KEPT_FOR_MS)),
      ...ended.map((alert) => timed(alert, past)),
    ]);
  }

  async #send(query: string, body?: object): Promise<string> {
    const response = await fetch(`${this.#url}/api/v2/alerts${query}`, {
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
      headers: {
        'Content-Type': 'application/json',
        ...(this.#authorization && { Authorization: this.#authorization }),
      },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      // A redirect would turn the post into a GET, which would look like success.
      redirect: 'manual',
    }).catch((error: unknown) => {
      throw new SetupError(`Cannot reach Alertmanager at ${this.#url} (${reasonOf(error)}).`);
    });
    this.#skewMs = Date.parse(response.headers.get('date') ?? '') - Date.now() || 0;
    const text = await response.text();
    if (response.ok) return text;
    const advice =
      response.status === 401 ? '; check alertmanager.token, or its username and password' : ` (${quoteOf(text, 200)})`;
    throw new SetupError(`Alertmanager at ${this.#url} answered ${response.status}${advice}.`);
  }
}
