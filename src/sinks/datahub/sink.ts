import type { Logger } from 'pino';
import type { Audit, Decision } from '../../core/gate/audit.ts';
import { digestOf } from '../../core/support/digest.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { isModel } from '../../core/urn/urn.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { isForbidden } from '../../datahub/gms/refusals.ts';
import type { Change, Situation, Target, Wanted, WriteSettings } from '../../datahub/writes/change.ts';
import { decisionOn, failureOf, skipsIn } from '../../datahub/writes/decisions.ts';
import { guarded } from '../../datahub/writes/guard.ts';
import { taggedEntities } from '../../datahub/writes/leftovers.ts';
import { changesFor, readTargets } from '../../datahub/writes/targets.ts';
import { Writer } from '../../datahub/writes/writer.ts';
import { doubt } from '../../store/changes.ts';
import { readClaims, writeTargets } from '../../store/claims.ts';
import { type Pending, readDelivery, storeDelivery } from '../../store/deliveries.ts';
import { DueSet } from '../../store/due-set.ts';
import { LogPosition } from '../../store/log-position.ts';
import { countFailure, noteProblem } from '../../store/outputs.ts';
import { StartedWrites } from '../../store/started-writes.ts';
import type { State } from '../../store/state.ts';
import { storedOverrides } from '../../store/stored-overrides.ts';
import { type StoredVerdict, readVerdicts } from '../../store/verdicts.ts';
import { FailureLog, Fatal, backoff } from '../../util/loop.ts';
import type { Waits } from '../hold.ts';
import type { Sink } from '../sink.ts';
import { isInheritedUnchecked } from './lost-evidence.ts';
import { runProgress } from './run-recorder.ts';
import { WriterLease } from './writer-lease.ts';

