import type { Redis } from 'ioredis';
import { Alarm } from '../support/loop.ts';
import type { State } from './state.ts';

type Topic = 'gate' | 'refetch' | 'sinks';

/** Scripts announce new work, so that loops need not poll fast. A missed announcement costs at most one slow poll. */
export class Wakeups {
  readonly #subscriber: Redis;

  private constructor(subscriber: Redis) {
    this.#subscriber = subscriber;
  }

  static async open(state: State): Promise<Wakeups> {
    // The main connection reports an outage.
    const subscriber = state.redis.duplicate().on('error', () => {});
    await subscriber.subscribe(state.key('wake'));
    return new Wakeups(subscriber);
  }

  alarm(topic: Topic): Alarm {
    const alarm = new Alarm();
    this.#subscriber.on('message', (_: string, announced: string) => announced === topic && alarm.ring());
    return alarm;
  }

  close(): void {
    this.#subscriber.disconnect();
  }
}
