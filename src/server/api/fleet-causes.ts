import { type MissingLink, missingLinks } from '../../core/gate/coverage.ts';
import { SEVERITIES, type Severity, isAtLeast } from '../../core/rules/rule.ts';
import { compareText, getOrCreate } from '../../core/support/collections.ts';
import type { FleetRow } from './fleet.ts';

/** The findings of one rule at one subject, which is also what one Slack alert stands for. */
export interface RankedCause {
  rule: string;
  subject: string;
  /** The worst that it has for any model. */
  severity: Severity;
  models: number;
  blocked: number;
  /** A model for which it is at its worst. */
  sample: string;
}

/** So a cause that blocks comes before one of like reach that does not, and a far wider one is still not buried. */
const BLOCKED_COUNTS_AS = 10;

const causesByRows = new WeakMap<readonly FleetRow[], RankedCause[]>();
const linksByRows = new WeakMap<readonly FleetRow[], MissingLink[]>();

function reachOf({ models, blocked }: RankedCause): number {
  return models - blocked + BLOCKED_COUNTS_AS * blocked;
}

/** Those that hit the most models first, a blocked model counting for more. */
export function rankCauses(rows: readonly FleetRow[]): RankedCause[] {
  return getOrCreate(causesByRows, rows, () => {
    const causes = new Map<string, RankedCause>();
    for (const { urn, open } of rows) {
      const [hit, blocked] = [new Set<RankedCause>(), new Set<RankedCause>()];
      for (const { rule, subject, severity, blocking } of open.findings) {
        const blank = (): RankedCause => ({ rule, subject, severity, models: 0, blocked: 0, sample: urn });
        const cause = getOrCreate(causes, `${rule} ${subject}`, blank);
        if (!isAtLeast(cause.severity, severity)) Object.assign(cause, { severity, sample: urn });
        hit.add(cause);
        if (blocking) blocked.add(cause);
      }
      for (const cause of hit) cause.models++;
      for (const cause of blocked) cause.blocked++;
    }
    return [...causes.values()].sort(
      (a, b) =>
        reachOf(b) - reachOf(a) ||
        b.blocked - a.blocked ||
        SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
        compareText(a.subject, b.subject) ||
        compareText(a.rule, b.rule),
    );
  });
}

export function rankMissingLinks(rows: readonly FleetRow[]): MissingLink[] {
  return getOrCreate(linksByRows, rows, () => missingLinks(rows.map(({ urn, open: { gaps } }) => ({ urn, gaps }))));
}
