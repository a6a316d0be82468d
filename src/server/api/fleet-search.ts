import { VERDICTS, type Verdict } from '../../core/gate/report.ts';
import { compareText, getOrCreate } from '../../core/support/collections.ts';
import { nameOf } from '../../core/urn/urn.ts';
import type { FleetRow, Named } from './fleet.ts';

const MAX_FACET_VALUES = 500;

/** Every field must match, each by any one of its values. */
export interface FleetFilter {
  /** Words, each of which the model's name or URN holds. */
  q?: string;
  verdict?: Verdict[];
  rule?: string[];
  owner?: string[];
  domain?: string[];
}

export type Facets = Record<'verdict' | 'rule' | 'owner' | 'domain', { value: string; name: string; models: number }[]>;

export function filterFleet(rows: readonly FleetRow[], { q, verdict, rule, owner, domain }: FleetFilter): FleetRow[] {
  const hasWords = wordsTest(q);
  const [isOwner, isDomain] = [namedTest(owner), namedTest(domain)];
  return rows.filter(
    (row) =>
      (!verdict || verdict.includes(row.verdict)) &&
      (!rule || rule.some((id) => row.failingRules.includes(id) || row.unknownRules.includes(id))) &&
      (!owner || row.owners.some(isOwner)) &&
      (!domain || row.domains.some(isDomain)) &&
      hasWords(() => `${row.name} ${row.urn}`),
  );
}

/** Whether a text holds every word of `q`. Without words, the text is not even made. */
export function wordsTest(q = ''): (textOf: () => string) => boolean {
  const words = q.toLowerCase().match(/\S+/g);
  return (textOf) => {
    if (!words) return true;
    const text = textOf().toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

function namedTest(wanted: readonly string[] = []): (named: Named) => boolean {
  const folded = new Set(wanted.map((each) => each.toLowerCase()));
  const answers = new Map<string, boolean>();
  return ({ urn, name }) =>
    getOrCreate(answers, urn, () => [urn, nameOf(urn), name].some((each) => folded.has(each.toLowerCase())));
}

const facetsByRows = new WeakMap<readonly FleetRow[], Facets>();

/** What there is to filter by, with the number of models for each, most first. */
export function facetsOf(rows: readonly FleetRow[]): Facets {
  const tally = (valuesOf: (row: FleetRow) => Named[]): Facets['rule'] => {
    const counts = new Map<string, Facets['rule'][number]>();
    for (const { urn: value, name } of rows.flatMap(valuesOf))
      getOrCreate(counts, value, () => ({ value, name, models: 0 })).models++;
    return [...counts.values()]
      .sort((a, b) => b.models - a.models || compareText(a.value, b.value))
      .slice(0, MAX_FACET_VALUES);
  };
  const facets = facetsByRows.get(rows) ?? {
    verdict: VERDICTS.map((value) => ({
      value,
      name: value,
      models: rows.filter(({ verdict }) => verdict === value).length,
    })),
    rule: tally((row) => [...row.failingRules, ...row.unknownRules].map((id) => ({ urn: id, name: id }))),
    owner: tally((row) => row.owners),
    domain: tally((row) => row.domains),
  };
  facetsByRows.set(rows, facets);
  return facets;
}
