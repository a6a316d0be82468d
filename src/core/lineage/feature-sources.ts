import type { Catalog } from '../facts/catalog.ts';
import { memoised } from '../facts/memo.ts';
import { sortedUnique } from '../support/collections.ts';
import { namesDataset, parseReference } from '../urn/reference.ts';
import { nameOf, tableOrSelf } from '../urn/urn.ts';
import { resolveReference } from './written-names.ts';

interface FeatureSources {
  /** As recorded: datasets, or in hand-written files also columns. */
  recorded: string[];
  /** The datasets that `source_dataset` names, which need not be among the recorded ones. */
  named: string[];
  /** The columns that `source_column` names. */
  columns: string[];
}

export const featureSourcesOf = memoised((catalog: Catalog, feature: string): FeatureSources => {
  const { mlFeatureProperties, mlPrimaryKeyProperties } = catalog.entity(feature).facts;
  if (!mlFeatureProperties && !mlPrimaryKeyProperties) return { recorded: [], named: [], columns: [] };
  const recorded = (mlFeatureProperties ?? mlPrimaryKeyProperties)?.sources ?? [];
  const columns = (mlFeatureProperties?.properties?.['source_column'] ?? '').split(',').map((column) => column.trim());
  const written = mlFeatureProperties?.properties?.['source_dataset']?.trim();
  const reference = written ? parseReference(written) : undefined;
  const named = sortedUnique(written === undefined ? [] : recorded.map(tableOrSelf)).filter(
    (source) =>
      nameOf(source).toLowerCase() === written?.toLowerCase() || (reference && namesDataset(reference, source)),
  );
  if (reference && named.length === 0) named.push(resolveReference(catalog, reference).dataset);
  return { recorded, named, columns: columns.filter(Boolean) };
});
