import { z } from 'zod';
import { DAY } from '../../core/support/duration.ts';
import { SetupError } from '../../core/support/errors.ts';
import { GmsError, GmsHttp, type GmsSettings } from '../../datahub/gms/http.ts';
import { type FeedCursor, decodeCursor, encodeCursor } from './cursor.ts';

/** The feed knows the topics by these names, even where they have been renamed. */
export const FEED_TOPICS = ['MetadataChangeLog_Versioned_v1', 'MetadataChangeLog_Timeseries_v1'];

/** Further back than any retention, and short of where GMS's arithmetic overflows. */
const ALL_DAYS = 10_000;
/** GMS also spends this time waiting for a free consumer. */
const USUAL_WAIT_S = 5;
const USE_KAFKA = 'or set REGATE_SOURCE=kafka';

export interface FeedPage {
  /** Each is a MetadataChangeLog record in Avro's JSON encoding. */
  events: string[];
  next: FeedCursor;
}

const reply = z.object({
  offsetId: z.string().transform(decodeCursor),
  events: z.array(z.object({ value: z.string() })).nullish(),
});

/** One topic of DataHub's HTTP event feed. */
export class FeedClient {
  readonly topic: string;
  readonly #http: GmsHttp;

  constructor(settings: GmsSettings, topic: string, signal: AbortSignal) {
    this.topic = topic;
    this.#http = new GmsHttp(settings, signal);
  }

  /** Asked for no events, GMS answers at once with where it would have begun. */
  async ends(): Promise<FeedCursor> {
    return (await this.#poll({ limit: 0 })).next;
  }

  /** GMS counts in whole days, and starts a partition with nothing so recent from its beginning. */
  async startsBefore(time: number): Promise<FeedCursor> {
    const lookbackWindowDays = Math.min(Math.max(Math.ceil((Date.now() - time) / DAY), 1), ALL_DAYS);
    return (await this.#poll({ limit: 0, lookbackWindowDays })).next;
  }

  /** GMS answers once it has `limit` events, or when the time is up. So a short page proves nothing. */
  read(cursor: FeedCursor, limit: number, pollTimeoutSeconds = USUAL_WAIT_S): Promise<FeedPage> {
    return this.#poll({ offsetId: encodeCursor(cursor), limit, pollTimeoutSeconds });
  }

  async #poll(parameters: Record<string, string | number>): Promise<FeedPage> {
    const all = Object.entries({ topic: this.topic, pollTimeoutSeconds: USUAL_WAIT_S, ...parameters });
    const query = new URLSearchParams(all.map(([name, value]): [string, string] => [name, `${value}`]));
    const answer = await this.#http
      .read(`/openapi/v1/events/poll?${query.toString()}`, undefined, (error) => !isFeedFailure(error))
      .catch((error: unknown) => {
        throw error instanceof GmsError ? this.#explained(error) : error;
      });
    const { data } = reply.safeParse(answer);
    if (!data?.offsetId)
      throw new SetupError(
        `The event feed of ${this.#http.address} answers in a form that regate does not know; set REGATE_SOURCE=kafka.`,
      );
    return { events: (data.events ?? []).map(({ value }) => value), next: data.offsetId };
  }

  #explained(error: GmsError): Error {
    const subject = `DataHub at ${this.#http.address}`;
    if (error.status === 404)
      return new SetupError(
        `${subject} has no event feed, which needs v1.3 or later with EVENTS_API_ENABLED on; see to that, ${USE_KAFKA}.`,
      );
    // v1.1 and v1.2 have the route, and refuse these topics to everyone.
    if (error.status === 403)
      return new SetupError(
        `${subject} refuses its event feed, which needs v1.3 or later and the privilege GET_METADATA_CHANGE_LOG_EVENTS; give that to the token's user, ${USE_KAFKA}.`,
      );
    if (error.said.includes('Unsupported events topic'))
      return new SetupError(
        `${subject} does not offer ${this.topic} in its event feed; enable it there, ${USE_KAFKA}.`,
      );
    return error;
  }
}

/** The feed itself failed, and not something on the way to it. */
export function isFeedFailure(error: unknown): error is GmsError {
  return error instanceof GmsError && error.status === 500 && error.said.startsWith('An unexpected error occurred');
}
