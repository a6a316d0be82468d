import { type Entity, isIngested } from '../../facts/entity.ts';
import { propertiesIn } from '../../facts/properties.ts';
import { selects } from '../../facts/selector.ts';
import type { Table } from '../../lineage/tables.ts';
import { matchesAny } from '../../support/glob.ts';
import { shortName } from '../../urn/urn.ts';
import { type Rule, type RuleContext, defineRule } from '../rule.ts';
import type { Definition } from './definition.ts';

export const ASSET_SETS = ['model', 'features', 'direct-tables', 'all-tables'] as const;
type AssetSet = (typeof ASSET_SETS)[number];

interface Requirement {
  tag?: string[];
  term?: string[];
  property?: string[];
  of: AssetSet[];
}

/** Each of some assets must have a tag, a term or a property: for each of the three that is given, one of its names. */
export function requiredMetadataRule({ id, severity, fix }: Definition, { of, ...wanted }: Requirement): Rule {
  return defineRule({
    id,
    severities: { missing: severity },
    gaps: ['never-ingested'],
    needsData: of.includes('direct-tables') || of.includes('all-tables'),
    options: {},
    evaluate(context) {
      const { catalog, lineage } = context;
      const has = ({ urn, facts }: Entity, what: string, names: string[]): boolean =>
        what === 'property'
          ? [...propertiesIn(facts).keys()].some((name) => matchesAny(names, name))
          : selects(catalog, { [what]: names }, urn);
      const assets = of.flatMap((set) => assetsIn(set, context));
      const isDescribed = ({ urn, members }: Table): boolean => urn === context.model || members.some(isIngested);

      const findings = assets.filter(isDescribed).flatMap(({ urn, members }) => {
        const lacks = Object.entries(wanted)
          .filter(([what, names]) => !members.some((member) => has(member, what, names)))
          .map(([what, names]) => `the ${what} ${names.join(' or ')}`);
        if (lacks.length === 0) return [];
        const message = `${shortName(urn)} lacks ${lacks.join(' and ')}.`;
        return {
          kind: 'missing' as const,
          subject: urn,
          path: lineage.pathFrom(urn),
          message,
          fix: fix ?? `Add ${lacks.join(' and ')} to it in DataHub.`,
        };
      });
      const gaps = assets
        .filter((asset) => !isDescribed(asset))
        .map(({ urn }) => ({
          kind: 'never-ingested' as const,
          subject: urn,
          message: `${shortName(urn)} was never ingested.`,
          fix: 'Ingest it.',
        }));
      return { findings, gaps, skipped: assets.length === 0 };
    },
  });
}

/** A model or a feature is taken as a table with one URN. */
function assetsIn(set: AssetSet, { catalog, model, lineage }: RuleContext<object>): readonly Table[] {
  if (set === 'direct-tables') return lineage.direct;
  if (set === 'all-tables') return lineage.covered.filter((table) => !lineage.tables.isReference(table));
  return (set === 'model' ? [model] : lineage.features).map((urn) => ({ urn, members: [catalog.entity(urn)] }));
}
