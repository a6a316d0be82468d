import { claimsByTarget } from '../core/gate/claims.ts';
import type { Evaluation } from '../core/gate/evaluate.ts';
import { type ModelReport, VERDICTS, type Verdict } from '../core/gate/report.ts';
import type { WritePlan } from '../core/gate/write-plan.ts';
import { chunks, sortedUnique } from '../core/support/collections.ts';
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

type Fields = (string | null)[];

export async function readVerdicts(state: State, models: readonly string[]): Promise<StoredVerdict[]> {
  const replies = await state.run(
    models.flatMap((model) => [
      ['HMGET', state.key('verdict', model), ...FIELDS],
      ['LRANGE', state.key('causes', model), 0, -1],
    ]),
  );
  return models.map((model, i) => verdictIn(model, ...(replies.slice(2 * i, 2 * i + 2) as [Fields, string[]])));
}

/** All that gating a model starts from, as of one instant. */
export interface GateStart {
  previous: StoredVerdict;
  /** What the model read last time, and the edition that each of those has now. */
  reads: string[];
  editions: string[];
  /** The last stamp that was given out. */
  counter: string;
  caughtUpAt: number;
  policyHash?: string;
  waiversVersion: string;
  wasRebuilt: boolean;
}

export async function beginGate(state: State, model: string): Promise<GateStart> {
  const meta = ['counter', 'caughtUpAt', 'policyHash', 'waiversVersion', 'rebuiltAt'];
  const reply = await state.script('begin-gate', { model, meta, verdict: FIELDS });
  const [[counter, caughtUpAt, policyHash, waiversVersion, rebuiltAt], fields, changes, reads, editions] = reply as [
    Fields,
    Fields,
    string[],
    string,
    string,
  ];
  return {
    previous: verdictIn(model, fields, changes),
    reads: JSON.parse(reads) as string[],
    editions: editions.split(','),
    counter: counter ?? '0',
    caughtUpAt: Number(caughtUpAt),
    policyHash: policyHash ?? undefined,
    waiversVersion: waiversVersion ?? '0',
    wasRebuilt: Boolean(rebuiltAt),
  };
}

function verdictIn(model: string, values: Fields, changes: string[]): StoredVerdict {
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
  /** Of every entity that the evaluation read. */
  stamps: ReadonlyMap<string, string>;
  /** The stored list of what the previous verdict read. An equal one is not sent again. */
  previousReads?: readonly string[];
  counter: string;
  policyHash: string;
  waiversVersion: string;
  evaluatedAt: number;
  nextAt: number;
  force: boolean;
}

type CommitOutcome = 'committed' | 'conflict' | 'superseded' | 'policy-changed';

export async function commitVerdict(state: State, commit: Commit): Promise<CommitOutcome> {
  const { report, plan, awaitsWrites, newlyWithUpstreams } = commit.evaluation;
  const { stamps, previousReads } = commit;
  const readsTheSame = previousReads?.length === stamps.size && previousReads.every((urn) => stamps.has(urn));
  const reads = readsTheSame ? previousReads : sortedUnique(stamps.keys());
  const outcome = await state.script('commit-verdict', {
    now: `${Date.now()}`,
    model: commit.previous.model,
    revision: commit.previous.revision,
    policyHash: commit.policyHash,
    evaluatedAt: `${commit.evaluatedAt}`,
    counter: commit.counter,
    stamps: reads.map((urn) => stamps.get(urn)),
    force: commit.force,
    reads: readsTheSame ? undefined : toLuaJson(reads),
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

/** Each moves with every commit of its model. */
export async function revisionsOf(state: State, models: readonly string[]): Promise<string[]> {
  const revisions = await state.run<(string | null)[]>(
    models.map((model) => ['HGET', state.key('verdict', model), 'revision']),
  );
  return revisions.map((revision) => revision ?? '0');
}

/** The models whose verdicts read any of these entities. */
export async function readersOf(state: State, urns: readonly string[]): Promise<string[]> {
  const readers = await state.run<string[][]>(
    chunks(urns, 1000).map((some) => ['SUNION', ...some.map((urn) => state.key('readers', urn))]),
  );
  return [...new Set(readers.flat())];
}

export interface GateTimes {
  /** It waits to be gated again. */
  pending: boolean;
  /** The last attempt to gate it failed. */
  failing: boolean;
  gatedAt?: number;
}

export async function gateTimesOf(state: State, models: readonly string[]): Promise<GateTimes[]> {
  const now = Date.now();
  const [dues, failures, ...verdicts] = await state.run<[Fields, Fields, ...Fields[]]>([
    ['ZMSCORE', state.key('due'), ...models],
    ['ZMSCORE', state.key('failing'), ...models],
    ...models.map((model) => ['HMGET', state.key('verdict', model), 'timerAt', 'evaluatedAt']),
  ]);
  return verdicts.map(([timerAt, gatedAt], i) => ({
    // A time ahead that is not the model's own timer is the lease of a queued job, or a retry.
    pending: Boolean(dues[i]) && (Number(dues[i]) <= now || Number(dues[i]) !== Number(timerAt)),
    failing: Boolean(failures[i]),
    gatedAt: gatedAt ? Number(gatedAt) : undefined,
  }));
}
