import { compilePolicy } from '../config/policy/load.ts';
import type { Baselines } from '../core/facts/baselines.ts';
import { type Catalog, CatalogReader } from '../core/facts/catalog.ts';
import { diffReports } from '../core/gate/diff.ts';
import { type Evaluation, evaluateModel } from '../core/gate/evaluate.ts';
import { withUncheckedClaims } from '../core/gate/write-plan.ts';
import type { LoadedPolicy, Policy, PolicyDocument } from '../core/policy/policy.ts';
import type { Waiver } from '../core/policy/waivers.ts';
import type { Clock } from '../core/rules/rule.ts';
import { SetupError } from '../core/support/errors.ts';
import type { ChangeOrigin } from '../store/changes.ts';
import type { Diff } from '../store/diff-stream.ts';
import { LogPosition } from '../store/log-position.ts';
import type { Command, State } from '../store/state.ts';
import { storedWaivers } from '../store/stored-waivers.ts';
import { type GateStart, type StoredVerdict, beginGate, commitVerdict, readVerdicts } from '../store/verdicts.ts';
import { Fatal, within } from '../util/loop.ts';
import { EntityCache } from './entity-cache.ts';
import type { Fetcher } from './fetcher.ts';
import { MirrorCatalog } from './mirror-catalog.ts';

const TRIES_BEFORE_FORCING = 3;
const POLICY_HELD_FOR_MS = 20_000;
const OUTPUT_READS = { maxWaitMs: 2000, retryAfterMs: 60_000 };

/** Reads what an output will need to know of a model. The mirror then keeps that too, and has it when GMS is down. */
type OutputReads = (catalog: Catalog, model: string) => void;

type RegateOutcome = 'changed' | 'unchanged' | 'left-due';

/** Gates models from the mirror and commits their verdicts. */
export class Regater {
  readonly #state: State;
  readonly #fetcher: Pick<Fetcher, 'load'>;
  readonly #baselines: Baselines;
  readonly #cache: EntityCache;
  readonly #outputReads?: OutputReads;
  #policy: LoadedPolicy;
  #stored?: { key: string; waivers: Waiver[] };

  constructor(
    state: State,
    fetcher: Pick<Fetcher, 'load'>,
    baselines: Baselines,
    policy: LoadedPolicy,
    outputReads?: OutputReads,
  ) {
    this.#outputReads = outputReads;
    this.#baselines = baselines;
    this.#state = state;
    this.#fetcher = fetcher;
    this.#cache = new EntityCache(state);
    this.#policy = policy;
  }

  /** The policy that was published last is everyone's. */
  async publishPolicy(policy = this.#policy): Promise<void> {
    const { hash, document } = policy;
    await this.#state.run([this.#holding(hash)]);
    await this.#state.script('publish-policy', { hash, document: JSON.stringify(document), now: `${Date.now()}` });
    this.#policy = policy;
  }

