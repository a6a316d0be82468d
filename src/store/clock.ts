import type { Redis } from 'ioredis';

/** A clock that goes back by less than this only delays work by as much. `prelude.lua` has the same limit. */
const MAX_STEP_BACK_MS = 2000;

/** Redis's time minus this process's monotonic time. Undefined while no `RedisClock` is followed. */
let offset: number | undefined;

/** Redis's time as this process reckons it, which is never ahead unless Redis's clock has been put back. */
export function reckonedTime(): number | undefined {
  return offset === undefined ? undefined : Math.floor(performance.now() + offset);
}

/**
 * Makes `Date.now` give Redis's time, so that all processes agree on what is due and on what came first, whatever
 * their own clocks do. It is replaced for the whole process because kafkajs times its heartbeats by it, and BullMQ its jobs.
 */
export class RedisClock {
  readonly #redis: Redis;
  readonly #ownNow = Date.now;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** How far this machine's clock is ahead of Redis's. */
  get skewMs(): number {
    return this.#ownNow() - Date.now();
  }

  /** Takes Redis's time, whatever it is. Call it only while no work holds a time from before. */
  async follow(): Promise<void> {
    offset = (await this.#measure()).least;
    Date.now = () => reckonedTime() ?? this.#ownNow();
  }

  /** Corrects drift and follows a step forward. After a large step back, the next script fails with `ClockPutBack`. */
  async adjust(): Promise<void> {
    const { least, most } = await this.#measure();
    if (offset === undefined || offset > most + MAX_STEP_BACK_MS) return;
    if (offset < least || offset > most) offset = least;
  }

  release(): void {
    offset = undefined;
    Date.now = this.#ownNow;
  }

  /** Redis read its clock at some instant between the question and the answer, which bounds the offset. */
  async #measure(): Promise<{ least: number; most: number }> {
    const askedAt = performance.now();
    const [seconds, micros] = await this.#redis.time();
    const time = Number(seconds) * 1000 + Number(micros) / 1000;
    return { least: time - performance.now(), most: time - askedAt };
  }
}
