import { z } from 'zod';
import { compareText, nonEmpty, sortedUnique } from '../support/collections.ts';
import { customProperties, flag, list, optional, pluck, stampTime, strings, text } from './aspect-shapes.ts';

export interface ColumnFact {
  path: string;
  /** URNs of its tags and glossary terms. */
  labels?: string[];
}

const columns = list(
  z.object({
    fieldPath: z.string(),
    globalTags: optional(z.object({ tags: pluck('tag') })),
    glossaryTerms: optional(z.object({ terms: pluck('urn') })),
  }),
).transform((fields): ColumnFact[] =>
  fields
    .map(({ fieldPath, globalTags, glossaryTerms }) => ({
      path: fieldPath,
      labels: nonEmpty([...(globalTags?.tags ?? []), ...(glossaryTerms?.terms ?? [])]),
    }))
    .sort((a, b) => compareText(a.path, b.path)),
);

const assertionTarget = optional(z.object({ dataset: text, entity: text, type: text }));

export const tableFacts = {
  datasetProperties: z.object({ lastModified: stampTime, tags: strings, customProperties }).transform((table) => ({
    lastModified: table.lastModified,
    tags: nonEmpty(table.tags),
    dbtNodeType: table.customProperties['node_type'],
  })),

  schemaMetadata: z.object({ fields: columns }).transform(({ fields }) => fields),

  editableSchemaMetadata: z
    .object({ editableSchemaFieldInfo: columns })
    .transform(({ editableSchemaFieldInfo }) => nonEmpty(editableSchemaFieldInfo.filter((column) => column.labels))),

  subTypes: z
    .object({ typeNames: strings })
    .transform(({ typeNames }) => sortedUnique(typeNames.map((name) => name.toLowerCase()))),

  viewProperties: z.object({ materialized: flag }),

  assertionInfo: z
    .object({
      type: text,
      datasetAssertion: assertionTarget,
      freshnessAssertion: assertionTarget,
      volumeAssertion: assertionTarget,
      sqlAssertion: assertionTarget,
      fieldAssertion: assertionTarget,
      schemaAssertion: assertionTarget,
      customAssertion: assertionTarget,
    })
    .transform(({ type, ...targets }) => ({
      target: Object.values(targets).flatMap((target) => target?.dataset ?? target?.entity ?? [])[0],
      // dbt's source freshness arrives as a CUSTOM assertion named "dbt Freshness".
      checksFreshness: type === 'FRESHNESS' || /freshness/i.test(targets.customAssertion?.type ?? ''),
    })),
};
