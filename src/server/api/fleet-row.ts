import type { Catalog } from '../../core/facts/catalog.ts';
import { domainsOf, namesOf } from '../../core/facts/labels.ts';
import { groupsOf } from '../../core/facts/model-links.ts';
import { ownersOf } from '../../core/facts/owners.ts';
import { type CoverageStep, stepsToColumnLevel } from '../../core/gate/column-level.ts';
import { type ModelReport, VERDICTS, type Verdict, openCounts } from '../../core/gate/report.ts';
import {
  byNumbersInName,
  compareText,
  groupBy,
  listOf,
  reachable,
  sortedUnique,
} from '../../core/support/collections.ts';
import { shortName } from '../../core/urn/urn.ts';
import type { StoredVerdict } from '../../store/verdicts.ts';

export interface Named {
  urn: string;
  name: string;
}

export interface FleetRow extends Named, Pick<ModelReport, 'group' | 'serving'> {
  verdict: Verdict;
  verdictSince: string | null;
  /** When its verdict, findings or gaps last changed. */
  changedAt: string | null;
  failingRules: string[];
  /** Those of them with a finding that blocks. */
  blockingRules: string[];
  unknownRules: string[];
  /** Those that are not waived. */
  findings: number;
  gaps: number;
  /** Findings and gaps together. */
  waived: number;
  owners: Named[];
  /** `path` starts at the topmost domain, since two subdomains may have one name. */
  domains: (Named & { path: string })[];
  /** DataHub did not answer, so owners and domains may be missing. */
  isIncomplete?: true;
  /** The names of its inputs and label, and of their tables, to search by. */
  columnNames: string;
  coverageSteps: CoverageStep[];
}

/** Worst first. Rows sort by it, and a page goes on after one. */
export function sortKeyOf({ verdict, urn }: FleetRow): string {
  return `${VERDICTS.indexOf(verdict)}${urn}`;
}

export function rowOf(catalog: Catalog, { lastChange, since }: StoredVerdict, report: ModelReport): FleetRow {
  const { urn, verdict, rules, findings, gaps, inputs, label } = report;
  const named = (each: string): Named => ({ urn: each, name: namesOf(catalog, each).at(-1) ?? each });
  const pathTo = (domain: string): string =>
    [...reachable([domain], (each) => listOf(catalog.entity(each).facts.domainProperties?.parentDomain))]
      .reverse()
      .map((each) => named(each).name)
      .join(' › ');
  const domains = new Set([urn, ...groupsOf(catalog.entity(urn))].flatMap((each) => domainsOf(catalog, each)));
  const columns = [...inputs.map((input) => input.urn), ...listOf(label)];
  return {
    urn,
    name: shortName(urn),
    group: report.group ?? null,
    serving: report.serving ?? null,
    verdict,
    verdictSince: since ?? null,
    changedAt: lastChange?.time ?? null,
    failingRules: Object.keys(rules).filter((rule) => rules[rule] === 'fail'),
    blockingRules: sortedUnique(findings.filter(({ blocking }) => blocking).map(({ rule }) => rule)),
    unknownRules: Object.keys(rules).filter((rule) => rules[rule] === 'unknown'),
    ...openCounts(report),
    waived: [...findings, ...gaps].filter(({ waived }) => waived).length,
    owners: ownersOf(catalog, urn)?.urns.map(named) ?? [],
    domains: [...domains].map((domain) => ({ ...named(domain), path: pathTo(domain) })),
    columnNames: [...new Set(columns.flatMap((column) => shortName(column).split('#')))].join(' '),
    coverageSteps: stepsToColumnLevel(report),
  };
}

/** The registered model that it is a version of, or else the model itself. */
export function registeredAs({ group, urn }: FleetRow): string {
  return group ?? urn;
}

/** The versions of each registered model, the serving one first and then the newest, in the order of those first ones. */
export function byRegisteredModel(rows: readonly FleetRow[]): [FleetRow, ...FleetRow[]][] {
  const rankOf = ({ serving, verdict }: FleetRow): number =>
    serving === false ? 2 * VERDICTS.length : VERDICTS.indexOf(verdict) + (serving ? 0 : VERDICTS.length);
  return [...groupBy(rows, registeredAs).values()]
    .map((versions) => versions.sort((a, b) => rankOf(a) - rankOf(b) || byNumbersInName(b.urn, a.urn)))
    .map((versions) => ({ versions, key: sortKeyOf(versions[0]) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ versions }) => versions);
}
