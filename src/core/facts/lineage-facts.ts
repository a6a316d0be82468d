import { z } from 'zod';
import { gather, nonEmpty, sortedUnique } from '../support/collections.ts';
import { parseColumnUrn } from '../urn/urn.ts';
import { edges, list, strings, symbol, text } from './aspect-shapes.ts';
import { fineGrainedLineages } from './column-lineage.ts';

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
