// The three steps in Redis of gating a batch of models: begin, look again once they are evaluated, and commit.

import { createHash } from 'node:crypto';
import type { Hit } from '../core/cause/cause.ts';
import { claimsByTarget } from '../core/cause/claims.ts';
import type { Evaluation } from '../core/gate/evaluate.ts';
import type { ModelReport } from '../core/gate/report.ts';
import { summarise } from '../core/gate/summary.ts';
import type { WritePlan } from '../core/gate/write-plan.ts';
import { sortedUnique } from '../core/support/collections.ts';
import { type CauseChanges, hitsIn, readingHits } from './causes.ts';
import type { ChangeOrigin } from './changes.ts';
import type { Diff } from './diff-stream.ts';
import { toLuaJson, toPairs } from './encoding.ts';
import { pack, splitReport, unpack } from './report-parts.ts';
import type { Command, State } from './state.ts';

type Fields = (string | null)[];

/** What has changed in the mirror after some revision. */
export interface Revisions {
  upTo: number;
  /** By URN, the revision of its last change. Undefined if the log no longer goes back so far. */
  changed?: Map<string, number>;
  /** To be read again, although a verdict that rests on an earlier reading is still right. */
  refreshed: string[];
}

/** As much of a stored verdict as gating starts from. */
export interface PreviousGate {
  model: string;
  revision: string;
  reads: string[];
  causeIds: string[];
  digest?: string;
  lineageDigest?: string;
  policyHash?: string;
  waiversVersion: string;
  wasConclusive: boolean;
  /** When it was due to be gated again by time alone. */
  timerAt?: number;
}

export interface BatchStart {
  revisions: Revisions;
  caughtUpAt: number;
  policyHash?: string;
  waiversVersion: string;
  wasRebuilt: boolean;
  previous: PreviousGate[];
}

/** As of one instant. Without `since`, the log of revisions is not read. */
export async function beginBatch(state: State, models: readonly string[], since?: number): Promise<BatchStart> {
  const fields = [
    'revision',
    'reads',
    'causes',
    'digest',
    'lineageDigest',
    'policyHash',
    'waiversVersion',
    'timerAt',
    'wasConclusive',
  ];
  const [bounds, log, [caughtUpAt, policyHash, waiversVersion, rebuiltAt], ...verdicts] = await state.run<
    [Fields, string[], Fields, ...Fields[]]
  >([
    ...readingRevisions(state, since),
    ['HMGET', state.key('meta'), 'caughtUpAt', 'policyHash', 'waiversVersion', 'rebuiltAt'],
    ...models.map((model) => ['HMGET', state.key('verdict', model), ...fields]),
  ]);
  return {
    revisions: revisionsIn(bounds, log, since),
    caughtUpAt: Number(caughtUpAt),
    policyHash: policyHash ?? undefined,
    waiversVersion: waiversVersion ?? '0',
    wasRebuilt: Boolean(rebuiltAt),
    previous: models.map((model, i) => {
      const [revision, reads, causes, digest, lineageDigest, hash, waivers, timerAt, wasConclusive] = verdicts[i] ?? [];
      return {
        model,
        revision: revision ?? '0',
        reads: reads ? (unpack(reads) as string[]) : [],
        causeIds: JSON.parse(causes ?? '[]') as string[],
        digest: digest ?? undefined,
        lineageDigest: lineageDigest ?? undefined,
        policyHash: hash ?? undefined,
        waiversVersion: waivers ?? '0',
        wasConclusive: Boolean(wasConclusive),
        timerAt: timerAt ? Number(timerAt) : undefined,
      };
    }),
  };
}

/** An evaluation in the parts that are stored, each of which is sent only if its digest is new. */
export interface Encoded {
  report?: string;
  digest: string;
  lineage?: string;
  lineageDigest?: string;
}

export function encodeEvaluation({ report, plan, rulesOn }: Evaluation): Encoded {
  if (!report) return { digest: 'none' };
  const { rest, lineage } = splitReport(report);
  const json = JSON.stringify(rest);
  return {
    report: json,
    digest: hashOf(json + JSON.stringify([plan, rulesOn])),
    lineage,
    lineageDigest: hashOf(lineage),
  };
}

export interface Comparison {
  /** The changes in DataHub that woke the model, oldest first. */
  changes: ChangeOrigin[];
  /** The stored ones, where they were asked for. The report lacks its lineage. */
  report?: ModelReport;
  plan?: WritePlan;
  hits: Hit[];
}

/** What changed while a batch was evaluated and, as of the same instant, what each new verdict is compared with. */
export async function readForCommit(
  state: State,
  models: readonly { model: string; causeIds: readonly string[]; hasChanged: boolean }[],
  since: number,
): Promise<{ revisions: Revisions; comparisons: Comparison[] }> {
  const [bounds, log, ...replies] = await state.run<[Fields, string[], ...string[][]]>([
    ...readingRevisions(state, since),
    ...models.flatMap(({ model, causeIds, hasChanged }) => [
      ['LRANGE', state.key('woken-by', model), 0, -1],
      ...(hasChanged
        ? [['HMGET', state.key('verdict', model), 'report', 'plan'], ...readingHits(state, model, causeIds)]
        : []),
    ]),
  ]);
  const comparisons = models.map(({ causeIds, hasChanged }): Comparison => {
    const changes = [...new Set(replies.shift())].map((change) => JSON.parse(change) as ChangeOrigin);
    const [report, plan] = (hasChanged && replies.shift()) || [];
    const hits = hitsIn(replies.splice(0, hasChanged ? causeIds.length : 0));
    return report && plan ? { changes, hits, report: JSON.parse(report), plan: JSON.parse(plan) } : { changes, hits };
  });
  return { revisions: revisionsIn(bounds, log, since), comparisons };
}

