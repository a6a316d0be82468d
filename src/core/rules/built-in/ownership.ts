import { isIngested, isRemoved } from '../../facts/entity.ts';
import { ownersOf } from '../../facts/owners.ts';
import { oneOf } from '../../support/schemas.ts';
import { shortName } from '../../urn/urn.ts';
import { defineRule } from '../rule.ts';

/** Whether there is someone to tell. */
export const ownership = defineRule({
  id: 'ownership',
  severities: { 'no-owner': 'medium' },
  gaps: [],
  evidence: ['ownership'],
  needsData: false,
  options: { tables: oneOf(['direct', 'all']).default('direct') },
  evaluate({ catalog, model, lineage, options }) {
    const tables = (options.tables === 'all' ? lineage.covered : lineage.direct).filter(
      (table) => !lineage.tables.isReference(table) && !lineage.tables.isUnresolvedReference(table),
    );
    // What was never ingested or is deleted has its own gap or finding, and giving it an owner would fix nothing.
    const assets = [...lineage.features.map((urn) => ({ urn, members: [catalog.entity(urn)] })), ...tables]
      .filter(({ members }) => members.some((member) => isIngested(member) && !isRemoved(member)))
      .map(({ urn }) => urn);
    return {
      findings: [model, ...assets]
        .filter((urn) => !ownersOf(catalog, urn))
        .map((urn) => ({
          kind: 'no-owner',
          subject: urn,
          path: lineage.pathFrom(urn),
          message: `${shortName(urn)} has no ${catalog.entity(urn).facts.ownership ? 'owner who is still active' : 'owner'}.`,
          fix: 'Add an owner to it in DataHub, or to its group, container or domain.',
        })),
    };
  },
});
