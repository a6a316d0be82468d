import type { Catalog } from '../facts/catalog.ts';
import { isIngested } from '../facts/entity.ts';
import type { LabelHint } from '../facts/label-hints.ts';
import type { LoggedDataset } from '../facts/mlflow-facts.ts';
import { trainingOf } from '../facts/registry.ts';
import { partsOfName } from '../facts/table-names.ts';
import { distinctBy, gather, nonEmpty, sortedUnique } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import { datasetUrn, nameOf, platformOf } from '../urn/urn.ts';
import { NamedTables } from './named-tables.ts';
import { isHeldOutContext, runInputsOf } from './step-inputs.ts';
import { trainersOf } from './training-time.ts';

/** MLflow's name for a dataset that was given none, as autolog's are. */
const UNNAMED = 'dataset';

/** A logged dataset, and where in the catalog it is. */
export interface Placement extends LoggedDataset {
  /** DataHub's record of it, which all runs that use its name share. */
  reference: string;
  /** The one table that it names and that has its columns. */
  table?: string;
  /** The tables that its name or source could mean. */
  candidates: string[];
}

/** What a model's training run recorded of its data. */
export interface LoggedData {
  /** The datasets to learn from, but for autolog's frame. */
  datasets: Placement[];
  /** The names of the model's inputs. */
  inputs?: { names: string[]; origin: 'signature' | 'training-frame' };
  labelHints: LabelHint[];
  /** DataHub's records of the datasets that the run only evaluated on. */
  heldOut: string[];
}

/** From MLflow or, failing that, from the part of it that DataHub's connector passes on. */
export function loggedDataOf(catalog: Catalog, model: string): LoggedData {
  const entity = catalog.entity(model);
  const { signature, run } = trainingOf(catalog, entity)?.training ?? {};
  const labelHints = run?.labelHints ?? entity.facts.mlModelProperties?.labelHints ?? [];
  const all = run?.datasets ?? datasetsInDataHub(catalog, model);
  const learned = all.filter(({ context = '' }) => !isHeldOutContext(context));
  const frame = autologFrameIn(learned, labelHints);
  const inputs = signature
    ? { names: signature, origin: 'signature' as const }
    : frame?.columns && { names: frame.columns, origin: 'training-frame' as const };

  const tables = new NamedTables(catalog, model);
  const others = learned.filter((dataset) => dataset !== frame && !(isUnnamed(dataset) && !dataset.columns));
  return {
    datasets: distinctBy(others, (dataset) => JSON.stringify(dataset)).map((dataset) =>
      place(catalog, tables, dataset, inputs?.names),
    ),
    inputs,
    labelHints,
    heldOut: all.filter(({ name }) => !learned.some((each) => each.name === name)).map(({ name }) => referenceTo(name)),
  };
}

function isUnnamed({ name, sources }: LoggedDataset): boolean {
  return name === UNNAMED && sources.length === 0;
}

function referenceTo(name: string): string {
  return datasetUrn('mlflow', name, 'PROD');
}

/** Those that DataHub has tied to a table are followed as lineage, and need no placing. */
function datasetsInDataHub(catalog: Catalog, model: string): LoggedDataset[] {
  return gather(trainersOf(catalog, model), (run) => runInputsOf(catalog, run))
    .filter((urn) => platformOf(urn) === 'mlflow' && urn === referenceTo(nameOf(urn)))
    .filter((urn) => tablesTiedTo(catalog, urn).length === 0)
    .map((urn) => ({
      name: nameOf(urn),
      sources: [],
      columns: nonEmpty(catalog.entity(urn).facts.schemaMetadata?.map(({ path }) => path) ?? []),
    }));
}

/** By the policy's aliases, or by DataHub's connector. */
function tablesTiedTo(catalog: Catalog, reference: string): string[] {
  const upstreams = catalog.entity(reference).facts.upstreamLineage?.upstreams ?? [];
  return [
    ...catalog.aliasesOf(reference).map(({ urn }) => urn),
    ...upstreams.filter((urn) => isIngested(catalog.entity(urn)) || catalog.aliasesOf(urn).length > 0),
  ];
}

/**
 * Autolog logs the input columns alone, unnamed, with the context `train`. A person may log the whole frame in the same
 * way, so one that holds the label, or all of another such frame and more, is not taken for it.
 */
function autologFrameIn(datasets: readonly LoggedDataset[], hints: readonly LabelHint[]): LoggedDataset | undefined {
  const labels = hints.map(([, value]) => foldPath(value));
  const frames = datasets.filter(
    (each) =>
      isUnnamed(each) && each.context === 'train' && each.columns?.every((name) => !labels.includes(foldPath(name))),
  );
  return frames.find(({ columns = [] }) =>
    frames.every((other) => columns.every((name) => other.columns?.includes(name))),
  );
}

function place(catalog: Catalog, tables: NamedTables, dataset: LoggedDataset, inputs?: string[]): Placement {
  const reference = referenceTo(dataset.name);
  const tied = dataset.name === UNNAMED ? [] : tablesTiedTo(catalog, reference);
  if (tied.length > 0) return { ...dataset, reference, table: tied[0], candidates: tied };

  const names = [...(dataset.name === UNNAMED ? [] : [dataset.name]), ...dataset.sources];
  const columns = dataset.columns ?? inputs ?? [];
  const candidates = sortedUnique(gather(names, (name) => tables.named(name)));
  // With no columns to confirm it, a single word such as `train` matches by chance.
  const telling = names.filter((name) => columns.length > 0 || partsOfName(name).length > 1);
  const fitting = telling.map((name) =>
    tables.likeliest(tables.named(name).filter((urn) => tables.hasAll(urn, columns))),
  );
  // The name may fit several tables and the source only one of them, or the reverse.
  const sure = sortedUnique(fitting.filter((some) => some.length === 1).flat());
  const isContradicted = fitting.some((some) => some.length > 0 && !some.includes(sure[0] ?? ''));
  return { ...dataset, reference, table: sure.length === 1 && !isContradicted ? sure[0] : undefined, candidates };
}
