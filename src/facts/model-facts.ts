import { z } from 'zod';
import { nonEmpty } from '../support/collections.ts';
import { customProperties, list, optional, pluck, stampTime, strings, text } from './aspect-shapes.ts';

const DECLARATION_PROPERTY = 'urn:li:structuredProperty:regate.';

export const modelFacts = {
  mlModelProperties: z
    .object({
      name: text,
      customProperties,
      mlFeatures: strings,
      trainingJobs: strings,
      groups: strings,
      deployments: strings,
      created: stampTime,
      date: optional(z.number()),
    })
    .transform((model) => ({
      name: model.name,
      features: model.mlFeatures,
      trainingJobs: model.trainingJobs,
      groups: model.groups,
      deployments: model.deployments,
      created: model.created ?? (model.date || undefined),
      // Kept as written: a declaration that does not parse is the model's gap, not an unreadable aspect.
      declaredInputs: model.customProperties['regate.inputs'],
      declaredLabel: model.customProperties['regate.label'],
      signature: model.customProperties['signature.inputs'],
    })),

  structuredProperties: z
    .object({ properties: list(z.object({ propertyUrn: z.string(), values: list(z.unknown()) })) })
    .transform(({ properties }) => {
      const valuesOf = (name: string): string[] =>
        properties
          .filter((property) => property.propertyUrn === DECLARATION_PROPERTY + name)
          .flatMap((property) => property.values)
          .flatMap((value) => (typeof value === 'string' ? value : ((value as { string?: string })?.string ?? [])));
      const declared = { inputs: nonEmpty(valuesOf('inputs')), label: valuesOf('label')[0] };
      return declared.inputs || declared.label ? declared : undefined;
    }),

  mlModelTrainingData: z.object({ trainingData: pluck('dataset') }).transform(({ trainingData }) => trainingData),

  versionProperties: z
    .object({ sortId: text, aliases: list(z.object({ versionTag: text })) })
    .transform(({ sortId, aliases }) => ({ sortId, aliases: aliases.flatMap((alias) => alias.versionTag ?? []) })),

  mlModelGroupProperties: z.object({ name: text }),

  mlFeatureProperties: z.object({ sources: strings, customProperties }).transform((feature) => ({
    sources: feature.sources,
    sourceColumn: feature.customProperties['source_column'],
    sourceDataset: feature.customProperties['source_dataset'],
  })),

  mlPrimaryKeyProperties: z.object({ sources: strings }),

  mlFeatureTableProperties: z
    .object({ mlFeatures: strings, mlPrimaryKeys: strings })
    .transform((table) => [...table.mlFeatures, ...table.mlPrimaryKeys]),
};
