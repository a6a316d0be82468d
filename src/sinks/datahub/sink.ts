import type { Logger } from 'pino';
import type { Audit, Decision } from '../../core/gate/audit.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { isModel } from '../../core/urn/urn.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { isForbidden } from '../../datahub/gms/refusals.ts';
import type { Change, Situation, Target, Wanted, WriteSettings } from '../../datahub/writes/change.ts';
import { taggedEntities } from '../../datahub/writes/leftovers.ts';
import { changesFor, readTargets } from '../../datahub/writes/targets.ts';
import { readClaims, writeTargets } from '../../store/claims.ts';
import { type Delivery, readDeliveries, storeDeliveries } from '../../store/deliveries.ts';
import { DueSet } from '../../store/due-set.ts';
import { LogPosition } from '../../store/log-position.ts';
import { noteProblem } from '../../store/outputs.ts';
import type { State } from '../../store/state.ts';
import { storedOverrides } from '../../store/stored-overrides.ts';
import { type StoredVerdict, readVerdicts } from '../../store/verdicts.ts';
import { FailureLog, Fatal, backoff } from '../../util/loop.ts';
import { BURST_POLL_MS, BurstWait } from '../burst.ts';
import type { Waits } from '../hold.ts';
import type { Sink } from '../sink.ts';
import { isInheritedUnchecked } from './lost-evidence.ts';
import { MAX_BACKOFF_MS, type TargetPlan, planTarget } from './plan.ts';
import { runProgress } from './run-recorder.ts';
import { Sender } from './send.ts';
import { WriterLease } from './writer-lease.ts';

const BATCH_SIZE = 100;
const LEASE_MS = 30_000;
const READ_AGAIN_AFTER_MS = 5000;
const ASK_AGAIN_AFTER_MS = 60_000;
const SEARCH_EVERY_MS = 3_600_000;
const FIRST_LOAD_PAUSE_MS = 500;

interface WriteBackOptions {
  state: State;
  gms: Gms;
  settings: WriteSettings;
  waits: Waits;
  isDryRun: boolean;
  audit: Audit;
  log: Logger;
}

/** What should be on an entity and, for a model, the stored verdict that this comes from. */
type Goal = Wanted & { stored?: StoredVerdict };

/** Keeps what we have written on each model, asset and incident equal to the verdicts, whoever changes it. */
export class WriteBackSink implements Sink {
  readonly name = 'writes';
  readonly #options: WriteBackOptions;
  readonly #due: DueSet;
  readonly #burst: BurstWait;
  readonly #sender: Sender;
  /** A dry run disturbs nobody, and needs none. */
  readonly #lease?: WriterLease;
  readonly #failures: FailureLog;
  #isFirstLoadOver = false;
  #searchAt = 0;
  #failedSearches = 0;

  constructor(options: WriteBackOptions) {
    this.#options = options;
    this.#due = new DueSet(options.state, 'writes:due');
    this.#burst = new BurstWait(options.state);
    this.#sender = new Sender(options);
    this.#lease = options.isDryRun ? undefined : new WriterLease(options.state, options.gms, options.log);
    this.#failures = new FailureLog(options.log);
  }

  async start(): Promise<void> {
    await this.#due.mark(await writeTargets(this.#options.state), Date.now());
  }

