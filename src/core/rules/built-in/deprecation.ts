import type { Facts } from '../../facts/aspects.ts';
import { isLesserSpelling } from '../../facts/case-twins.ts';
import type { Catalog } from '../../facts/catalog.ts';
import { isRemoved } from '../../facts/entity.ts';
import { containersOf } from '../../facts/labels.ts';
import { fieldEntitiesOf, schemaPathsOf, schemalessHolders } from '../../lineage/column-facts.ts';
import type { Column } from '../../lineage/columns.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import type { Table } from '../../lineage/tables.ts';
import { gather } from '../../support/collections.ts';
import { entityTypeOf, flowOf, shortName } from '../../urn/urn.ts';
import { independentRootCauses, weigh } from '../helpers/offenders.ts';
import { defineRule } from '../rule.ts';

type Kind = 'deprecated' | 'deleted';

const APPLIES: Record<Kind, (facts: Facts) => boolean> = {
  deprecated: (facts) => facts.deprecation === true || facts.datasetDeprecation === true,
  deleted: (facts) => facts.status === 'removed',
};

const FIXES: Record<Kind, string> = {
  deprecated: 'Move what reads it to its replacement, or ask its owner to lift the deprecation.',
  deleted: 'Restore it, or take it out of the lineage of what reads it.',
};

/** Whether something the model depends on is going away, or has gone. */
export const deprecation = defineRule({
  id: 'deprecation',
  severities: { deprecated: 'high', deleted: 'critical' },
  gaps: [],
  evidence: ['deprecation', 'datasetDeprecation', 'status'],
  needsData: true,
  options: {},
  evaluate(context) {
    const { catalog, lineage } = context;
    const findings = gather(['deprecated', 'deleted'] as const, (kind) => {
      const applies = (urn: string): boolean => APPLIES[kind](catalog.entity(urn).facts);
      const weightOf = ({ urn }: { urn: string }): string => weigh(context, kind, urn);
      const tables = lineage.covered.filter((table) =>
        kind === 'deleted' ? isDeleted(lineage, table) : table.members.some(({ urn }) => applies(urn)),
      );
      const columns = lineage.columns.columns.filter(
        (column) => !tables.includes(column.table) && fieldEntitiesOfColumn(catalog, column).some(APPLIES[kind]),
      );
      const paths = [
        ...independentRootCauses(tables, (table) => lineage.consumersOf(table), weightOf).map(({ urn }) =>
          lineage.pathFrom(urn),
        ),
        ...independentRootCauses(columns, (column) => lineage.columns.downstreamsOf(column), weightOf).map(
          (column) => lineage.columns.trace(column).path,
        ),
        ...[...lineage.links, ...jobsRelied(lineage, applies)].filter(applies).map((urn) => lineage.pathFrom(urn)),
        ...(kind === 'deprecated' ? enclosurePaths(catalog, lineage) : []),
      ];
      return paths.map((path) => {
        const [subject = ''] = path;
        return {
          kind,
          subject,
          path,
          message: `${shortName(subject)} is ${kind}, and the model depends on it.`,
          fix: FIXES[kind],
        };
      });
    });
    return { findings };
  },
});

/** A sibling link outlives a renamed dbt node, so a deleted sibling counts only while something still reads it. */
function isDeleted({ tables }: Lineage, table: Table): boolean {
  const isMember = (urn: string): boolean => table.members.some((member) => member.urn === urn);
  const isRead = (dataset: string): boolean =>
    [...tables.walk.upstreams].some(([reader, upstreams]) => !isMember(reader) && upstreams.includes(dataset));
  return table.members.some(
    (member) =>
      isRemoved(member) && !isLesserSpelling(member, table.members) && (member.urn === table.urn || isRead(member.urn)),
  );
}

/** A retired job keeps its output edges, so it counts only where no other job has taken over the table. */
function jobsRelied({ covered, tables }: Lineage, isRetired: (job: string) => boolean): string[] {
  return gather(covered, (table) => {
    const jobs = tables.writersOf(table).filter((writer) => entityTypeOf(writer) === 'dataJob');
    return jobs.every(isRetired) ? jobs : [];
  });
}

function fieldEntitiesOfColumn(catalog: Catalog, column: Column): Facts[] {
  if (column.table.members.every(({ columnFacts }) => columnFacts.size === 0)) return [];
  const holders = column.spellings
    .map(({ dataset, column: path }) => ({ table: catalog.entity(dataset), path }))
    .filter(({ table, path }) => schemaPathsOf(table).has(path));
  return gather(
    [...holders, ...schemalessHolders(column).map((table) => ({ table, path: column.name }))].filter(
      ({ table }) => !isRemoved(table),
    ),
    ({ table, path }) => fieldEntitiesOf(table, path),
  );
}

/** Deprecating a container, a feature table or a flow deprecates what is in it. */
function enclosurePaths(catalog: Catalog, lineage: Lineage): string[][] {
  const isRetired = (urn: string): boolean =>
    Object.values(APPLIES).some((applies) => applies(catalog.entity(urn).facts));
  const jobs = jobsRelied(lineage, (job) => isRetired(job) || isRetired(flowOf(job)));
  const enclosuresOf = (urn: string): string[][] => {
    if (entityTypeOf(urn) === 'dataJob') return [[flowOf(urn)]];
    const containers = containersOf(catalog, urn).map((_, i, all) => all.slice(0, i + 1).reverse());
    return [...containers, ...(catalog.entity(urn).incoming.featureTables ?? []).map((table) => [table])];
  };
  return gather([...lineage.covered.map(({ urn }) => urn), ...lineage.links, ...jobs], (urn) =>
    enclosuresOf(urn)
      .filter(([outermost = '']) => APPLIES.deprecated(catalog.entity(outermost).facts))
      .map((enclosures) => [...enclosures, ...lineage.pathFrom(urn)]),
  );
}
