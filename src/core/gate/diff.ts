import { type Finding, type Gap, type ModelReport, type Verdict, identityOf } from './report.ts';
import { type Outcome, outcomeOf, trailOf } from './trail.ts';

export interface VerdictChange {
  model: string;
  group?: string | null;
  serving?: boolean | null;
  /** Null before a model's first verdict, and once it is deleted or out of scope. */
  before: Verdict | null;
  after: Verdict | null;
  findings: { added: Finding[]; gone: (Finding & { outcome: Outcome })[] };
  gaps: { added: Gap[]; gone: Gap[] };
}

/** Undefined when the verdict has not changed: same status, same findings, same gaps. */
export function diffReports(model: string, before?: ModelReport, after?: ModelReport): VerdictChange | undefined {
  const findings = compare(before?.findings, after?.findings);
  const gaps = compare(before?.gaps, after?.gaps);
  const differences = findings.added.length + findings.gone.length + gaps.added.length + gaps.gone.length;
  if (before?.verdict === after?.verdict && differences === 0) return undefined;

  return {
    model,
    group: (after ?? before)?.group ?? null,
    serving: after?.serving ?? null,
    before: before?.verdict ?? null,
    after: after?.verdict ?? null,
    findings: {
      added: findings.added,
      gone: findings.gone.map((finding) => ({ ...finding, outcome: outcomeOf(trailOf(finding, before), after) })),
    },
    gaps,
  };
}

function compare<T extends Finding | Gap>(before: T[] = [], after: T[] = []): { added: T[]; gone: T[] } {
  const missingFrom = (items: T[], others: T[]): T[] => {
    const identities = new Set(others.map(identityOf));
    return items.filter((item) => !identities.has(identityOf(item)));
  };
  return { added: missingFrom(after, before), gone: missingFrom(before, after) };
}