  async deliver(): Promise<number> {
    const { state } = this.#options;
    if (Date.now() >= this.#searchAt) await this.#findLeftovers();
    // Until every model has a verdict, nobody knows who claims an asset.
    this.#isFirstLoadOver ||= !(await new LogPosition(state).isFirstLoadRunning());
    if (!this.#isFirstLoadOver) return Date.now() + FIRST_LOAD_PAUSE_MS;
    if ((await this.#lease?.mayWrite('idle')) === false) return Infinity;
    if (await this.#burst.shouldWait()) return Date.now() + BURST_POLL_MS;

    const claim = await this.#due.claim(BATCH_SIZE, LEASE_MS);
    if (claim.members.length === 0) return claim.nextAt;
    if ((await this.#lease?.mayWrite('writing')) === false) {
      await this.#due.settle(
        claim,
        claim.members.map(() => Date.now()),
      );
      return Infinity;
    }
    const wanted = await this.#wantedOf(claim.members);
    const forbidden = new Set<string>();
    const [entities, deliveries] = await Promise.all([
      this.#read(wanted, forbidden),
      readDeliveries(state, claim.members),
    ]);
    const nextAt = new Map(
      [...wanted.keys()].map((urn) => [
        urn,
        Date.now() + (forbidden.has(urn) ? ASK_AGAIN_AFTER_MS : READ_AGAIN_AFTER_MS),
      ]),
    );
    const plans = new Map<string, TargetPlan>();
    await Promise.all(
      entities.map(async (entity) => {
        const [{ urn }, goal] = [entity, wanted.get(entity.urn) as Goal];
        if (await isInheritedUnchecked(state, entity, goal)) nextAt.set(urn, Date.now() + ASK_AGAIN_AFTER_MS);
        else plans.set(urn, await this.#plan(entity, goal, deliveries[claim.members.indexOf(urn)] as Delivery));
      }),
    );
    await this.#sender.send([...plans.values()]);
    await this.#auditNews([...plans.values()].flatMap(({ news }) => news));
    await storeDeliveries(state, new Map([...plans].map(([urn, { delivery }]) => [urn, delivery])));
    await this.#due.settle(
      claim,
      claim.members.map((urn) => plans.get(urn)?.nextAt ?? nextAt.get(urn) ?? Infinity),
    );
    return 0;
  }

  /**
   * After a wipe, an asset that no model reads any more is known only by our tag on it. The graph index may not have
   * the latest tags yet, so this is repeated now and then.
   */
  async #findLeftovers(): Promise<void> {
    const { gms, settings } = this.#options;
    try {
      const tagged = settings.kinds.includes('assetTags') ? await taggedEntities(gms, settings.prefix) : [];
      await this.#due.mark(tagged, Date.now());
      this.#failedSearches = 0;
      this.#searchAt = Date.now() + SEARCH_EVERY_MS;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      this.#failures.report('Cannot look for assets with tags from an earlier run, and will try again', error);
      this.#searchAt = Date.now() + backoff(++this.#failedSearches, MAX_BACKOFF_MS);
    }
  }

  /** Leaves out a model that has not been gated yet, as after a wipe. That is no reason to take anything away. */
  async #wantedOf(targets: readonly string[]): Promise<Map<string, Goal>> {
    const { state } = this.#options;
    const [claims, verdicts, granted] = await Promise.all([
      readClaims(state, targets),
      readVerdicts(state, targets.filter(isModel)),
      storedOverrides(state),
    ]);
    const entries = targets.flatMap((target, i): [string, Goal][] => {
      const stored = verdicts.find(({ model }) => model === target);
      if (stored && stored.policyHash === undefined) return [];
      const { report, plan, lastChange } = stored ?? {};
      const overrides = granted.filter(({ model, expires }) => model === target && Date.parse(expires) > Date.now());
      const verdict = report &&
        plan &&
        lastChange && { report, plan, changedAt: lastChange.time, policyHash: lastChange.policyHash, overrides };
      return [[target, { verdict, claims: claims[i] ?? new Map(), stored }]];
    });
    return new Map(entries);
  }

  /** Leaves out the entities that cannot be read now. One that GMS refuses must not hold up the others. */
  async #read(targets: ReadonlyMap<string, Wanted>, forbidden: Set<string>): Promise<Target[]> {
    const { state, gms, settings } = this.#options;
    try {
      const entities = await readTargets(gms, targets, settings.kinds);
      await noteProblem(state, this.name, undefined);
      return entities;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      const isWorthSplitting = targets.size > 1 && error instanceof GmsError && error.mayBeOneEntity;
      if (isWorthSplitting)
        return (await Promise.all([...targets].map((target) => this.#read(new Map([target]), forbidden)))).flat();
      if (isForbidden(error)) for (const urn of targets.keys()) forbidden.add(urn);
      this.#failures.report('Cannot read what was written to DataHub, and will try again', error);
      await noteProblem(state, this.name, reasonOf(error));
      return [];
    }
  }

  async #plan(entity: Target, { stored, ...wanted }: Goal, before: Delivery): Promise<TargetPlan> {
    const { state, settings } = this.#options;
    const runs = stored ? await runProgress(state, { entity, settings }, stored, before.recorded) : {};
    const verdict = wanted.verdict && { ...wanted.verdict, run: runs.next?.urn ?? runs.recorded?.run };
    const situation = { entity, wanted: { ...wanted, verdict }, settings, now: Date.now() };
    return planTarget(situation, this.#changesOrNone(situation), runs, before, this.#options);
  }

  #changesOrNone(situation: Situation): Change[] {
    try {
      return changesFor(situation);
    } catch (error) {
      this.#failures.report('DataHub holds an aspect in a shape that cannot be written to', error, {
        target: situation.entity.urn,
      });
      return [];
    }
  }

  async #auditNews(decisions: readonly Decision[]): Promise<void> {
    const { audit, log } = this.#options;
    if (decisions.length > 0) await audit(decisions);
    for (const { outcome, kind, target, summary, reason, proposals } of decisions) {
      if (outcome === 'dry-run') log.info({ kind, target, proposals }, `Dry run: would ${summary}.`);
      else log.debug({ kind, target, reason }, `Did not ${summary}.`);
    }
  }
}
