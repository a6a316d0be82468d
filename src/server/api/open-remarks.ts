import { LRUCache } from 'lru-cache';
import type { Finding, Gap, ModelReport } from '../../core/gate/report.ts';

export type OpenFinding = Pick<Finding, 'rule' | 'subject' | 'severity' | 'blocking'>;
export type OpenGap = Pick<Gap, 'rule' | 'kind' | 'subject' | 'required' | 'waived' | 'fix'>;

/** What is not waived in a report, as far as is needed to count causes over the fleet. */
export interface OpenRemarks {
  findings: OpenFinding[];
  gaps: OpenGap[];
}

/** Thousands of models can have one cause, and then hold one copy of it. */
const copies = new LRUCache<string, object>({ max: 20_000 });

function shared<T extends object>(remark: T): T {
  const key = Object.values(remark).join('\n');
  const copy = copies.get(key) as T | undefined;
  if (!copy) copies.set(key, remark);
  return copy ?? remark;
}

export function openRemarksOf({ findings, gaps }: ModelReport): OpenRemarks {
  return {
    findings: findings
      .filter(({ waived }) => !waived)
      .map(({ rule, subject, severity, blocking }) => shared({ rule, subject, severity, blocking })),
    gaps: gaps
      .filter(({ waived }) => !waived)
      .map(({ rule, kind, subject, required, waived, fix }) => shared({ rule, kind, subject, required, waived, fix })),
  };
}
