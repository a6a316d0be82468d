import type { StandInDataHub } from '../datahub/stand-in.ts';
import {
  type AspectRecord,
  INGESTED_AT,
  PII,
  assertion,
  assertionRun,
  column,
  columnTagged,
  dataset,
  deprecated,
  lineage,
  mlModel,
  model,
  record,
  table,
  written,
} from '../harness/estate.ts';
import { Random } from '../harness/random.ts';

const CHAINS = Array.from({ length: 10 }, (_, i) => ({
  source: dataset(`source_${i}`),
  features: dataset(`features_${i}`),
  check: `urn:li:assertion:check_${i}`,
  models: [mlModel(`model_${i}_a`), mlModel(`model_${i}_b`)],
}));
export const MODELS = CHAINS.flatMap(({ models }) => models);

const FLOOD_EVERY_SECONDS = 15;
const FLIP_EVERY_SECONDS = 4;
const IRRELEVANT_A_SECOND = 12;
const UNREAD_TABLES = 20;

/** A catalog's ordinary day, a second at a time. The catalog does not grow, so neither should anything that follows it. */
export class Stream {
  readonly #hub: StandInDataHub;
  readonly #random = new Random('soak');
  /** Undoes the last break. */
  #repair: AspectRecord | undefined;

  constructor(hub: StandInDataHub) {
    this.#hub = hub;
  }

  async ingest(): Promise<void> {
    const records = CHAINS.flatMap(({ source, features, check, models }) => [
      ...table(source, ['x', 'y']),
      ...table(features, ['x', 'y']),
      lineage(features, [source], { x: [column(source, 'x')], y: [column(source, 'y')] }),
      assertion(check, source),
      ...models.flatMap((urn) => model(urn, [features])),
    ]);
    await this.#hub.upsertAll(records, { at: INGESTED_AT });
    await this.#hub.indexed();
  }

  async play(second: number): Promise<void> {
    const { source, features, check } = this.#random.pick(CHAINS);
    const unread = (): string => dataset(`unread_${this.#random.between(1, UNREAD_TABLES)}`);
    await this.#hub.upsertAll([
      ...Array.from({ length: IRRELEVANT_A_SECOND }, (_, i) =>
        record(i % 2 === 0 ? unread() : source, 'editableDatasetProperties', { description: `Edit ${second}.${i}` }),
      ),
      written(source, Date.now()),
      written(features, Date.now()),
      written(unread(), Date.now()),
      assertionRun(check, source, 'SUCCESS', Date.now()),
      ...(second % FLIP_EVERY_SECONDS === 0 ? [this.#flip(source)] : []),
    ]);
    if (second % FLOOD_EVERY_SECONDS === 0) await this.#hub.restoreIndices();
  }

  #flip(source: string): AspectRecord {
    const repair = this.#repair;
    const isDeprecation = this.#random.chance(50);
    this.#repair = repair ? undefined : isDeprecation ? deprecated(source, false) : columnTagged(source, 'x');
    return repair ?? (isDeprecation ? deprecated(source) : columnTagged(source, 'x', PII));
  }
}
