import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import { sourceTablesOf } from '../../core/facts/column-lineage.ts';
import { getOrCreate, isRecord } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { entityTypeOf, isDataset } from '../../core/urn/urn.ts';
import { parseJsonRecords } from '../../datahub/files/json-records.ts';
import { applyPatch } from '../../datahub/files/patch.ts';
import { type FileProposal, contentOf, forEachRecord, proposalsIn } from '../../datahub/files/records.ts';
import type { StoredEntity } from '../../datahub/gms/client.ts';
import { isPipe } from '../../util/pipes.ts';
import { readTextFile } from '../../util/text-file.ts';
import { DESCRIBING_ASPECTS, describe, subjectsOf, textsIn } from './dependants.ts';
import type { Description, DownstreamSource, Found } from './downstream.ts';

/** Where a chart or a dashboard names what it shows. */
const INPUTS: [aspect: string, ...path: string[]][] = [
  ['chartInfo', 'inputs'],
  ['chartInfo', 'inputEdges', 'destinationUrn'],
  ['dashboardInfo', 'charts'],
  ['dashboardInfo', 'chartEdges', 'destinationUrn'],
  ['dashboardInfo', 'datasets'],
  ['dashboardInfo', 'datasetEdges', 'destinationUrn'],
  ['dashboardInfo', 'dashboards', 'destinationUrn'],
];

const EDGE_KEY = ['destinationUrn'];
const LIST_KEYS = {
  inputs: [],
  charts: [],
  datasets: [],
  chartEdges: EDGE_KEY,
  datasetEdges: EDGE_KEY,
  dashboards: EDGE_KEY,
};

interface Index {
  datasets: string[];
  shown: Map<string, StoredEntity>;
  readers: Map<string, string[]>;
}

/** Who reads what, by metadata files. They are read again at the first question, so that a check need not keep all this. */
export class FileDownstream implements DownstreamSource {
  readonly #paths: readonly string[];
  readonly #catalog: CatalogSource;
  #index?: Promise<Index>;

  /** `catalog` holds the facts of the same files. */
  constructor(paths: readonly string[], catalog: CatalogSource) {
    this.#paths = paths;
    this.#catalog = catalog;
  }

  async datasets(): Promise<string[]> {
    return (await this.#indexed()).datasets;
  }

  async readersOf(urn: string): Promise<Found<string>> {
    return { items: (await this.#indexed()).readers.get(urn) ?? [], isCutShort: false };
  }

  async queriesOn(datasets: readonly string[]): ReturnType<DownstreamSource['queriesOn']> {
    const wanted = new Set(datasets);
    const items = [...(await this.#indexed()).shown.values()]
      .filter((entity) => !textsIn(entity, 'queryProperties', 'source').includes('SYSTEM'))
      .map((entity) => ({ urn: entity.urn, subjects: subjectsOf(entity).filter((urn) => wanted.has(urn)) }))
      .filter(({ subjects }) => subjects.length > 0);
    return { items, isCutShort: false };
  }

  async describe(urns: readonly string[]): Promise<Description[]> {
    const { shown } = await this.#indexed();
    return urns.flatMap((urn) => shown.get(urn) ?? []).map(describe);
  }

  #indexed(): Promise<Index> {
    return (this.#index ??= this.#read());
  }

  async #read(): Promise<Index> {
    const urns = new Set<string>();
    const shown = new Map<string, StoredEntity>();
    for (const path of this.#paths) {
      if (await isPipe(path))
        throw new SetupError(`${path} can be read only once; give --from a file to see what is downstream.`);
      forEachRecord(path, parseJsonRecords(path, await readTextFile(path)), (record) => {
        for (const proposal of proposalsIn(record)) {
          if (isDataset(proposal.urn) || entityTypeOf(proposal.urn) === 'dataJob') urns.add(proposal.urn);
          else keep(shown, { ...proposal, value: proposal.value ?? contentOf(record) });
        }
      });
    }

    const readers = new Map<string, string[]>();
    const note = (reader: string, inputs: readonly string[]): void => {
      for (const input of inputs) getOrCreate(readers, input, () => []).push(reader);
    };
    const entities = await this.#catalog.load([...urns]);
    for (const { urn, facts } of entities) {
      const { upstreams = [], columns } = facts.upstreamLineage ?? {};
      note(urn, [...upstreams, ...sourceTablesOf(columns), ...(facts.dataJobInputOutput?.inputs ?? [])]);
    }
    for (const entity of shown.values())
      note(
        entity.urn,
        INPUTS.flatMap((place) => textsIn(entity, ...place)),
      );
    return {
      datasets: entities.filter(({ urn, facts }) => isDataset(urn) && facts.key).map(({ urn }) => urn),
      shown,
      readers,
    };
  }
}

function keep(shown: Map<string, StoredEntity>, { urn, changeType, aspectName, value }: FileProposal): void {
  const type = entityTypeOf(urn);
  if (changeType === 'DELETE' && aspectName === keyAspectOf(type)) shown.delete(urn);
  // A snapshot names an aspect by its record, which starts with a capital.
  const name = DESCRIBING_ASPECTS[type]?.find((known) => known.toLowerCase() === aspectName.trim().toLowerCase());
  if (name === undefined) return;
  const { aspects } = getOrCreate(shown, urn, (): StoredEntity => ({ urn, aspects: new Map() }));
  if (changeType === 'DELETE') aspects.delete(name);
  else if (changeType === 'PATCH') {
    const body = { arrayPrimaryKeys: LIST_KEYS, ...(isRecord(value) ? value : { patch: value }) };
    aspects.set(name, { value: applyPatch(aspects.get(name)?.value, body) });
  } else if (!changeType.startsWith('CREATE') || !aspects.has(name)) aspects.set(name, { value });
}