  /**
   * In a rolling update an old process can publish last and then end. So each says now and then which policy its
   * files hold, and replaces a published one that nobody holds. Returns whether it did.
   */
  async holdPolicy(own: LoadedPolicy): Promise<boolean> {
    const [, published] = await this.#state.run<[string, string | null]>([
      this.#holding(own.hash),
      ['HGET', this.#state.key('meta'), 'policyHash'],
    ]);
    if (published === own.hash) return false;
    const [isHeld] = await this.#state.run<[number]>([['EXISTS', this.#state.key('policy-held', published ?? '')]]);
    if (!isHeld) await this.publishPolicy(own);
    return !isHeld;
  }

  /** `onCommit` is told of the changes in DataHub that the verdict answers. */
  async regate(model: string, onCommit?: (changes: ChangeOrigin[]) => void): Promise<RegateOutcome> {
    for (let tries = 0; tries <= TRIES_BEFORE_FORCING; tries++) {
      const start = await beginGate(this.#state, model);
      const { counter, waiversVersion } = start;
      if (start.policyHash !== this.#policy.hash) await this.#adoptPublishedPolicy();
      const { hash: policyHash } = this.#policy;
      const policy = await this.#withStoredWaivers(this.#policy, waiversVersion);
      const catalog = new MirrorCatalog(this.#state, this.#fetcher, this.#baselines, this.#cache);
      const isAsAtStart = await catalog.prepare(start.reads, start.editions);
      const now = Date.now();
      const clock = { now, dataAsOf: Math.min(now, start.caughtUpAt) };

      const evaluation = await evaluateModel(catalog, model, { policy, clock });
      // As when GMS is down, what was said of the model stands, and it is tried again. A new model just has the gap.
      if (evaluation.outage && (await this.#hasVerdictToKeep(start))) throw new SetupError(evaluation.outage);
      const readAgainAt = evaluation.report ? await this.#readForOutputs(catalog, model) : Infinity;
      // The causes must include every change that the evaluation saw.
      const [latest = start.previous] = isAsAtStart ? [] : await readVerdicts(this.#state, [model]);
      const previous = { ...start.previous, changes: latest.changes };
      const { report, plan } = evaluation;
      const change = diffReports(model, previous.report, report);
      const isRebuild = change && start.wasRebuilt && (await new LogPosition(this.#state).isFirstLoadRunning());
      const kind = isRebuild ? 'rebuild' : causeKindOf(previous, policyHash, waiversVersion, now);
      const cause: Diff['cause'] = { kind, changes: previous.changes };

      const outcome = await commitVerdict(this.#state, {
        previous,
        evaluation: { ...evaluation, plan: plan && report && withUncheckedClaims(plan, previous.plan, report) },
        diff: change && { schemaVersion: 1, time: new Date(now).toISOString(), ...change, cause },
        stamps: catalog.stamps,
        previousReads: start.reads,
        counter,
        policyHash,
        waiversVersion,
        evaluatedAt: now,
        nextAt: Math.min(timerFor(evaluation, clock), readAgainAt),
        force: tries === TRIES_BEFORE_FORCING,
      });
      if (outcome !== 'committed') continue;
      onCommit?.(previous.changes);
      return change ? 'changed' : 'unchanged';
    }
    return 'left-due';
  }

  /** No verdict depends on it, so a failure only returns when to try again. */
  async #readForOutputs(catalog: MirrorCatalog, model: string): Promise<number> {
    const reads = this.#outputReads;
    if (!reads) return Infinity;
    const reader = new CatalogReader(catalog);
    try {
      await within(
        OUTPUT_READS.maxWaitMs,
        reader.settle(() => reads(reader, model)),
      );
      return Infinity;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      return Date.now() + OUTPUT_READS.retryAfterMs;
    }
  }

  /** After a wipe its verdict is gone from Redis, but not from DataHub or Slack. */
  async #hasVerdictToKeep({ previous: { report }, wasRebuilt }: GateStart): Promise<boolean> {
    if (report) return !report.gaps.some(({ kind }) => kind === 'mlflow-unavailable');
    return wasRebuilt && new LogPosition(this.#state).isFirstLoadRunning();
  }

  #holding(hash: string): Command {
    return ['SET', this.#state.key('policy-held', hash), 1, 'PX', POLICY_HELD_FOR_MS];
  }

  async #withStoredWaivers({ policy, hash }: LoadedPolicy, version: string): Promise<Policy> {
    if (version === '0') return policy;
    const key = `${hash} ${version}`;
    const waivers = this.#stored?.key === key ? this.#stored.waivers : await storedWaivers(this.#state, policy);
    this.#stored = { key, waivers };
    return { ...policy, waivers: [...policy.waivers, ...waivers] };
  }

  async #adoptPublishedPolicy(): Promise<void> {
    const [[hash, document]] = await this.#state.run<[[string, string]]>([
      ['HMGET', this.#state.key('meta'), 'policyHash', 'policy'],
    ]);
    const published = await compilePolicy(JSON.parse(document) as PolicyDocument);
    if (published.hash !== hash) throw new Error('another release of regate has taken over this Redis');
    this.#policy = published;
  }
}

function causeKindOf(
  previous: StoredVerdict,
  policyHash: string,
  waiversVersion: string,
  now: number,
): Diff['cause']['kind'] {
  if (previous.policyHash === undefined) return 'first-check';
  if (previous.policyHash !== policyHash) return 'policy';
  if (previous.changes.length > 0) return 'change';
  if ((previous.timerAt ?? Infinity) <= now) return 'time';
  return previous.waiversVersion === waiversVersion ? 'resync' : 'waiver';
}

/** A deadline that has passed on the wall but not yet in the log is looked at again, less often the longer the lag. */
function timerFor({ changesAt }: Evaluation, { now, dataAsOf }: Clock): number {
  const pause = Math.min(Math.max(now - dataAsOf, 500), 60_000);
  return Math.min(changesAt.now, changesAt.dataAsOf > now ? changesAt.dataAsOf : now + pause);
}
