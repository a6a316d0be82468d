import type { CheckReport } from '../../core/gate/check-models.ts';
import type { VerdictChange } from '../../core/gate/diff.ts';
import type { Verdict } from '../../core/gate/report.ts';
import type { Severity } from '../../core/rules/rule.ts';
import type { Operation } from './operation.ts';

export const DECISIONS = ['proceed', 'review', 'stop'] as const;
export type Decision = (typeof DECISIONS)[number];

export const EVIDENCE_STATUSES = ['read', 'missing', 'failed', 'cut-short'] as const;

/** What `impact --format json` prints. */
export interface ImpactReport {
  schemaVersion: 1;
  decision: Decision;
  source: CheckReport['source'];
  checkedAt: string;
  baselinesConsulted: boolean;
  policyHash: string;
  /** Of the candidate policy, if there is one. */
  failOn: Severity;
  change: AssessedChange;
  /** Those whose verdict would change, the worst off first. */
  models: ModelImpact[];
  blastRadius: BlastRadius;
  evidence: Evidence[];
  risk: Risk;
  /** Suggestions in words. Nothing else in the report rests on them. */
  advice: Advice;
}

export type AssessedChange = { assets: ChangedAsset[] } & (
  { kind: 'operations'; operations: Operation[] } | { kind: 'metadata' } | { kind: 'policy'; policyHash: string }
);

export interface ChangedAsset {
  urn: string;
  /** The aspects that would say something else to the rules. */
  aspects: string[];
  /** Those that would be dropped, renamed, retyped, made nullable or labelled otherwise. */
  columns: string[];
}

export interface ModelImpact extends Omit<VerdictChange, 'model'> {
  urn: string;
  /** Only where `after` counts drift that the gate has no baseline to see: what the gate itself will then say. */
  onceApplied?: Verdict;
}

export interface BlastRadius {
  datasets: Dependant[];
  jobs: Dependant[];
  charts: Dependant[];
  dashboards: Dependant[];
  queries: Dependant[];
  owners: OwnerToTell[];
}

export interface Dependant {
  urn: string;
  name: string;
  /** What it reads, on a shortest way from a changed asset. */
  via: string;
  /** A table's other URNs. */
  siblings?: string[];
  /** A table's columns that column lineage derives from a changed column. */
  columns?: string[];
  owners: string[];
}

export interface OwnerToTell {
  urn: string;
  name: string;
  /** Theirs, among the changed assets, their dependants and the models whose verdict would change. */
  assets: string[];
}

export interface Evidence {
  about: 'asset' | 'schema' | 'label' | 'models' | 'lineage' | 'downstream' | 'queries';
  subject?: string;
  status: (typeof EVIDENCE_STATUSES)[number];
  message: string;
}

export interface Risk {
  /** The sum of the factors' points, from 0 to 100. */
  score: number;
  factors: { factor: string; count: number; each: number; most: number; points: number }[];
}

export interface Advice {
  validation: string[];
  migration: string[];
  rollback: string[];
}

export function isIncomplete({ status }: Evidence): boolean {
  return status !== 'read';
}
