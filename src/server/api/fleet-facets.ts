import { VERDICTS } from '../../core/gate/report.ts';
import { cachedOn } from '../../core/support/cache.ts';
import { compareText, getOrCreate, groupBy } from '../../core/support/collections.ts';
import { type FleetRow, type Named, registeredAs } from './fleet-row.ts';
import { type FleetFilter, filterFleet } from './fleet-search.ts';

const MAX_FACET_VALUES = 500;

export type Facet = { value: string; name: string; models: number }[];
export type Facets = Record<'verdict' | 'rule' | 'owner' | 'domain', Facet>;

/** What counts as one model. */
type Identity = (row: FleetRow) => string;

const VALUES: Record<keyof Facets, (row: FleetRow) => Named[]> = {
  verdict: ({ verdict }) => [{ urn: verdict, name: verdict }],
  rule: (row) => [...row.failingRules, ...row.unknownRules].map((id) => ({ urn: id, name: id })),
  owner: (row) => row.owners,
  domain: (row) => row.domains.map(({ urn, path }) => ({ urn, name: path })),
};

const eachVersion: Identity = ({ urn }) => urn;

/** What there is to filter by, with the number of versions for each. */
export const facetsOf = cachedOn((rows: readonly FleetRow[]) => facetsBy((name) => tally(rows, name, eachVersion)));

const foldedFacetsOf = cachedOn((rows: readonly FleetRow[]) => facetsBy((name) => tally(rows, name, registeredAs)));

/** Each value with the length of the list that choosing it gives, while the other filters stay as they are. */
export function matchingFacets(rows: readonly FleetRow[], filter: FleetFilter, fold: boolean): Facets {
  return facetsBy((name) => {
    const others = { ...filter, [name]: undefined };
    if (Object.values(others).every((value) => value === undefined))
      return (fold ? foldedFacetsOf : facetsOf)(rows)[name];
    return tally(filterFleet(rows, others), name, fold ? registeredAs : eachVersion);
  });
}

function facetsBy(facetOf: (name: keyof Facets) => Facet): Facets {
  return { verdict: facetOf('verdict'), rule: facetOf('rule'), owner: facetOf('owner'), domain: facetOf('domain') };
}

/** The verdicts in their order, and other values with the most models first. */
function tally(rows: readonly FleetRow[], facet: keyof Facets, identityOf: Identity): Facet {
  const found = new Map<string, { name: string; models: Set<string> }>();
  for (const row of rows)
    for (const { urn, name } of VALUES[facet](row))
      getOrCreate(found, urn, () => ({ name, models: new Set<string>() })).models.add(identityOf(row));
  if (facet === 'verdict')
    return VERDICTS.map((value) => ({ value, name: value, models: found.get(value)?.models.size ?? 0 }));
  const namesakes = groupBy(found.values(), ({ name }) => name);
  return [...found]
    .map(([value, { name, models }]) => ({
      value,
      name: (namesakes.get(name)?.length ?? 0) > 1 ? `${name} (${value.replace(/^urn:li:/, '')})` : name,
      models: models.size,
    }))
    .sort((a, b) => b.models - a.models || compareText(a.value, b.value))
    .slice(0, MAX_FACET_VALUES);
}
