import { HttpError } from './http-error.ts';

const MINUTE = 60_000;

/** Counts each client's requests, and forgets them all once a minute. It keeps no timer. */
export class RateLimit {
  readonly #perMinute: number;
  readonly #counts = new Map<string, number>();
  #endsAt = 0;

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  /** Throws once the client has had its share. */
  count(client: string, now = Date.now()): void {
    if (now >= this.#endsAt) {
      this.#counts.clear();
      this.#endsAt = now + MINUTE;
    }
    const count = (this.#counts.get(client) ?? 0) + 1;
    this.#counts.set(client, count);
    if (count <= this.#perMinute) return;
    const seconds = Math.ceil((this.#endsAt - now) / 1000);
    throw new HttpError(
      429,
      `The API takes ${this.#perMinute} requests a minute from one address; wait ${seconds} s, or raise server.requestsPerMinute.`,
      { 'Retry-After': `${seconds}` },
    );
  }
}
