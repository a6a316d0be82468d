import { datasetUrn, environmentOf, isDataset, keyPartsOf, nameOf, platformOf, splitColumnUrn } from './urn.ts';

/** A table or column as people write it: a URN, `platform:name` or `platform:name#column`. */
export interface Reference {
  platform: string;
  name: string;
  column?: string;
  /** Set when it was written as a URN, which leaves nothing to guess. */
  urn?: string;
}

const ENVIRONMENTS = 'DEV TEST QA UAT EI PRE STG NON_PROD PROD CORP RVW PRD TST SIT SBX SANDBOX CERT'.split(' ');

export const REFERENCE_FORMS = 'a dataset or schemaField URN, platform:name or platform:name#column';

export function parseReference(written: string): Reference | undefined {
  const text = written.trim();
  if (/^urn:/i.test(text)) {
    const { dataset, column } = splitColumnUrn(text);
    const platform = isWellFormed(dataset) ? platformOf(dataset) : undefined;
    return platform ? { platform, name: nameOf(dataset), column, urn: dataset } : undefined;
  }
  const [, platform, name, column] = /^([\w.-]+):([^#]+)(?:#(.+))?$/.exec(text) ?? [];
  return platform && name ? { platform, name: name.trim(), column: column?.trim() } : undefined;
}

/** A mistyped URN would otherwise be reported as a table that was never ingested, not as the typing error it is. */
function isWellFormed(dataset: string): boolean {
  const [, name, ...rest] = keyPartsOf(dataset);
  return isDataset(dataset) && !!name && rest.length === 1 && ENVIRONMENTS.includes(environmentOf(dataset) ?? '');
}

/** The URNs a short reference may mean, best first. Warehouse connectors lower-case the names that people type. */
export function candidateUrns({ platform, name, urn }: Reference, environment: string): string[] {
  if (urn) return [urn];
  const spellings = [
    [platform, name],
    [platform.toLowerCase(), name],
    [platform.toLowerCase(), name.toLowerCase()],
  ] as const;
  return [...new Set([environment, 'PROD'].flatMap((each) => spellings.map(([p, n]) => datasetUrn(p, n, each))))];
}

export function namesDataset(reference: Reference, dataset: string): boolean {
  if (reference.urn) return reference.urn === dataset;
  return (
    platformOf(dataset)?.toLowerCase() === reference.platform.toLowerCase() &&
    nameOf(dataset).toLowerCase() === reference.name.toLowerCase()
  );
}
