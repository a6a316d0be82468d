import { encodeUrn, entityTypeOf, parseColumnUrn } from './urn.ts';

const PAGES: Partial<Record<string, string>> = {
  dataset: 'dataset',
  mlModel: 'mlModels',
  mlFeature: 'features',
  dataJob: 'tasks',
  dataProcessInstance: 'dataProcessInstance',
  container: 'container',
  mlFeatureTable: 'featureTables',
};

/** An entity's page in DataHub's UI, where it has one. */
export function uiLink(uiUrl: string, urn: string): string | undefined {
  const column = parseColumnUrn(urn);
  if (column) {
    const table = uiLink(uiUrl, column.dataset);
    return table && `${table}/Columns?highlightedPath=${encodeUrn(column.column)}`;
  }
  const page = PAGES[entityTypeOf(urn)];
  // The UI decodes a path more than once, and so has its own spelling of a percent sign.
  return page && `${uiUrl.replace(/\/+$/, '')}/${page}/${encodeUrn(urn.replaceAll('%', '{{encoded_percent}}'))}`;
}
