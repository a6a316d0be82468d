import type { Catalog } from '../../facts/catalog.ts';
import { type Entity, isRemoved } from '../../facts/entity.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import { gather, groupBy } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { entityTypeOf, flowOf, isModel, nameOf, parseColumnUrn, shortName, tableOrSelf } from '../../urn/urn.ts';
import { furthestUpstream } from '../helpers/offenders.ts';
import { type RuleFinding, defineRule } from '../rule.ts';

/** By DataHub's numbers, from 0. */
const PRIORITIES = ['critical', 'high', 'medium', 'low'] as const;
type Kind = (typeof PRIORITIES)[number] | 'no-priority';

/** Whether someone has said that the model or an upstream asset is in trouble. */
export const incidents = defineRule({
  id: 'incidents',
  // Nobody has said that an incident with no priority is a small one.
  severities: { critical: 'critical', high: 'high', medium: 'medium', low: 'low', 'no-priority': 'high' },
  gaps: [],
  needsData: true,
  options: {},
  evaluate(context) {
    const { catalog, model, lineage } = context;
    const onTables = gather(lineage.covered, (table) => {
      const active = gather(table.members, ({ urn }) => incidentsOn(catalog, lineage, urn));
      return describe(table.urn, active).map((offence) => ({ ...offence, table }));
    });
    const onOthers = gather(otherAssets(catalog, model, lineage), ([subject, pathOf]) =>
      describe(subject, incidentsOn(catalog, lineage, subject)).map((offence) => ({
        ...offence,
        subject,
        path: pathOf(),
      })),
    );
    return { findings: [...furthestUpstream(context, onTables), ...onOthers] };
  },
});

/** The model, its groups, and the features, jobs and flows on the way, each with its path to the model. */
function otherAssets(catalog: Catalog, model: string, lineage: Lineage): [string, () => string[]][] {
  const writers = gather(lineage.covered, (table) => lineage.tables.writersOf(table));
  return gather(
    [...new Set([model, ...lineage.links, ...writers])].filter((urn) => !isRemoved(catalog.entity(urn))),
    (urn) => {
      const { facts, incoming } = catalog.entity(urn);
      const enclosures =
        entityTypeOf(urn) === 'dataJob' ? [flowOf(urn)] : (facts.mlModelProperties?.groups ?? incoming.featureTables);
      return [urn, ...(enclosures ?? [])].map((asset): [string, () => string[]] => [
        asset,
        () => [...(asset === urn ? [] : [asset]), ...lineage.pathFrom(urn)],
      ]);
    },
  );
}

/** One that is raised on a column counts only if the model may use that column. */
function incidentsOn(catalog: Catalog, lineage: Lineage, asset: string): Entity[] {
  const concerns = (urn: string): boolean => {
    const column = parseColumnUrn(urn);
    return tableOrSelf(urn) === asset && (!column || lineage.mayUse(column));
  };
  return (catalog.entity(asset).incoming.incidents ?? [])
    .map((urn) => catalog.entity(urn))
    .filter(({ facts }) => facts.incidentInfo?.entities.some(concerns));
}

function describe(asset: string, active: Entity[]): Omit<RuleFinding<Kind>, 'subject' | 'path'>[] {
  const kindOf = ({ facts }: Entity): Kind => {
    const priority = facts.incidentInfo?.priority;
    return priority === undefined ? 'no-priority' : (PRIORITIES[Math.max(priority, 0)] ?? 'low');
  };
  return [...groupBy(new Set(active), kindOf)].map(([kind, alike]) => {
    const titles = alike.map(({ urn, facts }) => JSON.stringify(facts.incidentInfo?.title ?? nameOf(urn)));
    const starts = gather(
      alike,
      ({ facts, recordedAt }) => facts.incidentInfo?.startedAt ?? recordedAt.get('incidentInfo') ?? [],
    );
    const count = alike.length > 1 ? `${alike.length} active incidents` : 'an active incident';
    return {
      kind,
      message: `${shortName(asset)} has ${count} ${kind === 'no-priority' ? 'with no' : `of ${kind}`} priority: ${listSome(titles)}.`,
      fix: isModel(asset)
        ? 'Deal with the incident, and resolve it in DataHub once it is over.'
        : 'Ask its owner whether the model is affected, and have the incident resolved in DataHub once it is over.',
      items: alike.map(({ urn }) => urn).sort(),
      evidenceAt: starts.length > 0 ? Math.min(...starts) : undefined,
    };
  });
}
