import { isAtLeast } from '../../rules/rule.ts';
import { diffReports } from '../diff.ts';
import { type Finding, type ModelReport, identityOf } from '../report.ts';
import type { ModelImpact } from './report.ts';

/** One model, gated as things are and as they would be. A report is absent while the model is out of scope. */
export interface Comparison {
  urn: string;
  before?: ModelReport;
  after?: ModelReport;
  /** `after` as the gate will have it, with no drift foreseen. */
  applied?: ModelReport;
}

export function impactOn(comparison: Comparison): ModelImpact | undefined {
  const { urn, before, after, applied } = comparison;
  const change = before === after ? undefined : diffReports(urn, before, after);
  if (!change) return undefined;
  const { findings, gaps } = change;
  // Under another `failOn` a finding is the same one, and yet the reason for the new verdict.
  const known = new Set(findings.added.map(identityOf));
  const added = [...findings.added, ...worseFindings(comparison).filter((finding) => !known.has(identityOf(finding)))];
  const wasRequired = new Set(before?.gaps.filter(({ required }) => required).map(identityOf));
  const nowRequired =
    after?.gaps.filter((gap) => gap.required && !gap.waived && !wasRequired.has(identityOf(gap))) ?? [];
  return {
    urn,
    before: change.before,
    after: change.after,
    onceApplied: applied === after ? undefined : applied?.verdict,
    findings: { ...findings, added },
    gaps: { ...gaps, added: [...new Set([...gaps.added, ...nowRequired])] },
  };
}

/** The unwaived findings that are new, graver than they were, or blocking where they were not. */
export function worseFindings({ before, after }: Comparison): Finding[] {
  const keyOf = ({ rule, kind, subject }: Finding): string => `${rule} ${kind} ${subject}`;
  const earlier = new Map(before?.findings.filter(({ waived }) => !waived).map((each) => [keyOf(each), each]));
  return (after?.findings ?? []).filter((finding) => {
    const was = earlier.get(keyOf(finding));
    return (
      !finding.waived && (!was || !isAtLeast(was.severity, finding.severity) || (finding.blocking && !was.blocking))
    );
  });
}
