import { createHash } from 'node:crypto';
import type { Outcome, Trail } from '../gate/trail.ts';
import type { Severity } from '../rules/rule.ts';

/** How a finding or gap stopped being open. Only `fixed` is good news. A gap is `replaced` by another that may hide it. */
export type Ending = Exclude<Outcome, 'no-longer-checkable'> | 'waived' | 'replaced';

export type HitState = 'open' | 'no-longer-checkable' | Ending;

/** One finding or gap of one model, while it is open and after it has gone. */
export interface Hit {
  trail: Trail;
  /** Absent for a gap. */
  severity?: Severity;
  /** It blocks the model or, as a gap, is required. For one that has gone: it did. */
  holds: boolean;
  message: string;
  fix: string;
  state: HitState;
  /** When `state` last changed. */
  since: number;
  /** The gap that is in the way, while it is `no-longer-checkable` or `replaced`. */
  hiddenBy?: { subject: string; message: string };
}

/** One thing that is wrong or missing, with every model that it hits or lately did. */
export interface Cause {
  id: string;
  /** By model, worst first. */
  hits: Map<string, Hit[]>;
}

/** The findings of one rule at one subject are one cause. Slack messages and stored threads carry this id. */
export function findingCauseId(rule: string, subject: string): string {
  return idOf(`finding ${rule} ${subject}`);
}

/** So are all the gaps at one subject, since one missing link is a gap of several rules. */
export function gapCauseId(subject: string): string {
  return idOf(`gap  ${subject}`);
}

export function causeIdOf({
  trail: { rule, subject },
  severity,
}: {
  trail: Pick<Trail, 'rule' | 'subject'>;
  severity?: Severity;
}): string {
  return severity ? findingCauseId(rule, subject) : gapCauseId(subject);
}

/** Tells apart what one model has. It is also as much as a waiver names. */
export function remarkKeyOf({ rule, kind, subject }: { rule: string; kind?: string; subject?: string }): string {
  return [rule, kind, subject].join(' ');
}

function idOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}
