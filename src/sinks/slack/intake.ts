import { hitsOf } from '../../store/causes.ts';
import { DueSet } from '../../store/due-set.ts';
import { noteProblem } from '../../store/outputs.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import type { Ledger } from '../../store/slack/ledger.ts';
import { allModels, readVerdicts } from '../../store/verdicts.ts';
import type { FailureLog } from '../../util/loop.ts';
import { type AddressingOptions, addContexts } from './addressing.ts';
import { entriesAfter, isPromoted } from './entries.ts';
import { scheduleReminders } from './reminders.ts';
import { dependsOnServing } from './routes.ts';

const BATCH_SIZE = 200;
const LEASE_MS = 30_000;
const RETRY_ROUTE_AFTER_MS = 3000;

/** Turns the verdicts that have changed into what Slack is owed. */
export class Intake {
  readonly #options: AddressingOptions;
  readonly #ledger: Ledger;
  readonly #failures: FailureLog;
  readonly #due: DueSet;

  constructor(options: AddressingOptions, ledger: Ledger, failures: FailureLog) {
    this.#options = options;
    this.#ledger = ledger;
    this.#failures = failures;
    this.#due = new DueSet(options.state, 'slack:due');
  }

  async start(): Promise<void> {
    await this.#due.mark(await allModels(this.#options.state), Date.now());
  }

  /** False while a model waits for its route, or is leased to a process that died taking it in. */
  async isComplete(): Promise<boolean> {
    return !(await this.#due.hasAnyAfter(Date.now()));
  }

  /** Returns whether there may be more to take in. */
  async takeIn(): Promise<boolean> {
    const claim = await this.#due.claim(BATCH_SIZE, LEASE_MS);
    if (claim.members.length === 0) return false;
    const now = Date.now();
    const verdicts = await readVerdicts(this.#options.state, claim.members);
    await this.#ledger.noteConclusive(verdicts.filter(({ wasConclusive }) => wasConclusive).map(({ model }) => model));
    const conclusive = await this.#ledger.areConclusive(claim.members);
    const allHits = await hitsOf(this.#options.state, verdicts);
    const problems = await Promise.all(
      verdicts.map(async (verdict, i) => {
        const hits = allHits[i];
        // After a wipe, a model that has not been gated yet has not left the scope. One that was gated again is due again.
        if (verdict.policyHash === undefined || !hits) return undefined;
        const before = await this.#ledger.entriesOf(verdict.model);
        const after = entriesAfter(
          before,
          { report: verdict.report, hits, wasConclusive: conclusive[i] === true },
          now,
        );
        const { report, lastChange } = verdict;
        const promoted = this.#promotedAmong(after);
        const unaddressed = [...after.values(), ...promoted.values()].filter(({ context }) => !context);
        const problem =
          report && unaddressed.length > 0
            ? await addContexts(this.#options, unaddressed, { report, diffId: lastChange?.diffId }, this.#failures)
            : undefined;
        for (const [id, entry] of promoted) if (this.#isOtherRoute(after.get(id), entry)) after.set(id, entry);
        // One without a route is not stored, and comes up again when its model is taken in next.
        await this.#ledger.replaceEntries(verdict.model, before, after);
        return problem;
      }),
    );
    await scheduleReminders(this.#options, verdicts);
    await this.#due.settle(
      claim,
      problems.map((problem) => (problem ? Date.now() + RETRY_ROUTE_AFTER_MS : Infinity)),
    );
    const problem = problems.find(Boolean);
    if (problem || (await this.isComplete())) await noteProblem(this.#options.state, 'slack routes', problem);
    return claim.members.length === BATCH_SIZE;
  }

  /** Each as it would begin on another route, which is yet to be looked up. */
  #promotedAmong(entries: ReadonlyMap<string, AlertEntry>): Map<string, AlertEntry> {
    const untold = { context: undefined, told: 'clear', toldSeverity: undefined, toldServing: true } as const;
    const mayMove = this.#options.settings.routes.some(({ serving }) => serving);
    return new Map(
      [...entries]
        .filter(([, entry]) => mayMove && isPromoted(entry))
        .map(([id, entry]) => [id, { ...entry, ...untold }]),
    );
  }

  /** A thread keeps its news through any other change of route. */
  #isOtherRoute(present: AlertEntry | undefined, next: AlertEntry): boolean {
    const [from = '', to = from] = [present?.context?.route, next.context?.route];
    return from !== to && [from, to].some((route) => dependsOnServing(this.#options.settings, route));
  }
}
