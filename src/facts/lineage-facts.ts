import { z } from 'zod';
import { isDataset, parseColumnUrn } from '../datahub/urn.ts';
import { gather, getOrCreate, nonEmpty, sortedUnique } from '../support/collections.ts';
import { edges, list, strings, symbol, text } from './aspect-shapes.ts';

/** How one table's columns come from another's. Grouped by table, since a column URN repeats its table's. */
export interface ColumnLineage {
  to: string;
  /** Absent where lineage states that the columns have no source. */
  from?: string;
  /** `[column of to, column of from]`. The second is absent where the source is the whole table, or nothing. */
  pairs: [string, string?][];
  /** The columns of `to` that lineage marks as unchanged copies, and those that it gives a formula for. */
  copies?: string[];
  computed?: string[];
}

/** DataHub's SQL parser writes `COPY: x` or `SQL: x`, and OpenLineage's kinds begin with `DIRECT:`. */
const COPY_OPERATION = /^(COPY|IDENTITY|DIRECT:IDENTITY)(:|$)/i;
const COMPUTING_OPERATION = /^(SQL: (?!(TRY_|SAFE_)?CAST\([^()]*(\([^()]*\))?\)( AS \S+)?$)|DIRECT:AGGREGATION)/i;

interface Group extends Pick<ColumnLineage, 'to' | 'from'> {
  pairs: Map<string, [string, string?]>;
  copies: string[];
  computed: string[];
}

const fineGrainedLineages = list(
  z.object({ upstreamType: symbol, upstreams: strings, downstreams: strings, transformOperation: text }),
).transform((entries): ColumnLineage[] => {
  const groups = new Map<string, Group>();
  for (const { upstreamType, upstreams, downstreams, transformOperation = '' } of entries) {
    const sources: { dataset?: string; column?: string }[] =
      upstreams.length === 0 && upstreamType === 'NONE'
        ? [{}]
        : gather(upstreams, (urn) => parseColumnUrn(urn) ?? (isDataset(urn) ? { dataset: urn } : []));
    for (const target of gather(downstreams, (urn) => parseColumnUrn(urn) ?? [])) {
      for (const { dataset: from, column } of sources) {
        const group = getOrCreate(groups, `${target.dataset}\n${from}`, (): Group => ({
          to: target.dataset,
          from,
          pairs: new Map(),
          copies: [],
          computed: [],
        }));
        const pair: [string, string?] = column === undefined ? [target.column] : [target.column, column];
        group.pairs.set(`${target.column}${column === undefined ? '' : `\n${column}`}`, pair);
        if (COPY_OPERATION.test(transformOperation)) group.copies.push(target.column);
        else if (COMPUTING_OPERATION.test(transformOperation)) group.computed.push(target.column);
      }
    }
  }
  return inKeyOrder(groups).map(({ to, from, pairs, copies, computed }) => ({
    to,
    from,
    pairs: inKeyOrder(pairs),
    copies: nonEmpty(sortedUnique(copies)),
    computed: nonEmpty(sortedUnique(computed)),
  }));
});

/** Connectors reorder lineage freely; sorted, the same edges give an equal fact. */
function inKeyOrder<T>(map: Map<string, T>): T[] {
  return [...map.keys()].sort().map((key) => map.get(key) as T);
}

/** MLflow calls every data frame that has no name `dataset`, so this one URN stands for the inputs of unrelated runs. */
function isAutologged(input: string): boolean {
  return input.startsWith('urn:li:dataset:(urn:li:dataPlatform:mlflow,dataset,');
}

export const lineageFacts = {
  upstreamLineage: z
    .object({ upstreams: list(z.object({ dataset: z.string(), type: symbol })), fineGrainedLineages })
    .transform(({ upstreams, fineGrainedLineages: columns }) => ({
      upstreams: sortedUnique(upstreams.map((upstream) => upstream.dataset)),
      copies: sortedUnique(upstreams.filter(({ type }) => type === 'COPY').map((upstream) => upstream.dataset)),
      columns,
    })),

  siblings: z.object({ siblings: strings }).transform(({ siblings }) => nonEmpty(siblings)),

  dataJobInputOutput: z
    .object({
      inputDatasets: strings,
      inputDatasetEdges: edges,
      inputDatasetFields: strings,
      inputDatajobs: strings,
      inputDatajobEdges: edges,
      outputDatasets: strings,
      outputDatasetEdges: edges,
      outputDatasetFields: strings,
      fineGrainedLineages,
    })
    .transform((job) => {
      const inputColumns = gather(job.inputDatasetFields, (urn) => parseColumnUrn(urn) ?? []);
      const outputTables = gather(job.outputDatasetFields, (urn) => parseColumnUrn(urn)?.dataset ?? []);
      return {
        inputs: sortedUnique([
          ...job.inputDatasets,
          ...job.inputDatasetEdges,
          ...inputColumns.map((input) => input.dataset),
          ...job.inputDatajobs,
          ...job.inputDatajobEdges,
        ]),
        inputColumns,
        outputs: sortedUnique([...job.outputDatasets, ...job.outputDatasetEdges, ...outputTables]),
        columns: job.fineGrainedLineages,
      };
    }),

  dataProcessInstanceInput: z.object({ inputs: strings, inputEdges: edges }).transform((run) => ({
    inputs: sortedUnique([...run.inputs, ...run.inputEdges]).filter((input) => !isAutologged(input)),
    /** MLflow's connector writes an edge for each time that a run logged a name, as for a training and a test split. */
    repeated: nonEmpty(sortedUnique(run.inputEdges.toSorted().filter((input, i, all) => input === all[i - 1]))),
  })),

  dataProcessInstanceOutput: z
    .object({ outputs: strings, outputEdges: edges })
    .transform((run) => sortedUnique([...run.outputs, ...run.outputEdges])),

  dataProcessInstanceRelationships: z.object({ parentTemplate: text }).transform((run) => run.parentTemplate),

  logicalParent: z
    .object({ parent: z.object({ destinationUrn: text }).nullish() })
    .transform(({ parent }) => parent?.destinationUrn),
};
