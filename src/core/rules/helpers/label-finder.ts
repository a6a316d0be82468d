import type { Catalog } from '../../facts/catalog.ts';
import type { Claim } from '../../facts/label-names.ts';
import { containersOf, labelsIn, namesOf, withAncestors } from '../../facts/labels.ts';
import { memoised } from '../../facts/memo.ts';
import type { Table } from '../../lineage/tables.ts';
import { gather, getOrCreate, listOf } from '../../support/collections.ts';
import { matchesAny } from '../../support/glob.ts';
import { oneOrMany, word } from '../../support/schemas.ts';

export const LABEL_EVIDENCE = [
  'globalTags',
  'glossaryTerms',
  'schemaMetadata',
  'editableSchemaMetadata',
  'businessAttributes',
  'structuredProperties',
] as const;

export const labelOptions = {
  labels: oneOrMany(word).default([]),
  ignoreLabels: oneOrMany(word).default([]),
};

export interface LabelOptions {
  labels: string[];
  ignoreLabels: string[];
}

/** The display name of the first of these labels that a rule looks for. */
export type FindLabel = (labels: readonly string[]) => string | undefined;

export function labelFinder(
  catalog: Catalog,
  claimOf: (name: string) => Claim,
  { labels: extra, ignoreLabels: ignored }: LabelOptions,
): FindLabel {
  const known = new Map<string, boolean>();
  const isListed = (globs: string[], label: string): boolean =>
    [label, ...namesOf(catalog, label)].some((name) => matchesAny(globs, name));
  const claimsOf = (label: string): Claim[] => namesOf(catalog, label).map(claimOf);
  // A term that denies being PII may well stand under a node that is named for PII.
  const isSought = (label: string): boolean =>
    !isListed(ignored, label) &&
    (isListed(extra, label) || !claimsOf(label).includes(false)) &&
    withAncestors(catalog, label).some(
      (each) => !isListed(ignored, each) && (isListed(extra, each) || claimsOf(each).includes(true)),
    );
  return (labels) => {
    if (labels.length === 0) return undefined;
    // Not `find`: looking at every label at once lets their names load in one batch.
    const [label] = labels.filter((each) => getOrCreate(known, each, () => isSought(each)));
    return label && namesOf(catalog, label).at(-1);
  };
}

/** The labels of a table as a whole: its own, its siblings', its logical parent's and its containers'. */
export function tableLabels(catalog: Catalog, table: Table): string[] {
  return gather(table.members, ({ urn }) => labelsAround(catalog, urn));
}

const labelsAround = memoised((catalog, urn): readonly string[] =>
  gather([urn, ...listOf(catalog.entity(urn).facts.logicalParent), ...containersOf(catalog, urn)], (each) =>
    labelsIn(catalog, catalog.entity(each).facts),
  ),
);
