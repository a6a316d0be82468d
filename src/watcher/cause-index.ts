import pLimit from 'p-limit';
import { type HitSummary, type RankedCause, rankCauses, rankMissingLinks, summariesOf } from '../core/cause/rank.ts';
import type { MissingLink } from '../core/gate/coverage.ts';
import { chunks } from '../core/support/collections.ts';
import { causesChangedSince, readCauses } from '../store/causes.ts';
import { State } from '../store/state.ts';

const CAUSES_PER_READ = 200;

/** All stored causes as of one moment. Each ranking is worked out when first asked for. */
export class CauseSnapshot {
  readonly #byId: ReadonlyMap<string, readonly HitSummary[]>;
  #ranked?: RankedCause[];
  #links?: MissingLink[];

  constructor(byId: ReadonlyMap<string, readonly HitSummary[]>) {
    this.#byId = byId;
  }

  get ranked(): readonly RankedCause[] {
    return (this.#ranked ??= rankCauses(this.#byId.values()));
  }

  get missingLinks(): readonly MissingLink[] {
    return (this.#links ??= rankMissingLinks(this.#byId.values()));
  }

  /** The gaps that models have for themselves, each of which is a cause of its own. */
  get ownGaps(): HitSummary[] {
    return [...this.#byId.values()].flat().filter(({ severity, subject, model }) => !severity && subject === model);
  }

  /** The subjects of the findings of a rule or, without one, of the gaps. */
  subjectsOf(rule?: string): string[] {
    return [...this.#byId.values()].flatMap(([hit]) =>
      hit && (hit.severity ? hit.rule : undefined) === rule ? hit.subject : [],
    );
  }

  get ids(): Iterable<string> {
    return this.#byId.keys();
  }

  hitsOf(id: string): readonly HitSummary[] {
    return this.#byId.get(id) ?? [];
  }
}

/** Follows the stored causes. It does nothing until asked, and then reads only those that have changed. */
export class CauseIndex {
  readonly #state: State;
  readonly #oneAtATime = pLimit(1);
  #byId = new Map<string, HitSummary[]>();
  #snapshot = new CauseSnapshot(this.#byId);
  #position = { version: 0, connection: undefined as unknown };

  constructor(state: State) {
    this.#state = state;
  }

  /** With every commit before the call. */
  read(): Promise<CauseSnapshot> {
    return this.#oneAtATime(async () => {
      const state = this.#state;
      const { connection } = state;
      // After a failover, versions that were seen may be given out again for other changes.
      const since = connection === this.#position.connection ? this.#position.version : 0;
      const { ids, version, total } = await causesChangedSince(state, since);
      if (version === since && since > 0) return this.#snapshot;

      const byId = new Map(since > 0 ? this.#byId : []);
      for (const some of chunks(ids, CAUSES_PER_READ))
        for (const cause of await readCauses(state, some)) byId.set(cause.id, summariesOf(cause));
      if (byId.size !== total) {
        const left = new Set((await causesChangedSince(state, 0)).ids);
        for (const id of byId.keys()) if (!left.has(id)) byId.delete(id);
      }
      this.#byId = byId;
      this.#position = { version, connection };
      return (this.#snapshot = new CauseSnapshot(byId));
    });
  }
}
