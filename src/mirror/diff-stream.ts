import type { VerdictChange } from '../gate/diff.ts';
import type { ChangeOrigin } from './changes.ts';
import { type State, toPairs } from './state.ts';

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
  const [ids] = await state.run<[string[]]>([['LRANGE', state.key('history', model), most && -most, -1]]);
  return diffsById(state, ids);
}
