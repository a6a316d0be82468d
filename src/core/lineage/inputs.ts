import type { Catalog } from '../facts/catalog.ts';
import { gather, reachable } from '../support/collections.ts';
import { entityTypeOf, isModel, nameOf, parseColumnUrn, tableOrSelf } from '../urn/urn.ts';
import type { ColumnIndex } from './columns.ts';
import { type Declaration, signatureOf } from './declarations.ts';
import { featureSourcesOf } from './feature-sources.ts';
import type { TableGraph } from './tables.ts';
import type { ReadColumn } from './worked-out.ts';

/** A column that a model reads; without `column`, all those of the table. */
export interface Input extends ReadColumn {
  /** The feature, job or run that reads it, or the model. */
  reader: string;
  /** Its table has no such column now, and another has. It is no input, but may have been one at training. */
  isRuledOut?: boolean;
}

export function isKnown({ origin }: Input): boolean {
  return origin !== 'possible';
}

export function isFeature(urn: string): boolean {
  return entityTypeOf(urn) === 'mlFeature' || entityTypeOf(urn) === 'mlPrimaryKey';
}

/** A model that was trained from another has that one's inputs too. */
export function inputsOf(
  catalog: Catalog,
  tables: TableGraph,
  index: ColumnIndex,
  declared: (model: string) => Declaration,
): Input[] {
  const { model } = tables.walk;
  const declaredInputsOf = (urn: string): Declaration['inputs'] => (isModel(urn) ? declared(urn).inputs : undefined);
  const readers = [
    ...reachable([model], (urn) =>
      declaredInputsOf(urn)
        ? []
        : tables.linksInto(urn).filter((link) => !isReachedByItsOutput(catalog, tables, link, urn)),
    ),
  ];
  const trainers = new Set(gather(readers.filter(isModel), (urn) => tables.linksInto(urn)));

  const inputs = gather(readers, (reader): Input[] => {
    const own = (columns: readonly ReadColumn[]): Input[] =>
      columns.filter(({ dataset }) => tables.has(dataset)).map((column) => ({ ...column, reader }));
    const declaredInputs = declaredInputsOf(reader);
    if (declaredInputs) return own(declaredInputs);
    if (isFeature(reader)) return featureInputs(catalog, tables, index, reader);
    // A table that the run logged is read for the columns that the run shows, and not as a whole.
    const logged = isModel(reader) ? own(declared(reader).logged?.reads ?? []) : [];
    const others = tableInputs(catalog, tables, reader, trainers.has(reader));
    return [...logged, ...others.filter(({ dataset }) => !logged.some((input) => input.dataset === dataset))];
  });
  return narrowedBySignature(inputs, signatureOf(catalog, model), index);
}

/** An earlier task that hands over a table is followed through that table, which says which of its columns matter. */
function isReachedByItsOutput(catalog: Catalog, tables: TableGraph, earlier: string, later: string): boolean {
  const outputs = catalog.entity(earlier).facts.dataJobInputOutput?.outputs ?? [];
  return !isModel(later) && tables.datasetsReadBy(later).some((dataset) => outputs.includes(dataset));
}

function featureInputs(catalog: Catalog, tables: TableGraph, index: ColumnIndex, reader: string): Input[] {
  const { recorded, named, columns } = featureSourcesOf(catalog, reader);
  const read = tables.datasetsReadBy(reader);
  const datasets = named.length > 0 ? read.filter((dataset) => named.includes(dataset)) : read;

  if (columns.length > 0) {
    return gather(columns, (column) => {
      const isHeld = datasets.some((dataset) => index.mayHold({ dataset, column }));
      return datasets.map((dataset): Input => ({
        dataset,
        column,
        origin: 'feature',
        reader,
        isRuledOut: isHeld && !index.mayHold({ dataset, column }),
      }));
    });
  }

  const name = nameOf(reader);
  const isNamedSomewhere = datasets.some((dataset) => index.knows({ dataset, column: name }));
  return gather(datasets, (dataset): Input[] => {
    const sources = recorded.filter((source) => tableOrSelf(source) === dataset);
    const sourceColumns = gather(sources, (source) => parseColumnUrn(source) ?? []);
    if (sourceColumns.length > 0) return sourceColumns.map((column) => ({ ...column, origin: 'feature', reader }));
    if (!isNamedSomewhere) return [{ dataset, origin: 'possible', reader }];
    return [{ dataset, column: name, origin: 'name', reader, isRuledOut: !index.mayHold({ dataset, column: name }) }];
  });
}

function tableInputs(catalog: Catalog, tables: TableGraph, reader: string, isTrainer: boolean): Input[] {
  const listed = catalog.entity(reader).facts.dataJobInputOutput?.inputColumns ?? [];
  return gather(tables.datasetsReadBy(reader), (dataset): Input[] => {
    const columns = listed.filter((column) => column.dataset === dataset);
    if (columns.length === 0) return [{ dataset, origin: 'possible', reader }];
    return columns.map((column) => ({ ...column, origin: isTrainer ? 'job' : 'possible', reader }));
  });
}

/** A signature name found in a table is an input. The other columns stay possible unless every name was found. */
function narrowedBySignature(inputs: Input[], signature: string[], index: ColumnIndex): Input[] {
  const isLogged = ({ reader, column }: Input): boolean => isModel(reader) && column !== undefined;
  const candidates = gather(
    inputs.filter((input) => input.origin === 'possible' && !isLogged(input)),
    (input) => signature.map((column) => ({ ...input, column, origin: 'name' as const })),
  );
  const isFound = (input: Input): boolean => input.origin === 'signature';
  const found = new Set(
    [...candidates.filter((input) => index.knows(input)), ...inputs.filter(isFound)].map(({ column }) => column),
  );
  const matched = candidates
    .filter((input) => found.has(input.column))
    .map((input) => ({ ...input, isRuledOut: !index.mayHold(input) }));
  const isComplete = signature.length > 0 && signature.every((name) => found.has(name));
  return [...matched, ...inputs.filter((input) => !isComplete || input.origin !== 'possible')];
}
