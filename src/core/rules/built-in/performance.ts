import { z } from 'zod';
import type { Facts } from '../../facts/aspects.ts';
import type { Catalog } from '../../facts/catalog.ts';
import { trainersOf } from '../../lineage/training-time.ts';
import { distinctBy, groupBy } from '../../support/collections.ts';
import { mapping, oneOf, oneOrMany, word, writtenAs } from '../../support/schemas.ts';
import { listSome } from '../../support/text.ts';
import { shortName } from '../../urn/urn.ts';
import { directionOf } from '../helpers/metric-directions.ts';
import { impliesTrainingSet, namesTrainingSet, splitRankOf } from '../helpers/metric-splits.ts';
import { type ServingVersion, rivalsOf } from '../helpers/serving-version.ts';
import { defineRule } from '../rule.ts';

const GAPS = ['missing-metric', 'unparsable-metric', 'unknown-direction', 'unknown-serving-version'] as const;
type Kind = 'regression' | 'bound' | (typeof GAPS)[number];

const PERCENTAGE = /^\d+(\.\d+)?\s*%$/;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** 0.91 - 0.90 is a little more than 0.01 in floating point. */
const ROUNDING = 1e-12;

const tolerance = writtenAs(
  z.custom<number | string>(
    (value) => (typeof value === 'number' ? value >= 0 : typeof value === 'string' && PERCENTAGE.test(value)),
    'expected a number that is not negative, or a percentage such as 2%',
  ),
  () => z.union([z.number().nonnegative(), z.string().regex(PERCENTAGE)]),
);

const metricSettings = mapping({
  better: oneOf(['higher', 'lower']).optional(),
  tolerance: tolerance.optional(),
  min: z.number().optional(),
  max: z.number().optional(),
});
type NamedSettings = z.output<typeof metricSettings> & { name: string };

/** By lower-cased name. */
type Metrics = Map<string, { name: string; written: string }>;

interface Rival extends ServingVersion {
  metrics: Metrics;
  isGuess?: boolean;
}

interface Reading {
  model: string;
  written?: string;
  isGuess?: boolean;
}

interface Remark {
  kind: Kind;
  words: string;
  key: string;
}

const FIXES: Record<Kind, string> = {
  regression: 'Keep the serving version, or waive this finding if the loss is accepted.',
  bound: 'Train a version that meets the bound, or change it under rules.performance.metrics.',
  'missing-metric': 'Log the metric in the training run, and ingest the model again.',
  'unparsable-metric': 'Log the metric as a plain number, and ingest the model again.',
  'unknown-serving-version':
    "Give the version that serves the alias champion: regate reads MLflow's aliases itself when MLFLOW_TRACKING_URI is set. Or list your own alias in rules.performance.productionAliases, or set the version tag regate.serving=true.",
  'unknown-direction': 'Set better: higher or better: lower for it under rules.performance.metrics.',
};

/** Whether a new version is worse than the one that is serving, or any version worse than a fixed bound. */
export const performance = defineRule({
  id: 'performance',
  severities: { regression: 'high', bound: 'high' },
  gaps: GAPS,
  evidence: ['mlModelProperties'],
  needsData: false,
  options: {
    metrics: z.record(z.string(), metricSettings).default({}),
    tolerance: tolerance.default('1%'),
    otherMetrics: oneOf(['compare', 'ignore']).default('compare'),
    productionAliases: oneOrMany(word).default([]),
  },
  evaluate({ catalog, model, options }) {
    const { serving, suspects = [] } = rivalsOf(catalog, model, options.productionAliases);
    const own = metricsOf(catalog, model);
    const named = new Map<string, NamedSettings>();
    for (const [name, settings] of Object.entries(options.metrics))
      named.set(name.toLowerCase(), { ...named.get(name.toLowerCase()), name, ...settings });

    const toCompareWith = (theirs: Metrics): [string, NamedSettings][] => {
      // A version that overfits less scores worse on its training set, and is the better for it.
      const isOnTrainingSet = (name: string): boolean =>
        namesTrainingSet(name) || [own, theirs].some((metrics) => impliesTrainingSet(name, metrics.keys()));
      const comparable =
        options.otherMetrics === 'compare'
          ? [...theirs].filter(([key, { name }]) => !named.has(key) && directionOf(name) && !isOnTrainingSet(name))
          : [];
      const shared = comparable.filter(([key]) => own.has(key));
      // Metrics come and go between versions. Only with none in common is there nothing to go by.
      const all = [...named, ...(shared.length > 0 || named.size > 0 ? shared : comparable)];
      return all.sort(([, a], [, b]) => splitRankOf(a.name) - splitRankOf(b.name));
    };
    const remarksOn = (metrics: [string, NamedSettings][], rival?: Rival): Remark[] =>
      metrics.flatMap(([key, settings]) =>
        judge(
          { tolerance: options.tolerance, ...settings },
          { model, written: own.get(key)?.written },
          rival && { model: rival.urn, written: rival.metrics.get(key)?.written, isGuess: rival.isGuess },
        ).map(([kind, words]) => ({
          kind: kind === 'regression' && rival?.isUnsure ? 'unknown-serving-version' : kind,
          words,
          key,
        })),
      );

    const known = serving && { ...serving, metrics: metricsOf(catalog, serving.urn) };
    const judged = known
      ? toCompareWith(known.metrics)
      : [...named].filter(([, settings]) => 'min' in settings || 'max' in settings);
    const againstSuspects = suspects.flatMap((urn) => {
      // MLflow's connector copies a run's metrics to the version, which spares reading a run for each.
      const copied = byName([catalog.entity(urn).facts.mlModelProperties]);
      const metrics = copied.size > 0 ? copied : metricsOf(catalog, urn);
      return remarksOn(toCompareWith(metrics), { urn, metrics, isUnsure: true, isGuess: true });
    });
    // A guess is worth a word only if it would be a regression, and the newest such version makes the point.
    const doubts = distinctBy(
      againstSuspects.filter(({ kind }) => kind === 'unknown-serving-version'),
      ({ key }) => key,
    );
    const remarks = [...remarksOn(judged, known), ...doubts];
    const worded = [...groupBy(remarks, ({ kind }) => kind)].map(([kind, alike]) => ({
      kind,
      subject: model,
      message: `${listSome(
        alike.map(({ words }) => words),
        5,
        '; ',
      )}.`,
      fix: FIXES[kind],
      items: alike.map(({ key }) => key),
    }));
    return {
      findings: worded.flatMap(({ kind, ...rest }) =>
        kind === 'regression' || kind === 'bound' ? { kind, ...rest, path: [model] } : [],
      ),
      gaps: worded.flatMap(({ kind, ...rest }) => (kind === 'regression' || kind === 'bound' ? [] : { kind, ...rest })),
      skipped: judged.length + doubts.length === 0,
      judged: { regression: known ? judged.map(([key]) => key) : [] },
    };
  },
});