const BATCH_SIZE = 32;
const LEASE_MS = 30_000;
const LONGEST_BACKOFF_MS = 300_000;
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
  readonly #writer: Writer;
  readonly #started: StartedWrites;
  /** A dry run disturbs nobody, and needs none. */
  readonly #lease?: WriterLease;
  readonly #failures: FailureLog;
  #isFirstLoadOver = false;
  #searchAt = 0;
  #failedSearches = 0;

  constructor(options: WriteBackOptions) {
    this.#options = options;
    this.#due = new DueSet(options.state, 'writes:due');
    this.#writer = new Writer(options.gms, (message) => options.log.warn(message));
    this.#started = new StartedWrites(options.state, options.audit);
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

    const claim = await this.#due.claim(BATCH_SIZE, LEASE_MS);
    if (claim.members.length === 0) return claim.nextAt;
    if ((await this.#lease?.mayWrite('writing')) === false) {
      await this.#due.settle(
        claim,
        claim.members.map(() => Date.now()),
      );
      return Infinity;
    }
    await this.#started.recover(claim.members);
    const wanted = await this.#wantedOf(claim.members);
    const forbidden = new Set<string>();
    const entities = new Map((await this.#read(wanted, forbidden)).map((entity) => [entity.urn, entity]));
    const nextAt = claim.members.map(async (target) => {
      const [entity, want] = [entities.get(target), wanted.get(target)];
      if (!want) return Infinity;
      return entity
        ? this.#reconcile(entity, want)
        : Date.now() + (forbidden.has(target) ? ASK_AGAIN_AFTER_MS : READ_AGAIN_AFTER_MS);
    });
    await this.#due.settle(claim, await Promise.all(nextAt));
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
      this.#searchAt = Date.now() + backoff(++this.#failedSearches, LONGEST_BACKOFF_MS);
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

  /** Returns when to look at the entity again. */
  async #reconcile(entity: Target, { stored, ...wanted }: Goal): Promise<number> {
    const { state, settings, waits, isDryRun, audit } = this.#options;
    const now = Date.now();
    if (await isInheritedUnchecked(state, entity, wanted)) return now + ASK_AGAIN_AFTER_MS;
    const before = await readDelivery(state, entity.urn);
    const runs = stored ? await runProgress(state, { entity, settings }, stored, before.recorded) : {};
    const verdict = wanted.verdict && { ...wanted.verdict, run: runs.next?.urn ?? runs.recorded?.run };
    const situation = { entity, wanted: { ...wanted, verdict }, settings, now };
    const pending: Record<string, Pending> = {};
    const standing = skipsIn(situation);
    const dueTimes = (wanted.verdict?.overrides ?? []).map(({ expires }) => Date.parse(expires));

    const writes = this.#changesOrNone(situation).map((change) => ({ urn: entity.urn, change }));

    // The run goes first, since the link points at it.
    for (const write of runs.next ? [runs.next, ...writes] : writes) {
      const { urn, change } = write;
      const own = unlessAhead(before.pending[change.key], now) ?? { noticedAt: now };
      const releaseAt = Math.max(own.noticedAt + (change.isWorse ? waits.worse : waits.better), own.retryAt ?? 0);
      if (releaseAt > now) {
        pending[change.key] = own;
        dueTimes.push(releaseAt);
      } else if (isDryRun) {
        pending[change.key] = { noticedAt: own.noticedAt };
        const proposals = write === runs.next ? change.proposals : guarded(change, entity);
        standing.push(decisionFor(entity, urn, { ...change, proposals }, 'dry-run'));
      } else {
        const failed = await this.#started.during(entity.urn, decisionFor(entity, urn, change, 'done'), () =>
          this.#write(situation, write, own),
        );
        if (failed) pending[change.key] = failed;
        else if (write === runs.next) runs.recorded = runs.next.recorded;
        dueTimes.push(failed?.retryAt ?? Infinity);
      }
    }

    // What a dry run would write, and what is skipped, stays so for long. It is told when it begins.
    const told = standing.map((decision) => digestOf({ ...decision, proposals: undefined }).slice(0, 12));
    const news = standing.filter((_, i) => !before.told.includes(told[i] ?? ''));
    await audit(news);
    for (const decision of news) this.#log(decision);
    await storeDelivery(state, entity.urn, { pending, told, recorded: isDryRun ? before.recorded : runs.recorded });
    return Math.min(...dueTimes);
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

  /** Returns what is left pending if it failed. */
  async #write(
    situation: Situation,
    { urn, change }: { urn: string; change: Change },
    pending: Pending,
  ): Promise<Pending | undefined> {
    const { state, audit } = this.#options;
    const target = situation.entity.urn;
    try {
      const { sent, entity } =
        urn === target
          ? await this.#writer.apply(situation, change.key)
          : await this.#writer.create(urn, change).then(() => ({ sent: change, entity: situation.entity }));
      situation.entity = entity;
      if (sent) {
        const decision = decisionFor(entity, urn, sent, 'done');
        await audit([decision]);
        this.#log(decision);
      }
      return undefined;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      this.#failures.report(`Cannot write ${change.kind}, and will try again`, error, { target });
      await countFailure(state, this.name);
      const failure = failureOf(urn, change, error);
      if (failure.reason !== pending.error) await audit([failure]);
      const failures = (pending.failures ?? 0) + 1;
      const delay = Math.max(backoff(failures, LONGEST_BACKOFF_MS), error instanceof GmsError ? error.retryAfterMs : 0);
      return { ...pending, failures, retryAt: Date.now() + delay, error: failure.reason };
    } finally {
      // Should the write's own event be lost, the mirror would not see someone undo it.
      if (urn === target) await doubt(state, [target]);
    }
  }

  #log({ outcome, kind, target, summary, reason, proposals }: Decision): void {
    const { log } = this.#options;
    if (outcome === 'dry-run') log.info({ kind, target, proposals }, `Dry run: would ${summary}.`);
    else if (outcome === 'done') log.info({ kind, target, summary }, `Wrote ${kind}.`);
    else log.debug({ kind, target, reason }, `Did not ${summary}.`);
  }
}

/** A run is written on its model's account. */
function decisionFor(entity: Target, urn: string, change: Change, outcome: 'done' | 'dry-run'): Decision {
  return { ...decisionOn(urn, change, outcome), model: urn === entity.urn ? undefined : entity.urn };
}

/** Times from before Redis's clock was put back would hold the change until it has caught up. */
function unlessAhead(pending: Pending | undefined, now: number): Pending | undefined {
  return pending && pending.noticedAt <= now && (pending.retryAt ?? 0) <= now + LONGEST_BACKOFF_MS
    ? pending
    : undefined;
}
