import { diffReports } from '../../core/gate/diff.ts';
import { type Finding, type ModelReport, identityOf } from '../../core/gate/report.ts';
import { isAtLeast } from '../../core/rules/rule.ts';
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
  if (before === after) return undefined;
  const change = diffReports(urn, before, after);
  const { findings, gaps } = change ?? { findings: { added: [], gone: [] }, gaps: { added: [], gone: [] } };
  // Under another policy a finding may begin to block, or a gap be required, and yet be the same one to a diff.
  const known = new Set(findings.added.map(identityOf));
  const added = [...findings.added, ...worseFindings(comparison).filter((finding) => !known.has(identityOf(finding)))];
  const wasRequired = new Set(before?.gaps.filter(({ required }) => required).map(identityOf));
  const nowRequired =
    after?.gaps.filter((gap) => gap.required && !gap.waived && !wasRequired.has(identityOf(gap))) ?? [];
  if (!change && added.length + nowRequired.length === 0) return undefined;
  return {
    urn,
    before: before?.verdict ?? null,
    after: after?.verdict ?? null,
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