/** Vertex AI writes them on the run alone. */
function metricsOf(catalog: Catalog, model: string): Metrics {
  const startOf = (run: Facts): number => run.dataProcessInstanceProperties?.startedAt ?? 0;
  const runs = trainersOf(catalog, model)
    .map(({ facts }) => facts)
    .sort((a, b) => startOf(a) - startOf(b));
  return byName([...runs.map((run) => run.mlTrainingRunProperties), catalog.entity(model).facts.mlModelProperties]);
}

function byName(holders: ({ metrics?: Record<string, string> } | undefined)[]): Metrics {
  return new Map(
    holders
      .flatMap((each) => Object.entries(each?.metrics ?? {}))
      .map(([name, written]) => [name.toLowerCase(), { name, written }]),
  );
}

function judge(metric: NamedSettings, own: Reading, serving?: Reading): [Kind, string][] {
  const { name, min = -Infinity, max = Infinity, tolerance: allowed = 0 } = metric;
  const remarks: [Kind, string][] = [];
  const valueOf = ({ model, written }: Reading): number | undefined => {
    if (written !== undefined && NUMBER.test(written.trim()) && Number.isFinite(Number(written)))
      return Number(written);
    if (written === undefined) remarks.push(['missing-metric', `${shortName(model)} has no metric ${name}`]);
    else
      remarks.push([
        'unparsable-metric',
        `${name} of ${shortName(model)} is ${JSON.stringify(written)}, which is not a number`,
      ]);
    return undefined;
  };

  const value = valueOf(own);
  if (value !== undefined && (value < min || value > max)) {
    remarks.push([
      'bound',
      `${name} is ${shortened(value, value < min ? min : max)}, ${value < min ? `below the minimum of ${min}` : `above the maximum of ${max}`}`,
    ]);
  }
  if (!serving || namesTrainingSet(name)) return remarks;

  const better = metric.better ?? directionOf(name);
  const isBounded = metric.min !== undefined || metric.max !== undefined;
  if (!better)
    return isBounded ? remarks : [...remarks, ['unknown-direction', `Nothing says whether a higher ${name} is better`]];
  const before = valueOf(serving);
  if (value === undefined || before === undefined) return remarks;
  const margin = typeof allowed === 'number' ? allowed : (Math.abs(before) * parseFloat(allowed)) / 100;
  if ((better === 'higher' ? before - value : value - before) > margin + ROUNDING * Math.abs(before)) {
    const rival = serving.isGuess
      ? `${shortName(serving.model)}, which may be the one that serves`
      : `the serving version ${shortName(serving.model)}`;
    remarks.push([
      'regression',
      `${name} is ${shortened(value, before)}, against ${shortened(before, value)} for ${rival} (tolerance ${allowed})`,
    ]);
  }
  return remarks;
}

/** Metrics are logged with 16 digits. Four decimals do, unless more are needed to tell it from the other, or from 0. */
function shortened(value: number, other: number): number {
  const scale = Math.min(Math.abs(value - other), Math.abs(value) || 1);
  const decimals = Math.max(4, 1 - Math.floor(Math.log10(scale)));
  return decimals > 15 ? value : Number(value.toFixed(decimals));
}
