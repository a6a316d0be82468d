import { z } from 'zod';
import type { Catalog } from '../../facts/catalog.ts';
import { type Entity, isIngested } from '../../facts/entity.ts';
import { selector, selects } from '../../facts/selector.ts';
import type { Column } from '../../lineage/columns.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import type { InputOrigin } from '../../lineage/worked-out.ts';
import { gather } from '../../support/collections.ts';
import { oneOrMany } from '../../support/schemas.ts';
import { didYouMean, listSome } from '../../support/text.ts';
import { toV1Path } from '../../urn/field-path.ts';
import { isDataset, isModel, platformOf, shortName } from '../../urn/urn.ts';
import { lostUpstreamsGaps } from '../helpers/column-gaps.ts';
import { noDataGap, unresolvedReferences } from '../helpers/missing-data.ts';
import { type RuleGap, defineRule } from '../rule.ts';

const GAPS = [
  'no-data',
  'no-source',
  'never-ingested',
  'unresolved-reference',
  'lost-upstreams',
  'bad-declaration',
  'unknown-input',
  'limit',
  'unnamed-source',
  // The engine adds the rest, since they concern what any rule reads.
  'guessed-inputs',
  'assumed-held-out',
  'mlflow-unavailable',
  'not-in-mlflow',
  'unreadable-signature',
  'unlisted-version',
  'unwatched-versions',
  'unreadable',
  'forbidden',
] as const;
type Gap = RuleGap<(typeof GAPS)[number]>;

const DECLARE_INPUTS = "declare the model's inputs with regate declare";

/** Whether the way from the model to its data is all there. */
export const lineage = defineRule({
  id: 'lineage',
  severities: {},
  gaps: GAPS,
  needsData: false,
  options: {
    sources: oneOrMany(selector).default([]),
    requireNamedSources: z.boolean().default(false),
  },
  evaluate({ catalog, model, lineage: upstream, options }) {
    const unnamedSources = (options.requireNamedSources ? upstream.assumedSources : []).filter(
      ({ members }) => !members.some(({ urn }) => options.sources.some((source) => selects(catalog, source, urn))),
    );
    const unresolved = unresolvedReferences(catalog, model, upstream);
    return {
      gaps: [
        ...declarationGaps(model, upstream),
        ...unknownInputs(upstream),
        // A logged input that cannot be placed is why there is no data, and says more.
        ...deadEnds(catalog, model, upstream).filter(({ kind }) => kind !== 'no-data' || unresolved.length === 0),
        ...neverIngested(catalog, upstream),
        ...unresolved,
        ...lostUpstreamsGaps(upstream.tables, upstream.covered),
        ...limitGaps(model, upstream),
        ...unnamedSources.map(({ urn }): Gap => ({
          kind: 'unnamed-source',
          subject: urn,
          message: `${shortName(urn)} has no upstream, and the policy does not name it as a source.`,
          fix: 'Ingest its lineage or, if data really starts there, add it to rules.lineage.sources.',
        })),
      ],
    };
  },
});

function declarationGaps(model: string, { declaration }: Lineage): Gap[] {
  if (declaration.problems.length === 0) return [];
  return [
    {
      kind: 'bad-declaration',
      subject: model,
      message: `${listSome(declaration.problems, 3, '; ').replace(/^in /, 'In ')}.`,
      fix: 'Write each name in full, like snowflake:db.schema.table#column, with commas between the inputs.',
    },
  ];
}

const DECLARED: InputOrigin[] = ['policy', 'property', 'group', 'feature', 'name'];

/** A slip of the hand in a declaration would otherwise hide the column that was meant, and all that is behind it. */
function unknownInputs({ inputs, index, tables }: Lineage): Gap[] {
  return gather(inputs, ({ dataset, column, origin }) => {
    if (column === undefined || !DECLARED.includes(origin) || index.mayHold({ dataset, column })) return [];
    const [{ urn }] = index.resolve({ dataset, column }) as [Column];
    const names = index.columnsOf(tables.tableOf(dataset)).map(({ name }) => toV1Path(name));
    return {
      kind: 'unknown-input',
      subject: urn,
      message: `The declared input ${shortName(urn)} is not a column of its table${didYouMean(column, names)}.`,
      fix: 'Correct the declaration or, if the column does exist, ingest the schema again.',
    };
  });
}

function deadEnds(catalog: Catalog, model: string, upstream: Lineage): Gap[] {
  const { tables, links } = upstream;
  if (tables.walk.cut.size > 0) return [];
  if (upstream.datasets.length === 0) return [noDataGap(catalog, model, upstream)];
  if (upstream.declaration.inputs) return [];
  // A run with no inputs is ordinary where features or training data name the data. Otherwise it hides a share of it.
  const trainers = upstream.features.length + tables.datasetsReadBy(model).length === 0 ? tables.linksInto(model) : [];
  return [...new Set([...upstream.features, ...trainers, ...links.filter(isModel)])]
    .filter((link) => isIngested(catalog.entity(link)) && tables.tablesBehind(link).length === 0)
    .map((link) => ({
      kind: 'no-source',
      subject: link,
      message: `No dataset is recorded behind ${shortName(link)}.`,
      fix: `Record what it reads, or ${DECLARE_INPUTS}.`,
    }));
}

function neverIngested(catalog: Catalog, upstream: Lineage): Gap[] {
  const links = upstream.links.filter((link) => !isIngested(catalog.entity(link)));
  const tables = gather(upstream.covered, (table) => upstream.tables.neverIngestedIn(table));
  return [...links, ...tables].map((urn) => {
    const namer = shortName(upstream.pathFrom(urn)[1] ?? '');
    // Feast's connector gives this one name to every source that it does not know, so neither ingesting nor an alias helps.
    const words =
      platformOf(urn) === 'unknown'
        ? {
            message: `The connector could not tell which table is behind ${namer}, and wrote ${shortName(urn)}.`,
            fix: `To name the table, ${DECLARE_INPUTS}.`,
          }
        : {
            message: `${shortName(urn)} is named by ${namer}, but was never ingested or has been erased.`,
            fix: `Ingest it or, if DataHub knows it under another URN, ${isDataset(urn) ? 'add that to aliases in the policy' : 'correct the name'}.`,
          };
    return { kind: 'never-ingested', subject: urn, ...words };
  });
}

function limitGaps(model: string, { tables }: Lineage): Gap[] {
  if (tables.walk.cut.size === 0) return [];
  return [
    {
      kind: 'limit',
      subject: model,
      message: `A limit cut the walk at ${listSome([...tables.walk.cut].map(shortName))}.`,
      fix: 'Raise limits.maxDepth or limits.maxEntities in the policy.',
    },
  ];
}

export function unreadableGap({ urn, facts, unreadable }: Entity): Gap {
  if (facts.forbidden ?? facts.hiddenSpelling) {
    const name = facts.forbidden ? shortName(urn) : `a table named like ${shortName(urn)} in another letter case`;
    const fix = "Give the token's user the privileges VIEW_ENTITY_PAGE and GET_TIMESERIES_ASPECT_PRIVILEGE on it.";
    return { kind: 'forbidden', subject: urn, message: `DataHub does not let regate read ${name}.`, fix };
  }
  const message = `DataHub holds ${unreadable.join(', ')} for ${shortName(urn)} in a shape that cannot be read.`;
  return { kind: 'unreadable', subject: urn, message, fix: 'Ingest that aspect again.' };
}
