import type { Catalog } from '../../facts/catalog.ts';
import { isIngested } from '../../facts/entity.ts';
import { domainsOf, labelsIn, namesOf } from '../../facts/labels.ts';
import { ownersOf } from '../../facts/owners.ts';
import { propertiesIn } from '../../facts/properties.ts';
import { ColumnLabels } from '../../lineage/column-facts.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import type { Table } from '../../lineage/tables.ts';
import { sortedUnique } from '../../support/collections.ts';
import { entityTypeOf, nameOf, platformOf } from '../../urn/urn.ts';
import type { RuleContext } from '../rule.ts';
import type { Asset, CustomRuleContext, UsedColumn } from './module-api.ts';

/** Copies, so that a module cannot change what other rules see; and getters, so that it subscribes only to what it reads. */
export function moduleContext(
  { catalog, model, lineage }: RuleContext<object>,
  options: Record<string, unknown>,
  onRead: (what: 'tables' | 'columns') => void,
): CustomRuleContext {
  const assetOf = (urn: string): Asset => asset(catalog, { urn, members: [catalog.entity(urn)] });
  let columns: UsedColumn[] | undefined;
  return {
    model: assetOf(model),
    features: lineage.features.map(assetOf),
    get directTables() {
      onRead('tables');
      return lineage.direct.map((table) => asset(catalog, table));
    },
    get tables() {
      onRead('tables');
      return lineage.covered
        .filter((table) => !lineage.tables.isReference(table))
        .map((table) => asset(catalog, table));
    },
    get columns() {
      onRead('columns');
      return (columns ??= columnsOf(catalog, lineage));
    },
    options: structuredClone(options),
  };
}

function displayNames(catalog: Catalog, urns: readonly string[]): string[] {
  return sortedUnique(urns.flatMap((urn) => namesOf(catalog, urn).slice(-1)));
}

function asset(catalog: Catalog, { urn, members }: Table): Asset {
  const labels = (type: string): string[] =>
    members.flatMap(({ facts }) => labelsIn(catalog, facts)).filter((label) => entityTypeOf(label) === type);
  return {
    urn,
    name: nameOf(urn),
    platform: platformOf(urn),
    isIngested: members.some(isIngested),
    get tags() {
      return displayNames(catalog, labels('tag'));
    },
    get terms() {
      return displayNames(catalog, labels('glossaryTerm'));
    },
    get domains() {
      return displayNames(
        catalog,
        members.flatMap((member) => domainsOf(catalog, member.urn)),
      );
    },
    get owners() {
      return [...(ownersOf(catalog, urn)?.urns ?? [])];
    },
    get properties() {
      return Object.fromEntries(members.toReversed().flatMap(({ facts }) => [...propertiesIn(facts)]));
    },
  };
}

function columnsOf(catalog: Catalog, lineage: Lineage): UsedColumn[] {
  const labels = new ColumnLabels(catalog);
  const inputs = new Set(lineage.columns.knownInputs);
  return lineage.columns.columns.map((column) => ({
    urn: column.urn,
    name: column.name,
    table: asset(catalog, column.table),
    isInput: inputs.has(column),
    get nativeType() {
      return column.spellings
        .map(
          (each) =>
            catalog.entity(each.dataset).facts.schemaMetadata?.find(({ path }) => path === each.column)?.nativeType,
        )
        .find(Boolean);
    },
    get labels() {
      return displayNames(catalog, labels.of(column));
    },
  }));
}
