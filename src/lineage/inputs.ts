import { entityTypeOf, nameOf, parseColumnUrn, tableOrSelf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import type { ColumnIndex } from './columns.ts';
import { type Declaration, type Target, featureSourcesOf, signatureOf } from './declarations.ts';
import { type TableGraph, hasSchema } from './tables.ts';

/** How an input came to be known. `possible` means only that the model reads its table. */
export type InputOrigin = 'policy' | 'property' | 'feature' | 'job' | 'name' | 'possible';

/** A column that a model reads; without `column`, all those of the table. */
export interface Input extends Target {
  origin: InputOrigin;
  /** The feature, job or run that reads it, or the model. */
  reader: string;
}

export function isFeature(urn: string): boolean {
  return entityTypeOf(urn) === 'mlFeature' || entityTypeOf(urn) === 'mlPrimaryKey';
}

export function inputsOf(catalog: Catalog, tables: TableGraph, index: ColumnIndex, declaration: Declaration): Input[] {
  const { model } = tables.walk;
  if (declaration.inputs) {
    const { targets, origin } = declaration.inputs;
    return targets.filter(({ dataset }) => tables.has(dataset)).map((target) => ({ ...target, origin, reader: model }));
  }
  const inputs = tables
    .linksFrom(model)
    .flatMap((reader) =>
      isFeature(reader) ? featureInputs(catalog, tables, index, reader) : tableInputs(catalog, tables, reader),
    );
  return narrowedBySignature(inputs, signatureOf(catalog, model), index);
}

function featureInputs(catalog: Catalog, tables: TableGraph, index: ColumnIndex, reader: string): Input[] {
  const { recorded, named, columns } = featureSourcesOf(catalog, reader);
  const read = tables.datasetsReadBy(reader);
  const datasets = named.length > 0 ? read.filter((dataset) => named.includes(dataset)) : read;
  // A source with no schema may hold the column too, so it is never ruled out.
  const mayHold = (dataset: string, column: string): boolean =>
    index.knows({ dataset, column }) || !hasSchema(tables.tableOf(dataset));

  if (columns.length > 0) {
    return columns.flatMap((column) => {
      const holders = datasets.filter((dataset) => mayHold(dataset, column));
      return (holders.length > 0 ? holders : datasets).map((dataset) => ({
        dataset,
        column,
        origin: 'feature',
        reader,
      }));
    });
  }

  const name = nameOf(reader);
  const isNamedSomewhere = datasets.some((dataset) => index.knows({ dataset, column: name }));
  return datasets.flatMap((dataset): Input[] => {
    const sources = recorded.filter((source) => tableOrSelf(source) === dataset);
    const sourceColumns = sources.flatMap((source) => parseColumnUrn(source) ?? []);
    if (sourceColumns.length > 0) return sourceColumns.map((column) => ({ ...column, origin: 'feature', reader }));
    if (!isNamedSomewhere) return [{ dataset, origin: 'possible', reader }];
    return mayHold(dataset, name) ? [{ dataset, column: name, origin: 'name', reader }] : [];
  });
}

function tableInputs(catalog: Catalog, tables: TableGraph, reader: string): Input[] {
  const listed = catalog.entity(reader).facts.dataJobInputOutput?.inputColumns ?? [];
  return tables.datasetsReadBy(reader).flatMap((dataset): Input[] => {
    const columns = listed.filter((column) => column.dataset === dataset);
    if (columns.length === 0) return [{ dataset, origin: 'possible', reader }];
    return columns.map((column) => ({ ...column, origin: 'job', reader }));
  });
}

/** A signature name found in a table is an input. The other columns stay possible unless every name was found. */
function narrowedBySignature(inputs: Input[], signature: string[], index: ColumnIndex): Input[] {
  const matched = inputs
    .filter((input) => input.origin === 'possible')
    .flatMap((input) => signature.map((column) => ({ ...input, column, origin: 'name' as const })))
    .filter((input) => index.knows(input));
  const isComplete = signature.length > 0 && signature.every((name) => matched.some(({ column }) => column === name));
  return [...matched, ...inputs.filter((input) => !isComplete || input.origin !== 'possible')];
}
