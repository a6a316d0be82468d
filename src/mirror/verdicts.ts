import { claimsByTarget } from '../gate/claims.ts';
import type { Evaluation } from '../gate/evaluate.ts';
import { type ModelReport, VERDICTS, type Verdict } from '../gate/report.ts';
import type { WritePlan } from '../gate/write-plan.ts';
import { chunks, sortedUnique } from '../support/collections.ts';
import type { ChangeOrigin } from './changes.ts';
import type { Diff } from './diff-stream.ts';
import { type State, toLuaJson } from './state.ts';

export interface StoredVerdict {
  model: string;
  report?: ModelReport;
  revision: string;
  policyHash?: string;
  /** When it was due to be gated again by time alone. */
  timerAt?: number;
  /** It has at some time had a verdict other than `unknown`. */
  wasConclusive: boolean;
  plan?: WritePlan;
  waiversVersion: string;
  /** The last change of verdict: its entry in the stream, its time, and the policy then. */
  lastChange?: { diffId: string; time: string; policyHash: string };
  changes: ChangeOrigin[];
}

const FIELDS = [
  'report',
  'plan',
  'revision',
  'policyHash',
  'waiversVersion',
  'timerAt',
  'wasConclusive',
  'diffId',
  'changedAt',
  'changedUnder',
] as const;

export async function readVerdicts(state: State, models: readonly string[]): Promise<StoredVerdict[]> {
  const replies = await state.run(
    models.flatMap((model) => [
      ['HMGET', state.key('verdict', model), ...FIELDS],
      ['LRANGE', state.key('causes', model), 0, -1],
    ]),
  );
  return models.map((model, i) => {
    const [values, changes] = replies.slice(2 * i, 2 * i + 2) as [(string | null)[], string[]];
    const field = (name: (typeof FIELDS)[number]): string | undefined => values[FIELDS.indexOf(name)] || undefined;
    const diffId = field('diffId');
    return {
      model,
      report: parsed<ModelReport>(field('report')),
      plan: parsed<WritePlan>(field('plan')),
      revision: field('revision') ?? '0',
      policyHash: field('policyHash'),
      waiversVersion: field('waiversVersion') ?? '0',
      timerAt: field('timerAt') ? Number(field('timerAt')) : undefined,
      wasConclusive: Boolean(field('wasConclusive')),
      lastChange:
        diffId === undefined
          ? undefined
          : {
              diffId,
              time: new Date(Number(field('changedAt'))).toISOString(),
              policyHash: field('changedUnder') ?? '',
            },
      changes: [...new Set(changes)].map((change) => JSON.parse(change) as ChangeOrigin),
    };
  });
}

function parsed<T>(json: string | undefined): T | undefined {
  return json === undefined ? undefined : (JSON.parse(json) as T);
}

export async function allModels(state: State): Promise<string[]> {
  const [models] = await state.run<[string[]]>([['SMEMBERS', state.key('models')]]);
  return models;
}

export async function countVerdicts(state: State): Promise<Record<Verdict, number>> {
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
  for (const models of chunks(await allModels(state), 1000)) {
    const verdicts = await state.run<(Verdict | null)[]>(
      models.map((model) => ['HGET', state.key('verdict', model), 'verdict']),
    );
    for (const verdict of verdicts) if (verdict) counts[verdict]++;
  }
  return counts;
}

export interface Commit {
  previous: StoredVerdict;
  evaluation: Evaluation;
  diff?: Diff;
  stamps: ReadonlyMap<string, string>;
  counter: string;
  policyHash: string;
  waiversVersion: string;
  evaluatedAt: number;
  nextAt: number;
  force: boolean;
}

export type CommitOutcome = 'committed' | 'conflict' | 'superseded' | 'policy-changed';

export async function commitVerdict(state: State, commit: Commit): Promise<CommitOutcome> {
  const { report, plan, reads, awaitsWrites, newlyWithUpstreams } = commit.evaluation;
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
    verdict: report?.verdict,
    plan: JSON.stringify(plan),
    claims: Object.fromEntries(
      [...claimsByTarget(plan, state.name)].map(([target, claims]) => [
        Buffer.from(target).toString(),
        JSON.stringify(claims),
      ]),
    ),
    isWritable: (plan ?? commit.previous.plan)?.isModelWritable,
    waiversVersion: commit.waiversVersion,
    diff: JSON.stringify(commit.diff),
    isConclusive: report !== undefined && report.verdict !== 'unknown',
    newlyWithUpstreams,
    nextAt: Number.isFinite(commit.nextAt) ? `${commit.nextAt}` : undefined,
  });
  return outcome as CommitOutcome;
}
