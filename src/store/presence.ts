import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { DAY } from '../core/support/duration.ts';
import type { Problem, Vitals } from '../util/vitals.ts';
import { toPairs } from './encoding.ts';
import { type Loss, beginRebuild } from './rebuild.ts';
import { type State, StateLost } from './state.ts';

const GONE_AFTER_MS = 15_000;

export interface RunningProcess {
  id: string;
  roles: readonly string[];
  seenAt: number;
  problems: Problem[];
}

/** This process's entry in Redis. It outlives a lost state, and remembers just enough to tell what that took. */
export class Presence {
  readonly #id = `${hostname()}-${process.pid}-${randomBytes(3).toString('hex')}`;
  readonly #roles: readonly string[];
  readonly #vitals: Vitals;
  #epoch?: string;
  #beats = 0;
  #toldAt = 0;
  #seenAt = 0;

  constructor(roles: readonly string[], vitals: Vitals) {
    this.#roles = roles;
    this.#vitals = vitals;
  }

  /** When Redis last answered a heartbeat. */
  get seenAt(): number {
    return this.#seenAt;
  }

  /** Returns what became of the state that this process had before, if this is another. */
  async enter(state: State): Promise<Loss | undefined> {
    const isAnother = this.#epoch !== undefined && this.#epoch !== state.epoch;
    const rebuild = isAnother
      ? await beginRebuild(state, { isWitness: true, since: this.#seenAt, toldAt: this.#toldAt })
      : undefined;
    if (this.#epoch !== state.epoch) this.#beats = 0;
    this.#epoch = state.epoch;
    await this.beat(state);
    return rebuild?.loss;
  }

  /** Throws `StateLost` if Redis has forgotten an earlier beat. */
  async beat(state: State): Promise<void> {
    const description: RunningProcess = {
      id: this.#id,
      roles: this.#roles,
      seenAt: Date.now(),
      problems: this.#vitals.problems,
    };
    const reply = await state.script('beat', {
      id: this.#id,
      beats: this.#beats,
      keptForMs: `${30 * DAY}`,
      description: JSON.stringify(description),
    });
    if (reply === 'rewound') {
      await beginRebuild(state, { isRewound: true, isWitness: true, toldAt: this.#toldAt });
      throw new StateLost();
    }
    const [beats, ...told] = reply as [number, ...(string | null)[]];
    this.#beats = Math.max(this.#beats, beats);
    this.#toldAt = Math.max(this.#toldAt, ...told.map(Number));
    this.#seenAt = description.seenAt;
  }

  async leave(state: State): Promise<void> {
    await state.run([
      ['HDEL', state.key('processes'), this.#id],
      ['DEL', state.key('beats', this.#id)],
    ]);
  }
}

export async function forgetDeadProcesses(state: State): Promise<void> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key('processes')]]);
  const dead = processesIn(fields).filter((process) => !isRunning(process));
  await state.run(dead.map(({ id }) => ['HDEL', state.key('processes'), id]));
}

export function processesIn(fields: readonly string[]): RunningProcess[] {
  return toPairs(fields).map(([, json]) => JSON.parse(json) as RunningProcess);
}

export function isRunning({ seenAt }: RunningProcess): boolean {
  return seenAt > Date.now() - GONE_AFTER_MS;
}
