import { CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { findAllModels } from '../../core/gate/find-model.ts';
import { mapModels } from '../../core/gate/map-models.ts';
import { policyDeclarationOf, traceModel } from '../../core/gate/trace-model.ts';
import { declarationOf } from '../../core/lineage/declarations.ts';
import { isKnown } from '../../core/lineage/inputs.ts';
import type { Lineage } from '../../core/lineage/lineage.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { isInScope } from '../../core/policy/scope.ts';
import { compareText, getOrCreate, groupBy, sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { plural } from '../../core/support/text.ts';
import { columnUrn } from '../../core/urn/urn.ts';
import { InputJudge, type JudgedInput, type JudgedLabel, judgeLabel, outcomeOf } from './judge.ts';
import { MATRIX_RESULTS, type MatrixResult, NONE_FOUND, type Outcome, worseOf } from './outcome.ts';

export const DEFAULT_CELL_LIMIT = 100_000;

export interface MatrixCell extends Outcome {
  feature: string;
  label: string;
}

/** An input or a label, with the models that read or predict it. */
export interface MatrixHeading {
  urn: string;
  models: string[];
}

/** What `matrix --format json` prints. */
export interface Matrix {
  schemaVersion: 1;
  features: MatrixHeading[];
  labels: MatrixHeading[];
  /** The models that add no label, and those that add no input. */
  withoutLabel: string[];
  withoutInputs: string[];
  /** Of all the cells, listed or not. */
  counts: Record<MatrixResult, number>;
  /** How many cells the limit left out. Those with the mildest results go first. */
  omitted: number;
  cells: MatrixCell[];
}

export interface MatrixRequest {
  catalog: CatalogSource;
  /** Every model in the catalog. The policy's scope is applied to them. */
  models: readonly string[];
  policy: Policy;
  /** Only these models' inputs, in scope or not, but still against every label. URNs or unambiguous names. */
  names?: readonly string[];
  /** The most cells to list. */
  limit?: number;
  onProgress?: (done: number, total: number) => void;
}

type Headed<T> = T & { models: Set<string> };

/** Every input column against every label, whichever model each belongs to. Waivers play no part. */
export async function buildMatrix(request: MatrixRequest): Promise<Matrix> {
  const { models, names = [], limit = DEFAULT_CELL_LIMIT } = request;
  const named = sortedUnique((await findAllModels(request, models, names)).versions);
  const declared = await declaredLabels(request, named);
  if (declared.length === 0) {
    throw new SetupError(
      models.length === 0
        ? 'There is no model to make a matrix of.'
        : `The policy's scope leaves out every model (${plural(models.length, 'model')}). A model that you name is taken anyway.`,
    );
  }

  const readers = named.length > 0 ? named : declared.map(({ model }) => model);
  const labels = await judgeLabels(request, declared);
  const inputs = await judgeInputs(request, readers, labels);
  const withInputs = new Set(inputs.flatMap((input) => [...input.models]));
  const heading = ({ urn, models: own }: Headed<{ urn: string }>): MatrixHeading => ({
    urn,
    models: sortedUnique(own),
  });
  return {
    schemaVersion: 1,
    features: inputs.map(heading),
    labels: labels.map(heading),
    withoutLabel: declared.flatMap(({ model, label }) => (label === undefined ? model : [])),
    withoutInputs: readers.filter((model) => !withInputs.has(model)),
    ...cellsOf(inputs, labels, limit),
  };
}

interface DeclaredLabel {
  model: string;
  label?: string;
}

async function declaredLabels({ catalog, models, policy }: MatrixRequest, named: string[]): Promise<DeclaredLabel[]> {
  const found = await mapModels(sortedUnique([...named, ...models]), async (model) => {
    const reader = new CatalogReader(catalog, policy.aliases);
    if (!named.includes(model) && !(await isInScope(reader, model, policy))) return [];
    const { label } = await reader.settle(() =>
      declarationOf(reader, model, policyDeclarationOf(reader, model, policy)),
    );
    return [{ model, label: label && columnUrn(label) }];
  });
  return found.flat();
}

async function judgeLabels(request: MatrixRequest, declared: DeclaredLabel[]): Promise<Headed<JudgedLabel>[]> {
  const labelled = declared.filter(({ label }) => label !== undefined);
  const traced = await mapModels([...groupBy(labelled, ({ label }) => label).values()], async (alike) => {
    const models = alike.map(({ model }) => model);
    const { reader, lineage } = await trace(request, models[0] ?? '');
    const { label } = lineage;
    return label ? [{ judged: await reader.settle(() => judgeLabel(label)), models }] : [];
  });

  const labels = new Map<string, Headed<JudgedLabel>>();
  for (const { judged, models } of traced.flat()) {
    const label = getOrCreate(labels, judged.urn, () => ({ ...judged, models: new Set<string>() }));
    for (const model of models) label.models.add(model);
  }
  return inUrnOrder(labels);
}

async function judgeInputs(
  request: MatrixRequest,
  models: string[],
  labels: JudgedLabel[],
): Promise<Headed<JudgedInput>[]> {
  const labelsByTable = new Map<string, JudgedLabel[]>();
  for (const label of labels)
    for (const urn of label.trace.tables.walk.upstreams.keys()) getOrCreate(labelsByTable, urn, () => []).push(label);

  const rows = new Map<string, Headed<JudgedInput>>();
  const rowOf = (urn: string): Headed<JudgedInput> =>
    getOrCreate(rows, urn, () => ({ urn, always: NONE_FOUND, byLabel: new Map(), models: new Set() }));
  const walked = new Map<string, Set<string>>();
  let done = 0;

  await mapModels(models, async (model) => {
    const { reader, lineage } = await trace(request, model);
    const { standpoint, columns, judged } = await reader.settle(() => {
      const judge = new InputJudge(reader, lineage, request.policy);
      const { knownInputs } = lineage.columnsFrom(lineage.inputs.filter(isKnown));
      const fresh = knownInputs
        .filter(({ urn }) => !walked.get(judge.standpoint)?.has(urn))
        .map((column) => judge.judge(column, (table) => labelsByTable.get(table) ?? []));
      return { standpoint: judge.standpoint, columns: knownInputs, judged: [...fresh, ...judge.judgeTheRest()] };
    });

    for (const { urn } of columns) getOrCreate(walked, standpoint, () => new Set()).add(urn);
    for (const { urn } of [...columns, ...judged]) rowOf(urn).models.add(model);
    for (const { urn, always, byLabel } of judged) {
      const row = rowOf(urn);
      row.always = worseOf(row.always, always);
      for (const [label, outcome] of byLabel)
        row.byLabel.set(label, worseOf(row.byLabel.get(label) ?? NONE_FOUND, outcome));
    }
    request.onProgress?.(++done, models.length);
  });
  return inUrnOrder(rows);
}

/** Counts first, so that no more than `limit` cells are ever held. */
function cellsOf(
  inputs: JudgedInput[],
  labels: JudgedLabel[],
  limit: number,
): Pick<Matrix, 'counts' | 'omitted' | 'cells'> {
  const counts = Object.fromEntries(MATRIX_RESULTS.map((result) => [result, 0])) as Matrix['counts'];
  for (const input of inputs) for (const label of labels) counts[outcomeOf(input, label).result]++;

  const room = { ...counts };
  let left = limit;
  for (const result of MATRIX_RESULTS) {
    room[result] = Math.min(counts[result], left);
    left -= room[result];
  }
  const cells: MatrixCell[] = [];
  for (const input of inputs) {
    for (const label of labels) {
      const outcome = outcomeOf(input, label);
      if (room[outcome.result]-- > 0) cells.push({ feature: input.urn, label: label.urn, ...outcome });
    }
  }
  return { counts, omitted: inputs.length * labels.length - cells.length, cells };
}

async function trace(
  { catalog, policy }: MatrixRequest,
  model: string,
): Promise<{ reader: CatalogReader; lineage: Lineage }> {
  const reader = new CatalogReader(catalog, policy.aliases);
  const lineage = await traceModel(reader, model, policy);
  return { reader, lineage };
}

function inUrnOrder<T extends { urn: string }>(items: Map<string, T>): T[] {
  return [...items.values()].sort((a, b) => compareText(a.urn, b.urn));
}
