import { RateLimiterMemory, RateLimiterRes } from 'rate-limiter-flexible';
import { HttpError } from './http-error.ts';

/** Gives a function that counts a client's request, and rejects once that client has had its share of the minute. */
export function rateLimit(perMinute: number): (client: string) => Promise<void> {
  const limiter = new RateLimiterMemory({ points: perMinute, duration: 60 });
  return async (client) => {
    await limiter.consume(client).catch((refusal: unknown) => {
      if (!(refusal instanceof RateLimiterRes)) throw refusal;
      const seconds = Math.ceil(refusal.msBeforeNext / 1000);
      throw new HttpError(
        429,
        `The API takes ${perMinute} requests a minute from one caller; wait ${seconds} s, or raise server.requestsPerMinute.`,
        { 'Retry-After': `${seconds}` },
      );
    });
  };
}
