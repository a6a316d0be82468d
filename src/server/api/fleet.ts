import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { NO_HISTORY } from '../../core/facts/baselines.ts';
import { type Catalog, CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { assembleEntity } from '../../core/facts/entity.ts';
import { chunks, compareText } from '../../core/support/collections.ts';
import { isModel } from '../../core/urn/urn.ts';
import { START, diffsAfter, lastDiffId } from '../../store/diff-stream.ts';
import { type State, StateLost } from '../../store/state.ts';
import { stampsOf } from '../../store/stored-entities.ts';
import { type StoredVerdict, allModels, readVerdicts, revisionsOf } from '../../store/verdicts.ts';
import type { Fetcher } from '../../watcher/fetcher.ts';
import { MirrorCatalog } from '../../watcher/mirror-catalog.ts';
import { type FleetRow, rowOf, sortKeyOf } from './fleet-row.ts';

/** Owners and domains can change with no diff, and are at most this old. */
const SWEEP_AFTER_MS = 5000;
const MAX_DIFFS = 200;
const MAX_FETCH_MS = 3000;

interface Known {
  /** Without it, the next sweep reads the model again. */
  revision?: string;
  row?: FleetRow;
  /** The stamps of what the row's owners and domains came from. No gate need have read those, so no revision speaks for them. */
  stamps: [urn: string, stamp: number | undefined][];
}

/** A row for every model with a verdict. It does nothing until asked, and then reads only the reports that are new. */
export class Fleet {
  readonly #state: State;
  readonly #fetcher: Pick<Fetcher, 'load'>;
  readonly #known = new Map<string, Known>();
  readonly #oneAtATime = pLimit(1);
  #sorted?: FleetRow[];
  #position = START;
  #sweptAt = 0;
  #fetchFailedAt = 0;

  constructor(state: State, fetcher: Pick<Fetcher, 'load'>) {
    this.#state = state;
    this.#fetcher = fetcher;
  }

  /** With every verdict committed before the call. `position` is the last diff that they are sure to reflect. */
  rows(): Promise<{ rows: readonly FleetRow[]; position: string }> {
    return this.#oneAtATime(async () => {
      if (Date.now() > this.#sweptAt + SWEEP_AFTER_MS || !(await this.#followDiffs())) await this.#sweep();
      this.#sorted ??= [...this.#known.values()]
        .flatMap(({ row }) => (row ? { row, key: sortKeyOf(row) } : []))
        .sort((a, b) => compareText(a.key, b.key))
        .map(({ row }) => row);
      return { rows: this.#sorted, position: this.#position };
    });
  }

  /** Returns whether that was enough. */
  async #followDiffs(): Promise<boolean> {
    const after = this.#position === START ? undefined : this.#position;
    const { entries, hasGap } = await diffsAfter(this.#state, after, MAX_DIFFS);
    if (hasGap || entries.length >= MAX_DIFFS) return false;
    await this.#read([...new Set(entries.map(({ diff }) => diff.model))]);
    this.#position = entries.at(-1)?.diff.id ?? this.#position;
    return true;
  }

  async #sweep(): Promise<void> {
    const state = this.#state;
    const position = await lastDiffId(state);
    const models = new Set(await allModels(state));
    for (const model of this.#known.keys()) {
      if (models.has(model)) continue;
      this.#known.delete(model);
      this.#sorted = undefined;
    }
    const outdated = await this.#withChangedSources();
    for (const some of chunks([...models], 1000)) {
      const revisions = await revisionsOf(state, some);
      await this.#read(
        some.filter((model, i) => outdated.has(model) || this.#known.get(model)?.revision !== revisions[i]),
      );
    }
    this.#position = position;
    this.#sweptAt = Date.now();
  }

  async #withChangedSources(): Promise<Set<string>> {
    const state = this.#state;
    const sources = new Set([...this.#known.values()].flatMap(({ stamps }) => stamps.map(([urn]) => urn)));
    const present = await stampsOf(state, [...sources]);
    const changed = [...this.#known].filter(([, { stamps }]) =>
      stamps.some(([urn, stamp]) => stamp !== present.get(urn)),
    );
    return new Set(changed.map(([model]) => model));
  }

  async #read(models: readonly string[]): Promise<void> {
    for (const some of chunks(models, 200)) {
      const verdicts = await readVerdicts(this.#state, some);
      const rowsFrom = (source: CatalogSource): Promise<{ row?: FleetRow; sources: string[] }[]> => {
        const reader = new CatalogReader(source);
        return reader.settleAll(verdicts.map((stored) => () => rowWithSources(reader, stored)));
      };
      const mirror = new MirrorCatalog(this.#state, { load: (urns) => this.#fetch(urns) }, NO_HISTORY);
      const whole = await rowsFrom(mirror).catch((error: unknown) => {
        if (error instanceof StateLost) throw error;
        return undefined;
      });
      const rows = whole ?? (await rowsFrom(modelsAloneOf(mirror)));
      for (const [i, { model, revision }] of verdicts.entries()) {
        const { row, sources = [] } = rows[i] ?? {};
        if (row && !whole) row.isIncomplete = true;
        const before = this.#known.get(model)?.row;
        // Most gates change nothing here, and the facets last as long as the sorted list does.
        const isSame = isDeepStrictEqual(row, before);
        if (!isSame) this.#sorted = undefined;
        this.#known.set(model, {
          revision: whole && revision,
          row: isSame ? before : row,
          stamps: sources.map((urn) => [urn, mirror.stampOf(urn)]),
        });
      }
    }
  }

  /** No rule may have read a domain, and so its name. An outage of DataHub must cost the list no more than such names. */
  async #fetch(urns: readonly string[]): Promise<void> {
    const silence = new Error('DataHub does not answer');
    if (Date.now() < this.#fetchFailedAt + 10 * MAX_FETCH_MS) throw silence;
    const timeout = sleep(MAX_FETCH_MS, silence, { ref: false });
    const failure: unknown = await Promise.race([this.#fetcher.load(urns).catch((error: unknown) => error), timeout]);
    if (!failure) return;
    this.#fetchFailedAt = Date.now();
    throw failure;
  }
}

function modelsAloneOf(mirror: CatalogSource): CatalogSource {
  return {
    baselines: mirror.baselines,
    load: async (urns) => [
      ...(await mirror.load(urns.filter(isModel))),
      ...urns.filter((urn) => !isModel(urn)).map((urn) => assembleEntity(urn)),
    ],
  };
}

function rowWithSources(reader: CatalogReader, stored: StoredVerdict): { row?: FleetRow; sources: string[] } {
  const read = new Set<string>();
  const catalog: Catalog = {
    entity: (urn) => (read.add(urn), reader.entity(urn)),
    aliasesOf: (urn) => reader.aliasesOf(urn),
    schemaAt: (...question) => reader.schemaAt(...question),
    firstSettings: (...question) => reader.firstSettings(...question),
  };
  const row = stored.report && rowOf(catalog, stored, stored.report);
  // A change to the model itself has it gated again.
  read.delete(stored.model);
  return { row, sources: [...read] };
}
