import { randomUUID } from 'node:crypto';
import { compareText } from '../../core/support/collections.ts';
import { toPairs } from '../encoding.ts';
import { settlingGrantEvent } from '../grant-events.ts';
import type { Command, State } from '../state.ts';
import type { SlackMessage, Thread } from './message.ts';

/** A route, and on it the thread of a cause, where it has one. */
export interface Place {
  route: string;
  thread?: Thread;
}

export interface Notice extends Place {
  message: SlackMessage;
}

/** The messages about waivers and overrides that Slack is owed, and what is remembered to place later ones. */
export class Outbox {
  readonly #state: State;
  #sequence = 0;

  constructor(state: State) {
    this.#state = state;
  }

  /** Oldest first. */
  async notices(): Promise<[id: string, Notice][]> {
    const [fields] = await this.#state.run<[string[]]>([['HGETALL', this.#key('outbox')]]);
    return toPairs(fields)
      .sort(([a], [b]) => compareText(a, b))
      .map(([id, json]) => [id, JSON.parse(json) as Notice]);
  }

  /** Without a notice, it is done with. */
  async replace(id: string, notice?: Notice): Promise<void> {
    const key = this.#key('outbox');
    await this.#state.run([notice ? ['HSET', key, id, JSON.stringify(notice)] : ['HDEL', key, id]]);
  }

  /** Where each grant was announced. The ledger forgets a thread once its cause is waived. */
  async placesOf(grantId: string): Promise<Place[]> {
    const [json] = await this.#state.run<[string | null]>([['HGET', this.#key('places'), grantId]]);
    return JSON.parse(json ?? '[]') as Place[];
  }

  /** Takes the oldest event off its queue in the same step, so that it is told once. */
  async addForEvent(notices: readonly Notice[], places: ReadonlyMap<string, Place[]>): Promise<void> {
    await this.#state.run([
      ...this.#adding(notices),
      ...[...places].map(([id, own]) => ['HSET', this.#key('places'), id, JSON.stringify(own)]),
      settlingGrantEvent(this.#state),
    ]);
  }

  async remindedOf(): Promise<Set<string>> {
    const key = this.#key('reminded');
    const [, keys] = await this.#state.run<[number, string[]]>([
      ['ZREMRANGEBYSCORE', key, '-inf', Date.now()],
      ['ZRANGE', key, 0, -1],
    ]);
    return new Set(keys);
  }

  /** `reminded` gives until when each key is to be remembered. */
  async addReminders(notices: readonly Notice[], reminded: ReadonlyMap<string, number>): Promise<void> {
    await this.#state.run([
      ...this.#adding(notices),
      ...[...reminded].map(([key, until]) => ['ZADD', this.#key('reminded'), until, key]),
    ]);
  }

  #adding(notices: readonly Notice[]): Command[] {
    return notices.map((notice) => {
      const id = `${Date.now()} ${`${this.#sequence++}`.padStart(9, '0')} ${randomUUID()}`;
      return ['HSET', this.#key('outbox'), id, JSON.stringify(notice)];
    });
  }

  #key(name: string): string {
    return this.#state.key('slack', name);
  }
}
