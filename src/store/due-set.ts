import { chunks } from '../core/support/collections.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

interface Leased {
  members: string[];
  leasedUntil: number;
  /** When the set next needs attention. */
  nextAt: number;
}

/** What needs attention, and when. Changes, timers and retries all come down to a time in here. */
export class DueSet {
  readonly #state: State;
  readonly #key: string;

  constructor(
    state: State,
    name: 'due' | 'refetch:later' | 'writes:due' | 'slack:due' | 'slack:reminders' | 'slack:unsaved',
  ) {
    this.#state = state;
    this.#key = state.key(name);
  }

  /** Never puts off what is already due sooner. */
  async mark(members: readonly string[], at: number): Promise<void> {
    for (const some of chunks(members, 1000)) {
      await this.#state.run([['ZADD', this.#key, 'LT', ...some.flatMap((member) => [at, member])]]);
    }
  }

  async count(until: number): Promise<number> {
    const [count] = await this.#state.run<[number]>([['ZCOUNT', this.#key, '-inf', until]]);
    return count;
  }

  /** When each member is due, soonest first. */
  async times(): Promise<Map<string, number>> {
    const [flat] = await this.#state.run<[string[]]>([['ZRANGE', this.#key, 0, -1, 'WITHSCORES']]);
    return new Map(toPairs(flat).map(([member, time]) => [member, Number(time)]));
  }

  async hasAnyAfter(time: number): Promise<boolean> {
    const [count] = await this.#state.run<[number]>([['ZCOUNT', this.#key, `(${time}`, '+inf']]);
    return count > 0;
  }

  /** Takes only what has been due for `waitedMs`. With `window`, it takes the longest due and, of so many, those nearest to it in name. */
  async claim(
    most: number,
    leaseMs: number,
    { waitedMs = 0, window }: { waitedMs?: number; window?: number } = {},
  ): Promise<Leased> {
    const now = Date.now();
    const leasedUntil = now + leaseMs;
    const input = { key: this.#key, now: `${now - waitedMs}`, leasedUntil: `${leasedUntil}`, most: `${most}`, window };
    const [members, nextAt] = (await this.#state.script('claim-due', input)) as [string[], string];
    return { members, leasedUntil, nextAt: nextAt === '' ? Infinity : Number(nextAt) };
  }

  /** `nextAt` gives, in the order of the claim's members, when each should come due again. */
  async settle({ members, leasedUntil }: Leased, nextAt: readonly number[] = []): Promise<void> {
    if (members.length === 0) return;
    await this.#state.script('settle-due', {
      key: this.#key,
      leasedUntil: `${leasedUntil}`,
      members: members.map((member, i) => ({
        member,
        nextAt: Number.isFinite(nextAt[i]) ? `${nextAt[i]}` : undefined,
      })),
    });
  }
}
