import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { withUncheckedClaims } from '../core/cause/claims.ts';
import { followHits, hitsToKeep } from '../core/cause/follow.ts';
import type { Baselines } from '../core/facts/baselines.ts';
import { type Catalog, CatalogReader } from '../core/facts/catalog.ts';
import { diffReports } from '../core/gate/diff.ts';
import { type Evaluation, evaluateModel } from '../core/gate/evaluate.ts';
import type { Policy } from '../core/policy/policy.ts';
import type { Clock } from '../core/rules/rule.ts';
import { SetupError } from '../core/support/errors.ts';
import {
  type BatchStart,
  type Commit,
  type Comparison,
  type PreviousGate,
  beginBatch,
  commitBatch,
  encodeEvaluation,
  readForCommit,
} from '../store/batches.ts';
import { causeChanges } from '../store/causes.ts';
import type { ChangeOrigin } from '../store/changes.ts';
import type { Diff } from '../store/diff-stream.ts';
import { LogPosition } from '../store/log-position.ts';
import type { State } from '../store/state.ts';
import { readVerdicts } from '../store/verdicts.ts';
import { Fatal, within } from '../util/loop.ts';
import { EntityCache } from './entity-cache.ts';
import type { Fetcher } from './fetcher.ts';
import { MirrorCatalog } from './mirror-catalog.ts';
import type { SharedPolicy } from './shared-policy.ts';

const TRIES_BEFORE_FORCING = 3;
/** The consumer and the health checks may share the process, so evaluations give way to them this often. */
const MAX_TURN_MS = 10;
/** An evaluated model waits no longer for the rest of its batch, some of which may be waiting for GMS. */
const MAX_COMMIT_WAIT_MS = 100;
const OUTPUT_READS = { maxWaitMs: 2000, retryAfterMs: 60_000 };

/** Reads what an output will need to know of a model. The mirror then keeps that too, and has it when GMS is down. */
type OutputReads = (catalog: Catalog, model: string) => void;

/** `changes` are those in DataHub that the verdict answers. `superseded` if another gate did the work, `left-due` if Redis kept refusing it. */
export type GateResult =
  | { model: string; outcome: 'changed' | 'unchanged'; changes: ChangeOrigin[] }
  | { model: string; outcome: 'superseded' | 'left-due' }
  | { model: string; outcome: 'failed'; error: unknown };

export interface RegaterOptions {
  state: State;
  fetcher: Pick<Fetcher, 'load'>;
  baselines: Baselines;
  policy: SharedPolicy;
  outputReads?: OutputReads;
}

/** One attempt at some models, all from the same start. */
interface Batch extends Omit<BatchStart, 'policyHash'> {
  connection: unknown;
  catalog: MirrorCatalog;
  policy: Policy;
  policyHash: string;
  tries: number;
  report: (result: GateResult) => void;
}

type Evaluated = Omit<Commit, 'isStale'>;

/** Gates batches of models from the mirror, and commits their verdicts. */
export class Regater {
  readonly #options: RegaterOptions;
  /** Batches that took turns would each keep their entities for longer. */
  readonly #oneAtATime = pLimit(1);
  #cache: EntityCache;
  #connection: unknown;

  constructor(options: RegaterOptions) {
    this.#options = options;
    this.#cache = new EntityCache(options.state);
    this.#connection = options.state.connection;
  }

  /** Reports each model once, as soon as it is done. One that fails, or waits for GMS, holds up no other. */
  async regate(models: readonly string[], report: (result: GateResult) => void, tries = 0): Promise<void> {
    let batch: Batch;
    try {
      batch = { ...(await this.#begin(models)), tries, report };
    } catch (error) {
      return models.forEach((model) => report({ model, outcome: 'failed', error }));
    }

    const [evaluations, commits]: [Promise<unknown>[], Promise<void>[]] = [[], []];
    const ready: Evaluated[] = [];
    let timer: NodeJS.Timeout | undefined;
    const flush = (): void => {
      clearTimeout(timer);
      if (ready.length > 0) commits.push(this.#commit(batch, ready.splice(0)));
    };
    await this.#oneAtATime(async () => {
      let turnedAt = performance.now();
      for (const previous of batch.previous) {
        const evaluation = this.#evaluate(batch, previous).then(
          (evaluated) => ready.push(evaluated) === 1 && (timer = setTimeout(flush, MAX_COMMIT_WAIT_MS)),
          (error: unknown) => report({ model: previous.model, outcome: 'failed', error }),
        );
        evaluations.push(evaluation);
        // One at a time unless it has to wait, so that few walks are in memory at once.
        const turn = nextTurn();
        await Promise.race([evaluation, turn]);
        if (performance.now() < turnedAt + MAX_TURN_MS) continue;
        await turn;
        turnedAt = performance.now();
      }
    });
    await Promise.all(evaluations);
    flush();
    await Promise.all(commits);
  }

