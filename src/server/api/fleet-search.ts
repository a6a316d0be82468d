import type { Verdict } from '../../core/gate/report.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { wordsTest } from '../../core/support/text.ts';
import { nameOf } from '../../core/urn/urn.ts';
import type { FleetRow, Named } from './fleet-row.ts';

/** Every field must match, each by any one of its values. */
export interface FleetFilter {
  /** Words, each of which the model's name or URN holds. */
  q?: string;
  /** Words, each of which the names of its inputs and label hold. */
  column?: string;
  verdict?: Verdict[];
  rule?: string[];
  owner?: string[];
  domain?: string[];
}

export function filterFleet(rows: readonly FleetRow[], filter: FleetFilter): FleetRow[] {
  const { q, column, verdict, rule, owner, domain } = filter;
  const [hasWords, hasColumn] = [wordsTest(q), wordsTest(column?.replaceAll('#', ' '))];
  const [isOwner, isDomain] = [namedTest(owner), namedTest(domain)];
  return rows.filter(
    (row) =>
      (!verdict || verdict.includes(row.verdict)) &&
      (!rule || rule.some((id) => row.failingRules.includes(id) || row.unknownRules.includes(id))) &&
      (!owner || row.owners.some(isOwner)) &&
      (!domain || row.domains.some(isDomain)) &&
      hasColumn(() => row.columnNames) &&
      hasWords(() => `${row.name} ${row.urn} ${row.group ?? ''}`),
  );
}

function namedTest(wanted: readonly string[] = []): (named: Named) => boolean {
  const folded = new Set(wanted.map((each) => each.toLowerCase()));
  const answers = new Map<string, boolean>();
  return ({ urn, name }) =>
    getOrCreate(answers, urn, () => [urn, nameOf(urn), name].some((each) => folded.has(each.toLowerCase())));
}
