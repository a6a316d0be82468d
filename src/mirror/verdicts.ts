import type { VerdictChange } from '../gate/diff.ts';
import type { Evaluation } from '../gate/evaluate.ts';
import type { ModelReport } from '../gate/report.ts';
import { sortedUnique } from '../support/collections.ts';
import type { ChangeOrigin } from './changes.ts';
import { type State, toLuaJson } from './state.ts';

/** A line of the watcher's standard output, and an entry of its Redis stream. */
export interface Diff extends VerdictChange {
  schemaVersion: 1;
  time: string;
  cause: {
    kind: 'first-check' | 'change' | 'policy' | 'time' | 'resync';
    /** The latest changes to what the model reads since it was last gated, oldest first. */
    changes: ChangeOrigin[];
  };
}

export interface StoredVerdict {
  model: string;
  report?: ModelReport;
  revision: string;
  policyHash?: string;
  /** When it was due to be gated again by time alone. */
  timerAt?: number;
  /** It has at some time had a verdict other than `unknown`. */
  wasConclusive: boolean;
  /** Our tags on the model, as the log last showed them. */
  ownTags: string[];
  changes: ChangeOrigin[];
}

export async function readVerdicts(state: State, models: readonly string[]): Promise<StoredVerdict[]> {
  const replies = await state.run(
    models.flatMap((model) => [
      ['HMGET', state.key('verdict', model), 'report', 'revision', 'policyHash', 'timerAt', 'wasConclusive'],
      ['HGET', state.key('entity', model), 'f:ownTags'],
      ['LRANGE', state.key('causes', model), 0, -1],
    ]),
  );
  return models.map((model, i) => {
    const [fields, ownTags, changes] = replies.slice(3 * i, 3 * i + 3) as [(string | null)[], string | null, string[]];
    const [report, revision, policyHash, timerAt, wasConclusive] = fields;
    return {
      model,
      report: report ? (JSON.parse(report) as ModelReport) : undefined,
      revision: revision ?? '0',
      policyHash: policyHash ?? undefined,
      timerAt: timerAt ? Number(timerAt) : undefined,
      wasConclusive: Boolean(wasConclusive),
      ownTags: JSON.parse(ownTags ?? '[]') as string[],
      changes: [...new Set(changes)].map((change) => JSON.parse(change) as ChangeOrigin),
    };
  });
}

export async function allModels(state: State): Promise<string[]> {
  const [models] = await state.run<[string[]]>([['SMEMBERS', state.key('models')]]);
  return models;
}

export interface Commit {
  previous: StoredVerdict;
  evaluation: Evaluation;
  diff?: Diff;
  stamps: ReadonlyMap<string, string>;
  counter: string;
  policyHash: string;
  evaluatedAt: number;
  nextAt: number;
  force: boolean;
}

export type CommitOutcome = 'committed' | 'conflict' | 'superseded' | 'policy-changed';

export async function commitVerdict(state: State, commit: Commit): Promise<CommitOutcome> {
  const { report, reads, awaitsWrites, newlyWithUpstreams } = commit.evaluation;
  const outcome = await state.script('commit-verdict', {
    now: `${Date.now()}`,
    model: commit.previous.model,
    revision: commit.previous.revision,
    policyHash: commit.policyHash,
    evaluatedAt: `${commit.evaluatedAt}`,
    counter: commit.counter,
    stamps: [...commit.stamps],
    force: commit.force,
    reads: toLuaJson(sortedUnique(reads)),
    awaitsWrites: toLuaJson(sortedUnique(awaitsWrites)),
    report: JSON.stringify(report),
    diff: JSON.stringify(commit.diff),
    isConclusive: report !== undefined && report.verdict !== 'unknown',
    newlyWithUpstreams,
    nextAt: Number.isFinite(commit.nextAt) ? `${commit.nextAt}` : undefined,
  });
  return outcome as CommitOutcome;
}
