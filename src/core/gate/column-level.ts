import { compareText, distinctBy, groupBy } from '../support/collections.ts';
import { rootGapAmong } from './consequences.ts';
import type { ModelReport } from './report.ts';

/** How far a model's data could be followed: column by column all the way, only in part, or not at all. */
export const COVERAGE_LEVELS = ['columns', 'partial', 'none'] as const;
export type CoverageLevel = (typeof COVERAGE_LEVELS)[number];

const CUT_OFF = ['no-data', 'guessed-inputs'];
/** The kinds of gap behind which there may be columns that were not looked at. */
const HIDES_COLUMNS = new Set([
  ...CUT_OFF,
  'bad-declaration',
  'forbidden',
  'limit',
  'lost-upstreams',
  'missing-column',
  'missing-sibling',
  'never-ingested',
  'no-column-lineage',
  'no-schema',
  'no-source',
  'unknown-input',
  'unreadable',
  'unresolved-reference',
]);

/** One thing to supply before a model is checked column by column. */
export interface CoverageStep {
  kind: string;
  /** Null where each model lacks it for itself. */
  subject: string | null;
  fix: string;
}

export interface NextStep extends CoverageStep {
  /** The models that need it. */
  models: number;
  /** Those for which nothing else is known to be missing. Taking the step may bring more gaps to light. */
  gain: number;
}

/** Of the versions that serve, or may. */
export interface CoverageShare {
  serving: number;
  checked: number;
}

const DECLARE_INPUTS: CoverageStep = {
  kind: 'possible-inputs',
  subject: null,
  fix: 'Declare the columns that the model reads: regate declare MODEL --suggest lists candidates.',
};

/** None if the model is checked at column level. A waived gap counts too, since what it hides is still not checked. */
export function stepsToColumnLevel({ urn, inputs, gaps }: ModelReport): CoverageStep[] {
  const hiding = gaps.filter(({ kind }) => HIDES_COLUMNS.has(kind)).map((gap) => ({ ...gap, waived: false }));
  const steps = hiding
    .map(rootGapAmong(hiding))
    .map(({ kind, subject, fix }): CoverageStep => ({ kind, subject: subject === urn ? null : subject, fix }));
  const isExplained = steps.some(({ kind }) => CUT_OFF.includes(kind) || kind === 'unresolved-reference');
  const areInputsKnown = inputs.length > 0 && inputs.every(({ origin }) => origin !== 'possible');
  return distinctBy(areInputsKnown || isExplained ? steps : [DECLARE_INPUTS, ...steps], keyOf);
}

export function coverageOf(report: ModelReport): CoverageLevel {
  const steps = stepsToColumnLevel(report);
  if (steps.length === 0) return 'columns';
  return report.upstreamDatasets.length === 0 || steps.some(({ kind }) => CUT_OFF.includes(kind)) ? 'none' : 'partial';
}

/** Where nothing says which version serves, each counts, as it does for alerts. */
export function mayServe({ serving }: { serving?: boolean | null }): boolean {
  return serving !== false;
}

/** The step that would bring the most models to column level, or else nearer to it. */
export function nextStepAmong(stepsByModel: readonly (readonly CoverageStep[])[]): NextStep | undefined {
  const needs = stepsByModel.flatMap((steps) => steps.map((step) => ({ step, isLast: steps.length === 1 })));
  return [...groupBy(needs, ({ step }) => keyOf(step)).values()]
    .map((alike) => ({ ...alike[0].step, models: alike.length, gain: alike.filter(({ isLast }) => isLast).length }))
    .sort((a, b) => b.gain - a.gain || b.models - a.models || compareText(keyOf(a), keyOf(b)))[0];
}

function keyOf({ kind, subject }: CoverageStep): string {
  return `${kind} ${subject}`;
}
