import type { Facts } from '../../facts/aspects.ts';
import { trainersOf } from '../../lineage/training-time.ts';
import { oneOf, oneOrMany } from '../../support/schemas.ts';
import { shortName } from '../../urn/urn.ts';
import { defineRule } from '../rule.ts';

interface Card {
  model: Facts;
  groups: Facts[];
  runs: Facts[];
  reachesData: boolean;
}

/** Each part, with the aspect to write it in and the places where it counts as written. */
const PARTS = {
  description: [
    'mlModelProperties.description',
    ({ model, groups }) =>
      model.mlModelProperties?.isDescribed ??
      model.editableMlModelProperties ??
      groups.some((group) => group.mlModelGroupProperties?.isDescribed),
  ],
  'intended-use': ['intendedUse', ({ model }) => model.intendedUse],
  'training-data': ['mlModelTrainingData', ({ reachesData }) => reachesData],
  'evaluation-data': ['mlModelEvaluationData', ({ model }) => model.mlModelEvaluationData],
  metrics: [
    'mlModelMetrics',
    ({ model, runs }) =>
      model.mlModelMetrics ??
      model.mlModelProperties?.metrics ??
      runs.some((run) => run.mlTrainingRunProperties?.metrics),
  ],
  'ethical-considerations': ['mlModelEthicalConsiderations', ({ model }) => model.mlModelEthicalConsiderations],
  caveats: ['mlModelCaveatsAndRecommendations', ({ model }) => model.mlModelCaveatsAndRecommendations],
  factors: ['mlModelFactorPrompts', ({ model }) => model.mlModelFactorPrompts],
  analyses: ['mlModelQuantitativeAnalyses', ({ model }) => model.mlModelQuantitativeAnalyses],
  'source-code': ['sourceCode', ({ model }) => model.sourceCode],
} satisfies Record<string, [aspect: string, isWritten: (card: Card) => unknown]>;

type Part = keyof typeof PARTS;

const USUAL_PARTS: Part[] = [
  'description',
  'intended-use',
  'training-data',
  'evaluation-data',
  'metrics',
  'ethical-considerations',
  'caveats',
];

/** Whether the model is documented. */
export const modelCard = defineRule({
  id: 'model-card',
  severities: { missing: 'low' },
  gaps: [],
  needsData: false,
  isOptIn: true,
  options: { parts: oneOrMany(oneOf(Object.keys(PARTS) as Part[])).default(USUAL_PARTS) },
  evaluate({ catalog, model, lineage, options }) {
    const { facts } = catalog.entity(model);
    const card = {
      model: facts,
      groups: (facts.mlModelProperties?.groups ?? []).map((group) => catalog.entity(group).facts),
      runs: trainersOf(catalog, model).map((run) => run.facts),
      reachesData: lineage.datasets.length > 0,
    };
    const missing = [...new Set(options.parts)].filter((part) => !PARTS[part][1](card));
    if (missing.length === 0) return { skipped: options.parts.length === 0 };
    const message = `The model card of ${shortName(model)} lacks ${missing.join(', ')}.`;
    const fix = `Write ${missing.map((part) => PARTS[part][0]).join(', ')} for it in DataHub.`;
    return { findings: [{ kind: 'missing', subject: model, path: [model], message, fix, items: missing }] };
  },
});
