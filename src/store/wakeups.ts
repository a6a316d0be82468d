import type { Redis } from 'ioredis';
import { Alarm } from '../util/loop.ts';
import type { State } from './state.ts';

type Topic = 'gate' | 'mlflow' | 'refetch' | 'sinks';

/** Scripts announce new work, so that loops need not poll fast. A missed announcement costs at most one slow poll. */
export class Wakeups {
  readonly #subscriber: Redis;

  private constructor(subscriber: Redis) {
    this.#subscriber = subscriber;
  }

  static async open(state: State): Promise<Wakeups> {
    // The main connection reports an outage.
    const subscriber = state.redis.duplicate().on('error', () => {});
    subscriber.setMaxListeners(0);
    await subscriber.subscribe(state.key('wake'));
    return new Wakeups(subscriber);
  }

  /** Until the signal. */
  alarm(topic: Topic, signal: AbortSignal): Alarm {
    const alarm = new Alarm();
    const listen = (_: string, announced: string): unknown => announced === topic && alarm.notify();
    this.#subscriber.on('message', listen);
    signal.addEventListener('abort', () => this.#subscriber.off('message', listen), { once: true });
    return alarm;
  }

  close(): void {
    this.#subscriber.disconnect();
  }
}
