import { z } from 'zod';
import { isRecord, nonEmpty, reachable } from '../support/collections.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { nameOf } from '../urn/urn.ts';
import {
  customProperties,
  epochTime,
  filledIn,
  list,
  optional,
  pluck,
  stampTime,
  strings,
  symbol,
  text,
} from './aspect-shapes.ts';
import { labelHintsIn } from './label-hints.ts';
import { withoutDossiers } from './own-writes.ts';

/** Values stay text: whether one that is no number matters is for the rule to say. */
const metrics = list(z.object({ name: z.string(), value: optional(z.union([z.string(), z.number()])) })).transform(
  (all) => filledIn(Object.fromEntries(all.map(({ name, value }) => [name, value?.toString()]))),
);

const labelHints = list(z.object({ name: z.string(), value: z.unknown().optional() })).transform((all) =>
  nonEmpty(labelHintsIn(all.map(({ name, value }) => ({ key: name, value: textOf(value)[0] })))),
);

/** Kept as written, blanks too: a declaration that does not parse is the model's gap, not an unreadable aspect. */
function declaredIn(
  properties: Record<string, string | undefined>,
): Partial<Record<'inputs' | 'label' | 'deployment', string>> {
  const { 'regate.inputs': inputs, 'regate.label': label, 'regate.deployment': deployment } = properties;
  return { inputs, label, deployment };
}

function hasContent(value: unknown): boolean {
  const parts = reachable([value], (part) => (typeof part === 'object' && part !== null ? Object.values(part) : []));
  return [...parts].some((part) => typeof part === 'string' && part.trim() !== '');
}

/** Of a part of the model card, only whether anything is written in it. */
const cardPart = z.looseObject({}).transform((aspect) => hasContent(aspect) || undefined);
const description = text.transform((written) => hasContent(written) || undefined);

/** A structured property's values are unions: `{ "string": "x" }`, `{ "double": 1.5 }`. */
function textOf(union: unknown): string[] {
  const [value] = isRecord(union) ? Object.values(union) : [union];
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}

export const modelFacts = {
  mlModelProperties: z
    .object({
      name: text,
      description,
      customProperties,
      mlFeatures: strings,
      trainingJobs: strings,
      groups: strings,
      deployments: strings,
      trainingMetrics: metrics,
      hyperParams: labelHints,
      created: stampTime,
      date: epochTime,
    })
    .transform((model) => ({
      name: model.name,
      isDescribed: model.description,
      features: model.mlFeatures,
      trainingJobs: model.trainingJobs,
      groups: model.groups,
      deployments: model.deployments,
      metrics: model.trainingMetrics,
      created: model.created,
      date: model.date,
      labelHints: model.hyperParams,
      declared: declaredIn(model.customProperties),
      properties: filledIn(model.customProperties),
    })),

  structuredProperties: z
    .object({ properties: list(z.object({ propertyUrn: z.string(), values: list(z.unknown()) })) })
    .transform(({ properties }) =>
      nonEmpty(
        properties
          .map(({ propertyUrn, values }) => ({ name: nameOf(propertyUrn), values: values.flatMap(textOf) }))
          .filter(({ values }) => values.length > 0),
      ),
    ),

  dataProcessInstanceProperties: z.object({ created: stampTime }).transform((run) => ({ startedAt: run.created })),

  dataJobInfo: z.object({ customProperties }).transform((job) => ({
    trainingStartedAt: parseInstant(job.customProperties['TrainingStartTime'] ?? '', 'start-of-day') || undefined,
  })),

  mlTrainingRunProperties: z
    .object({ id: text, trainingMetrics: metrics })
    .transform((run) => ({ id: run.id, metrics: run.trainingMetrics })),

  mlModelDeploymentProperties: z
    .object({ customProperties, status: symbol, version: optional(z.object({ versionTag: text })) })
    .transform((deployment) => ({
      status: deployment.status,
      version: deployment.version?.versionTag,
      properties: filledIn(deployment.customProperties),
    })),

  editableMlModelProperties: z
    .object({ description: text })
    .transform((model) => hasContent(withoutDossiers(model.description ?? '')) || undefined),
  // Read only for our own link in it.
  institutionalMemory: z.unknown().transform(() => undefined),
  intendedUse: cardPart,
  mlModelEvaluationData: cardPart,
  mlModelMetrics: cardPart,
  mlModelFactorPrompts: cardPart,
  mlModelQuantitativeAnalyses: cardPart,
  mlModelEthicalConsiderations: cardPart,
  mlModelCaveatsAndRecommendations: cardPart,
  sourceCode: cardPart,

  mlModelTrainingData: z.object({ trainingData: pluck('dataset') }).transform(({ trainingData }) => trainingData),

  versionProperties: z
    .object({ sortId: text, aliases: list(z.object({ versionTag: text })) })
    .transform(({ sortId, aliases }) => ({ sortId, aliases: aliases.flatMap((alias) => alias.versionTag ?? []) })),

  mlModelGroupProperties: z.object({ name: text, description, customProperties }).transform((group) => ({
    name: group.name,
    isDescribed: group.description,
    declared: declaredIn(group.customProperties),
  })),

  mlFeatureProperties: z.object({ sources: strings, customProperties }).transform((feature) => ({
    sources: feature.sources,
    properties: filledIn(feature.customProperties),
  })),

  mlPrimaryKeyProperties: z.object({ sources: strings }),

  mlFeatureTableProperties: z
    .object({ mlFeatures: strings, mlPrimaryKeys: strings, customProperties })
    .transform((table) => ({
      members: [...table.mlFeatures, ...table.mlPrimaryKeys],
      properties: filledIn(table.customProperties),
    })),
};
