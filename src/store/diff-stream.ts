import type { VerdictChange } from '../core/gate/diff.ts';
import type { ChangeOrigin } from './changes.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

/** Shorter than the silence after which a connection to Redis is replaced. */
const BLOCK_MS = 10_000;

/** A line of the watcher's standard output, and an entry of its Redis stream. */
export interface Diff extends VerdictChange {
  schemaVersion: 1;
  time: string;
  cause: {
    kind: 'first-check' | 'rebuild' | 'change' | 'policy' | 'time' | 'waiver' | 'resync';
    /** The latest changes to what the model reads since it was last gated, oldest first. */
    changes: ChangeOrigin[];
  };
}

export interface DiffEntry {
  diff: Diff & { id: string };
  /** The policy lets the change be written to DataHub. */
  isWritable: boolean;
}

type RawEntry = [id: string, fields: string[]];

function parse([id, flat]: RawEntry): DiffEntry {
  const fields = new Map(toPairs(flat));
  return {
    diff: { id, ...(JSON.parse(fields.get('diff') ?? '') as Diff) },
    isWritable: fields.get('writable') === '1',
  };
}

/** The entries after this one, or from the start. `hasGap` if the stream has been trimmed past it. */
export async function diffsAfter(
  state: State,
  id: string | undefined,
  most: number,
): Promise<{ entries: DiffEntry[]; hasGap: boolean }> {
  const [raw] = await state.run<[RawEntry[]]>([['XRANGE', state.key('diffs'), id ?? '-', '+', 'COUNT', most + 1]]);
  return { entries: raw.filter(([own]) => own !== id).map(parse), hasGap: id !== undefined && raw[0]?.[0] !== id };
}

/** Newest first, and without the two ends. An end that is not given is the stream's own. */
export async function diffsBetween(
  state: State,
  older: string | undefined,
  newer: string | undefined,
  most: number,
): Promise<DiffEntry[]> {
  const [raw] = await state.run<[RawEntry[]]>([
    ['XREVRANGE', state.key('diffs'), newer ? `(${newer}` : '+', older ? `(${older}` : '-', 'COUNT', most],
  ]);
  return raw.map(parse);
}

/** Those that the stream still has. */
export async function diffsById(state: State, ids: readonly string[]): Promise<DiffEntry[]> {
  const replies = await state.run<RawEntry[][]>(ids.map((id) => ['XRANGE', state.key('diffs'), id, id]));
  return replies.flat().map(parse);
}

/** Oldest first. With `most`, only the latest so many. */
export async function historyOf(state: State, model: string, most = 0): Promise<DiffEntry[]> {
  return diffsById(state, await historyIdsOf(state, model, most));
}

/** The position before every diff. */
export const START = '0';

export async function lastDiffId(state: State): Promise<string> {
  const [[last]] = await state.run<[[id: string][]]>([['XREVRANGE', state.key('diffs'), '+', '-', 'COUNT', 1]]);
  return last?.[0] ?? START;
}

/** The ids of a model's diffs, oldest first. With `most`, only the latest so many. */
export async function historyIdsOf(state: State, model: string, most = 0): Promise<string[]> {
  const [ids] = await state.run<[string[]]>([['LRANGE', state.key('history', model), most && -most, -1]]);
  return ids;
}

/** Waits for new diffs, on a connection of its own. It does not read them, since only the state notices a wipe. */
export class DiffWaiter {
  readonly #connection: State['redis'];
  readonly #key: string;

  constructor(state: State) {
    // The main connection reports an outage.
    this.#connection = state.redis.duplicate().on('error', () => {});
    this.#key = state.key('diffs');
  }

  /** Returns once there is a diff after this one, or after some seconds. */
  async wait(after: string): Promise<void> {
    await this.#connection.xread('COUNT', 1, 'BLOCK', BLOCK_MS, 'STREAMS', this.#key, after);
  }

  close(): void {
    this.#connection.disconnect();
  }
}