export interface Commit {
  previous: PreviousGate;
  evaluation: Evaluation;
  encoded: Encoded;
  /** Those to store, if the report has changed. */
  plan?: WritePlan;
  causes?: CauseChanges;
  diff?: Diff;
  /** The policy lets the diff be written to DataHub. */
  isWritable?: boolean;
  reads: readonly string[];
  /** One of them has changed since it was read. */
  isStale: boolean;
  evaluatedAt: number;
  nextAt: number;
}

export interface CommitTerms {
  /** The revision when the batch began, and that up to which `isStale` is right. */
  began: number;
  checked: number;
  policyHash: string;
  waiversVersion: string;
  force: boolean;
}

export type CommitOutcome = 'committed' | 'conflict' | 'superseded' | 'policy-changed' | 'refused';

export async function commitBatch(
  state: State,
  commits: readonly Commit[],
  terms: CommitTerms,
): Promise<CommitOutcome[]> {
  if (commits.length === 0) return [];
  return (await state.script('commit-verdicts', {
    ...terms,
    now: `${Date.now()}`,
    began: `${terms.began}`,
    checked: `${terms.checked}`,
    commits: commits.map((commit) => encodeCommit(commit, state.name)),
  })) as CommitOutcome[];
}

function encodeCommit(commit: Commit, prefix: string): object {
  const { previous, evaluation, encoded, plan } = commit;
  const { report } = evaluation;
  const hasChanged = encoded.digest !== previous.digest || encoded.lineageDigest !== previous.lineageDigest;
  const claims = (): [string, string][] =>
    [...claimsByTarget(plan, prefix)].map(([target, all]) => [Buffer.from(target).toString(), JSON.stringify(all)]);
  return {
    model: previous.model,
    revision: previous.revision,
    isStale: commit.isStale,
    evaluatedAt: `${commit.evaluatedAt}`,
    nextAt: Number.isFinite(commit.nextAt) ? `${commit.nextAt}` : undefined,
    isConclusive: report !== undefined && report.verdict !== 'unknown',
    newlyWithUpstreams: evaluation.newlyWithUpstreams,
    reads: changeOfReads(commit),
    awaitsWrites: toLuaJson(sortedUnique(evaluation.awaitsWrites)),
    lineage:
      encoded.lineage !== undefined && encoded.lineageDigest !== previous.lineageDigest
        ? { value: pack(encoded.lineage), digest: encoded.lineageDigest }
        : undefined,
    result:
      encoded.digest === previous.digest
        ? undefined
        : {
            report: encoded.report,
            digest: encoded.digest,
            verdict: report?.verdict,
            plan: JSON.stringify(plan),
            causes: commit.causes,
            claims: Object.fromEntries(claims()),
          },
    summary:
      hasChanged && report ? JSON.stringify(summarise(report, evaluation.plan, previous.wasConclusive)) : undefined,
    diff: JSON.stringify(commit.diff),
    isWritable: commit.isWritable,
  };
}

function changeOfReads({ previous, reads, encoded }: Commit): object | undefined {
  const obsolete = new Set(previous.reads);
  const added = reads.filter((urn) => !obsolete.delete(urn));
  const isScopeTheSame = (encoded.report === undefined) === (previous.digest === 'none');
  if (added.length + obsolete.size === 0 && isScopeTheSame) return undefined;
  // `evict-unread.lua` reads the list of a model that has no report.
  const list = encoded.report === undefined ? toLuaJson(reads) : pack(JSON.stringify(reads.toSorted()));
  return { list, added, removed: [...obsolete] };
}

function readingRevisions(state: State, since: number | undefined): Command[] {
  return [
    ['HMGET', state.key('meta'), 'counter', 'revisionFloor'],
    ['ZRANGEBYSCORE', state.key('revisions'), since === undefined ? '+inf' : `(${since}`, '+inf', 'WITHSCORES'],
  ];
}

function revisionsIn([counter, floor]: Fields, log: string[], since: number | undefined): Revisions {
  const [changed, refreshed] = [new Map<string, number>(), [] as string[]];
  for (const [entry, revision] of toPairs(log)) {
    if (entry.startsWith('~')) refreshed.push(entry.slice(1));
    else changed.set(entry, Number(revision));
  }
  const isWhole = since !== undefined && Number(floor) <= since;
  return { upTo: Number(counter), changed: isWhole ? changed : undefined, refreshed };
}

function hashOf(text: string): string {
  return createHash('sha1').update(text).digest('base64');
}
