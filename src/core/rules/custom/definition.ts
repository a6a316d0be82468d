import type { Severity } from '../rule.ts';

/** What a policy says of every custom rule. */
export interface Definition {
  id: string;
  severity: Severity;
  /** In place of the rule's own advice. */
  fix?: string;
}