  async #begin(models: readonly string[]): Promise<Omit<Batch, 'tries' | 'report'>> {
    const { state, fetcher, baselines } = this.#options;
    const { connection } = state;
    // After a failover, revisions that the cache has seen may be given out again for other changes.
    if (connection !== this.#connection) [this.#connection, this.#cache] = [connection, new EntityCache(state)];
    const cache = this.#cache;
    const start = await beginBatch(state, models, cache.revision);
    cache.evict(start.revisions);
    const catalog = new MirrorCatalog(state, fetcher, baselines, cache);
    const [{ policy, hash }] = await Promise.all([
      this.#options.policy.at(start.policyHash, start.waiversVersion),
      catalog.prefetch(new Set(start.previous.flatMap(({ reads }) => reads))),
    ]);
    return { ...start, connection, catalog, policy, policyHash: hash };
  }

  async #evaluate({ catalog, policy, caughtUpAt, wasRebuilt }: Batch, previous: PreviousGate): Promise<Evaluated> {
    const { model } = previous;
    const now = Date.now();
    const clock = { now, dataAsOf: Math.min(now, caughtUpAt) };
    const evaluation = await evaluateModel(catalog, model, { policy, clock });
    // As when GMS is down, what was said of the model stands, and it is tried again. A new model just has the gap.
    if (evaluation.outage && (await this.#hasVerdictToKeep(model, wasRebuilt))) throw new SetupError(evaluation.outage);
    const forOutputs = evaluation.report && (await this.#readForOutputs(catalog, model));
    return {
      previous,
      evaluation,
      encoded: encodeEvaluation(evaluation),
      reads: [...new Set([...evaluation.reads, ...(forOutputs?.reads ?? [])])],
      evaluatedAt: now,
      nextAt: Math.min(timerFor(evaluation, clock), forOutputs?.retryAt ?? Infinity),
    };
  }

  /** Never rejects. The models that Redis refuses are gated again. */
  async #commit(batch: Batch, evaluated: readonly Evaluated[]): Promise<void> {
    const { report, tries } = batch;
    let results: GateResult[];
    try {
      results = await this.#tryCommit(batch, evaluated);
    } catch (error) {
      results = evaluated.map(({ previous: { model } }) => ({ model, outcome: 'failed', error }));
    }
    const refused: string[] = [];
    for (const result of results) {
      if (result.outcome === 'left-due' && tries < TRIES_BEFORE_FORCING) refused.push(result.model);
      else report(result);
    }
    if (refused.length > 0) await this.regate(refused, report, tries + 1);
  }

  async #tryCommit(batch: Batch, evaluated: readonly Evaluated[]): Promise<GateResult[]> {
    const { state } = this.#options;
    const { catalog, policyHash, waiversVersion } = batch;
    const [began, force] = [batch.revisions.upTo, batch.tries === TRIES_BEFORE_FORCING];
    const [{ revisions, comparisons }, isRebuild] = await Promise.all([
      readForCommit(
        state,
        evaluated.map(({ previous: { model, causeIds, digest }, encoded }) => ({
          model,
          causeIds,
          hasChanged: encoded.digest !== digest,
        })),
        began,
      ),
      batch.wasRebuilt && new LogPosition(state).isFirstLoadRunning(),
    ]);
    const stale = new Set<string>();
    for (const [urn, revision] of revisions.changed ?? [])
      if (revision > (catalog.stampOf(urn) ?? Infinity)) stale.add(urn);

    const commits = evaluated.map((each, i): Commit => {
      const isStale =
        !revisions.changed ||
        state.connection !== batch.connection ||
        (stale.size > 0 && each.reads.some((urn) => stale.has(urn)));
      const hasChanged = each.encoded.digest !== each.previous.digest;
      return { ...each, isStale, ...(hasChanged && changeOf(each, comparisons[i] as Comparison, batch, isRebuild)) };
    });
    const outcomes = await commitBatch(state, commits, {
      began,
      checked: revisions.upTo,
      policyHash,
      waiversVersion,
      force,
    });
    return commits.map(({ previous: { model }, diff }, i) =>
      outcomes[i] === 'committed'
        ? { model, outcome: diff ? 'changed' : 'unchanged', changes: comparisons[i]?.changes ?? [] }
        : { model, outcome: outcomes[i] === 'superseded' ? 'superseded' : 'left-due' },
    );
  }

