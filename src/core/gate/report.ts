import type { Owners } from '../facts/owners.ts';
import type { Declaration } from '../lineage/declarations.ts';
import type { TimeSource } from '../lineage/training-time.ts';
import type { InputOrigin } from '../lineage/worked-out.ts';
import type { RuleFinding, RuleGap, Severity } from '../rules/rule.ts';
import type { CitedHidden } from './hidden.ts';

/** Worst first. */
export const VERDICTS = ['block', 'unknown', 'warn', 'pass'] as const;
export type Verdict = (typeof VERDICTS)[number];

export type RuleStatus = 'fail' | 'unknown' | 'pass' | 'skipped';

export interface CitedWaiver {
  id: string;
  reason: string;
  by: string;
  expires: string;
}

export interface Waivable {
  waived: boolean;
  waiver?: CitedWaiver;
  /** The one that would cover it, had it not expired. */
  expiredWaiver?: CitedWaiver;
}

export interface Finding extends Omit<RuleFinding, 'evidenceAt'>, Waivable {
  rule: string;
  severity: Severity;
  /** Unwaived, and at or above `failOn`. */
  blocking: boolean;
  /** It rests on a guess at the model's inputs or label, and so never blocks. */
  guess?: true;
  /** When the evidence was recorded, in ISO 8601. Null where the catalog does not say. */
  evidenceTime: string | null;
  /** Of the subject. */
  owners?: Owners;
}

export interface Gap extends RuleGap, Waivable {
  rule: string;
  /** Its rule is required, so unless waived it makes the verdict `unknown`. */
  required: boolean;
  /** The other URNs of the subject's table, if it has any. */
  siblings?: string[];
}

/** A model's verdict with its evidence, as `check --format json` prints it. */
export interface ModelReport {
  urn: string;
  /** The registered model that this is a version of. */
  group: string | null;
  /** Null where nothing says which version serves. */
  serving: boolean | null;
  aliases?: string[];
  /** The names of the groups of people that own it. */
  teams?: string[];
  verdict: Verdict;
  rules: Record<string, RuleStatus>;
  upstreamDatasets: string[];
  assumedSources: string[];
  /** Columns, or datasets where all their columns are meant. */
  inputs: { urn: string; origin: InputOrigin }[];
  /** Where the model is served. */
  deployments: string[];
  /** The column that it predicts. */
  label?: string;
  labelOrigin?: Declaration['labelOrigin'];
  /** The training time that schemas were compared with, and where it came from. */
  trained?: { at: string; source: TimeSource };
  /** By `rule/kind`, the items that were looked at, where a rule says: the metrics held against the serving version. */
  judged: Record<string, string[] | undefined>;
  findings: Finding[];
  gaps: Gap[];
}

export function verdictOf(findings: readonly Finding[], gaps: readonly Gap[]): Verdict {
  if (findings.some((finding) => finding.blocking)) return 'block';
  if (gaps.some((gap) => gap.required && !gap.waived)) return 'unknown';
  return [...findings, ...gaps].some((each) => !each.waived) ? 'warn' : 'pass';
}

export function statusOf(findings: readonly Finding[], gaps: readonly Gap[], skipped: boolean): RuleStatus {
  if (findings.some((finding) => !finding.waived)) return 'fail';
  if (gaps.some((gap) => !gap.waived)) return 'unknown';
  return skipped ? 'skipped' : 'pass';
}

export function worstVerdict(reports: readonly ModelReport[], hidden: readonly CitedHidden[] = []): Verdict {
  const verdicts = [
    ...reports.map(({ verdict }) => verdict),
    ...hidden.filter(({ required }) => required).map(() => 'unknown'),
  ];
  return VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? 'unknown';
}

/** What makes a finding or gap the same one. Messages are left out, since they hold times. */
export function identityOf(item: Finding | Gap): string {
  return [item.rule, item.kind, item.subject, 'severity' in item ? item.severity : '', item.waived].join(' ');
}

export function openCounts({ findings, gaps }: ModelReport): { findings: number; gaps: number } {
  return {
    findings: findings.filter(({ waived }) => !waived).length,
    gaps: gaps.filter(({ waived }) => !waived).length,
  };
}

/** Than a verdict that was written somewhere, which may be absent or anything. */
export function isNoBetter(verdict: Verdict, written: string | undefined): boolean {
  const position = VERDICTS.findIndex((each) => each === written);
  return position < 0 || VERDICTS.indexOf(verdict) <= position;
}

/** Whether it is a gap in the way to the data, and not in what is known about an asset on it. */
export function breaksLineage(remark: Finding | Gap): boolean {
  return 'required' in remark && (remark.rule === 'lineage' || remark.columns !== undefined);
}
