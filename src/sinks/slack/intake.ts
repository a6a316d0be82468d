import { CatalogReader, type CatalogSource } from '../../facts/catalog.ts';
import { diffsById } from '../../mirror/diff-stream.ts';
import { DueSet } from '../../mirror/due-set.ts';
import type { State } from '../../mirror/state.ts';
import { type StoredVerdict, allModels, readVerdicts } from '../../mirror/verdicts.ts';
import { type FailureLog, Fatal } from '../../support/loop.ts';
import { type Concern, concernsAfter } from './concerns.ts';
import { contextOf } from './context.ts';
import type { Ledger } from './ledger.ts';
import { type SlackSettings, keyOf } from './routes.ts';

const BATCH_SIZE = 200;
const LEASE_MS = 30_000;
/** With this many models waiting for a place in the gate's queue, a cause is still spreading. */
const BURST = { models: 100, longestWaitMs: 60_000, leastBetweenMs: 15_000 };

export interface IntakeOptions {
  state: State;
  settings: SlackSettings;
  catalog: () => CatalogSource;
  signal: AbortSignal;
}

/** Turns the verdicts that have changed into what Slack is owed. */
export class Intake {
  readonly #options: IntakeOptions;
  readonly #ledger: Ledger;
  readonly #failures: FailureLog;
  readonly #due: DueSet;
  #burstSince?: number;
  #waitedAt = -Infinity;

  constructor(options: IntakeOptions, ledger: Ledger, failures: FailureLog) {
    this.#options = options;
    this.#ledger = ledger;
    this.#failures = failures;
    this.#due = new DueSet(options.state, 'slack:due');
  }

  async start(): Promise<void> {
    await this.#due.mark(await allModels(this.#options.state), Date.now());
  }

  /** Waiting lets the first message name all the models, and leaves the processor to the gate. */
  async waitsForBurst(): Promise<boolean> {
    const now = Date.now();
    const waiting = await new DueSet(this.#options.state, 'due').count(now);
    if (waiting < BURST.models) this.#burstSince = undefined;
    // Alerts get their turn between two bursts.
    else if (now >= this.#waitedAt + BURST.leastBetweenMs) this.#burstSince ??= now;
    const waits = now < (this.#burstSince ?? -Infinity) + BURST.longestWaitMs;
    if (waits) this.#waitedAt = now;
    return waits;
  }

  /** Returns whether there may be more to take in. */
  async takeIn(): Promise<boolean> {
    const claim = await this.#due.claim(BATCH_SIZE, LEASE_MS);
    if (claim.members.length === 0) return false;
    const now = Date.now();
    const verdicts = await readVerdicts(this.#options.state, claim.members);
    await this.#ledger.noteConclusive(verdicts.filter(({ wasConclusive }) => wasConclusive).map(({ model }) => model));
    const conclusive = await this.#ledger.areConclusive(claim.members);
    await Promise.all(
      verdicts.map(async (verdict, i) => {
        // After a wipe, a model that has not been gated yet has not left the scope.
        if (verdict.policyHash === undefined) return;
        const before = await this.#ledger.concernsOf(verdict.model);
        const after = concernsAfter(before, { report: verdict.report, wasConclusive: conclusive[i] === true }, now);
        await this.#addContext(
          [...after.values()].filter(({ context }) => !context),
          verdict,
        );
        await this.#ledger.replaceConcerns(verdict.model, before, after);
      }),
    );
    await this.#due.settle(claim);
    return claim.members.length === BATCH_SIZE;
  }

  async #addContext(concerns: Concern[], { report, lastChange }: StoredVerdict): Promise<void> {
    if (!report || concerns.length === 0) return;
    const { state, settings, catalog } = this.#options;
    const [entry] = await diffsById(state, lastChange ? [lastChange.diffId] : []);
    const reader = new CatalogReader(catalog());
    const contexts = await reader
      .settle(() => concerns.map((concern) => contextOf(reader, settings, concern, report, entry?.diff)))
      .catch((error: unknown) => {
        if (error instanceof Fatal || this.#options.signal.aborted) throw error;
        // A route may need an entity that only GMS has. A plainer alert in the default channel is better than none.
        this.#failures.report('Cannot work out where an alert belongs, so it goes to the default channel', error);
        return [];
      });
    for (const [i, concern] of concerns.entries()) {
      concern.context = contexts[i] ?? { route: keyOf(settings.fallback), deployments: report.deployments, owners: [] };
    }
  }
}
