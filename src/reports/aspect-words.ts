const WORDS: Partial<Record<string, string>> = {
  schemaMetadata: 'the schema',
  editableSchemaMetadata: 'the column labels or descriptions',
  upstreamLineage: 'the lineage',
  dataJobInputOutput: 'the inputs or outputs',
  globalTags: 'the tags',
  glossaryTerms: 'the terms',
  ownership: 'the owners',
  domains: 'the domain',
  deprecation: 'the deprecation',
  status: 'the status',
  siblings: 'the siblings',
  operation: 'the last write',
  assertionRunEvent: 'a test result',
};

/** Completes "changed ... of a table", for someone who does not know DataHub's names. */
export function describeAspect(aspect: string | undefined): string {
  if (aspect === undefined) return 'something';
  return (
    WORDS[aspect] ??
    (aspect.endsWith('Properties') ? 'the properties' : aspect.endsWith('Info') ? 'the details' : aspect)
  );
}
