import { type RegistryKey, versionNumberOf } from '../facts/registry.ts';
import { nameOf, platformOf } from '../urn/urn.ts';
import { type CoverageLevel, coverageOf } from './column-level.ts';
import type { ModelReport } from './report.ts';
import type { WritePlan } from './write-plan.ts';

/** With one of these gaps, the server's version of that number may be another model. */
const NOT_MATCHED_IN_MLFLOW = ['not-in-mlflow', 'mlflow-unavailable'];

/** As much of a verdict as is needed by whatever goes over the whole fleet. */
export interface VerdictSummary extends Pick<ModelReport, 'verdict' | 'serving' | 'teams'> {
  coverage: CoverageLevel;
  /** It has at some time had a verdict other than `unknown`. */
  wasConclusive: boolean;
  /** The version in MLflow, if the verdict may be written on it. */
  mlflow?: RegistryKey;
}

export function summarise(report: ModelReport, plan: WritePlan | undefined, wasConclusive: boolean): VerdictSummary {
  const { verdict, serving, teams } = report;
  return {
    verdict,
    serving,
    teams,
    coverage: coverageOf(report),
    wasConclusive: wasConclusive || verdict !== 'unknown',
    mlflow: plan?.isModelWritable ? mlflowVersionOf(report) : undefined,
  };
}

function mlflowVersionOf({ urn, group, gaps }: ModelReport): RegistryKey | undefined {
  if (!group || platformOf(group) !== 'mlflow' || gaps.some(({ kind }) => NOT_MATCHED_IN_MLFLOW.includes(kind)))
    return undefined;
  const version = versionNumberOf(urn, group);
  return version === undefined ? undefined : { name: nameOf(group), version };
}