  /** No verdict depends on it, so a failure only says when to try again. */
  async #readForOutputs(
    catalog: MirrorCatalog,
    model: string,
  ): Promise<{ reads: string[]; retryAt: number } | undefined> {
    const { outputReads } = this.#options;
    if (!outputReads) return undefined;
    const reader = new CatalogReader(catalog);
    let retryAt = Infinity;
    try {
      await within(
        OUTPUT_READS.maxWaitMs,
        reader.settle(() => outputReads(reader, model)),
      );
    } catch (error) {
      if (error instanceof Fatal) throw error;
      retryAt = Date.now() + OUTPUT_READS.retryAfterMs;
    }
    return { reads: reader.entitiesRead.map(({ urn }) => urn), retryAt };
  }

  /** After a wipe its verdict is gone from Redis, but not from DataHub or Slack. */
  async #hasVerdictToKeep(model: string, wasRebuilt: boolean): Promise<boolean> {
    const { state } = this.#options;
    const [stored] = await readVerdicts(state, [model]);
    if (stored?.report) return !stored.report.gaps.some(({ kind }) => kind === 'mlflow-unavailable');
    return wasRebuilt && new LogPosition(state).isFirstLoadRunning();
  }
}

/** What is stored besides a report that differs from the last. It may differ only in words, and then has no diff. */
function changeOf(
  { previous, evaluation: { report, plan, rulesOn }, evaluatedAt }: Evaluated,
  before: Comparison,
  batch: Batch,
  isRebuild: boolean,
): Pick<Commit, 'plan' | 'causes' | 'diff' | 'isWritable'> {
  const change = diffReports(previous.model, before.report, report);
  const { changes } = before;
  const hits = hitsToKeep(followHits(before.hits, report, evaluatedAt, rulesOn), evaluatedAt);
  const kind = isRebuild ? 'rebuild' : triggerOf(previous, changes, batch, evaluatedAt);
  return {
    plan: plan && report && withUncheckedClaims(plan, before.plan, report, hits),
    causes: causeChanges(before.hits, hits),
    diff: change && {
      schemaVersion: 1,
      time: new Date(evaluatedAt).toISOString(),
      ...change,
      cause: { kind, changes },
    },
    isWritable: (plan ?? before.plan)?.isModelWritable,
  };
}

function triggerOf(previous: PreviousGate, changes: ChangeOrigin[], batch: Batch, now: number): Diff['cause']['kind'] {
  if (previous.policyHash === undefined) return 'first-check';
  if (previous.policyHash !== batch.policyHash) return 'policy';
  if (changes.length > 0) return 'change';
  if ((previous.timerAt ?? Infinity) <= now) return 'time';
  return previous.waiversVersion === batch.waiversVersion ? 'resync' : 'waiver';
}

/** If the deadline passed while the consumer lags, the model is gated again after the lag (0.5 to 60 s). */
function timerFor({ changesAt }: Evaluation, { now, dataAsOf }: Clock): number {
  const pause = Math.min(Math.max(now - dataAsOf, 500), 60_000);
  return Math.min(changesAt.now, changesAt.dataAsOf > now ? changesAt.dataAsOf : now + pause);
}
