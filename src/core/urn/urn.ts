import { groupBy } from '../support/collections.ts';
import { listSome } from '../support/text.ts';
import { toV1Path } from './field-path.ts';

const PREFIX = 'urn:li:';
const PLATFORM_PREFIX = 'urn:li:dataPlatform:';
const COLUMN_PREFIX = 'urn:li:schemaField:(';

/** DataHub escapes these and nothing else, not even `%`, so a general URL decoder would corrupt names. */
const ESCAPES: Record<string, string> = { ',': '%2C', '(': '%28', ')': '%29', '\u241f': '%E2%90%9F' };
const UNESCAPES = Object.fromEntries(Object.entries(ESCAPES).map(([plain, escaped]) => [escaped, plain]));

const PUNCTUATION = /[(),]/g;
/** Shortcuts for the URNs that nearly all are: a plain dataset, and a column of one with nothing escaped. */
const PLAIN_DATASET = /^urn:li:dataset:\(urn:li:dataPlatform:([^(),]*),[^(),]*,[^(),]*\)$/;
const PLAIN_COLUMN = /^urn:li:schemaField:\((urn:li:dataset:\([^()]*\)),([^()%]*)\)$/;

export interface ColumnRef {
  dataset: string;
  column: string;
}

export function isUrn(text: string): boolean {
  return /^urn:li:[a-zA-Z]\w*:./s.test(text);
}

export function entityTypeOf(urn: string): string {
  return urn.startsWith(PREFIX) ? urn.slice(PREFIX.length, urn.indexOf(':', PREFIX.length)) : '';
}

export function isDataset(urn: string): boolean {
  return urn.startsWith('urn:li:dataset:');
}

export function isDbt(dataset: string): boolean {
  return dataset.startsWith('urn:li:dataset:(urn:li:dataPlatform:dbt,');
}

export function isModel(urn: string): boolean {
  return urn.startsWith('urn:li:mlModel:');
}

/** The parts of the key. Ids may hold colons, so a tuple splits on its outermost commas only. */
export function keyPartsOf(urn: string): string[] {
  const id = urn.slice(urn.indexOf(':', PREFIX.length) + 1);
  if (!id.startsWith('(') || !id.endsWith(')')) return [id];
  const parts: string[] = [];
  let depth = 0;
  let start = 1;
  for (PUNCTUATION.lastIndex = 1; PUNCTUATION.test(id);) {
    const at = PUNCTUATION.lastIndex - 1;
    if (id[at] === '(') depth++;
    else if (id[at] === ')') depth--;
    else if (depth === 0) {
      parts.push(id.slice(start, at));
      start = at + 1;
    }
  }
  parts.push(id.slice(start, -1));
  return parts;
}

export function platformOf(urn: string): string | undefined {
  const plain = PLAIN_DATASET.exec(urn);
  if (plain) return plain[1];
  const [first = ''] = keyPartsOf(urn);
  return first.startsWith(PLATFORM_PREFIX) ? first.slice(PLATFORM_PREFIX.length) : undefined;
}

export function environmentOf(urn: string): string | undefined {
  const parts = keyPartsOf(urn);
  return parts.length >= 3 && platformOf(urn) !== undefined ? parts.at(-1) : undefined;
}

/** The name alone: no platform, namespace or environment. */
export function nameOf(urn: string): string {
  const parts = keyPartsOf(urn);
  if (parts.length === 1) return unescapePart(parts[0] ?? '');
  const hasEnvironment = parts.length >= 3 && (platformOf(urn) !== undefined || entityTypeOf(urn) === 'dataFlow');
  return unescapePart(parts.slice(1, hasEnvironment ? -1 : undefined).join(','));
}

export function flowOf(job: string): string {
  return keyPartsOf(job)[0] ?? '';
}

export function datasetUrn(platform: string, name: string, environment: string): string {
  return `urn:li:dataset:(${PLATFORM_PREFIX}${platform},${escapePart(name)},${environment})`;
}

export function groupUrn(platform: string, name: string, environment = 'PROD'): string {
  return `urn:li:mlModelGroup:(${PLATFORM_PREFIX}${platform},${escapePart(name)},${environment})`;
}

/** The entity of the same type, platform and environment under another name. */
export function renamed(urn: string, name: string): string {
  return `urn:li:${entityTypeOf(urn)}:(${keyPartsOf(urn)[0]},${escapePart(name)},${environmentOf(urn)})`;
}

export function columnUrn({ dataset, column }: ColumnRef): string {
  return `${COLUMN_PREFIX}${dataset},${escapePart(column)})`;
}

export function parseColumnUrn(urn: string): ColumnRef | undefined {
  if (!urn.startsWith(COLUMN_PREFIX)) return undefined;
  const plain = PLAIN_COLUMN.exec(urn);
  if (plain) return { dataset: plain[1] as string, column: plain[2] as string };
  const [dataset, ...path] = keyPartsOf(urn);
  return dataset && path.length > 0 ? { dataset, column: unescapePart(path.join(',')) } : undefined;
}

/** A column's table and name, and any other entity itself with no column. */
export function splitColumnUrn(urn: string): { dataset: string; column?: string } {
  return parseColumnUrn(urn) ?? { dataset: urn };
}

/** A column's table, and any other entity itself. */
export function tableOrSelf(urn: string): string {
  return parseColumnUrn(urn)?.dataset ?? urn;
}

/** The form people read and type: `snowflake:crm.customers#email`, `mlflow:churn_3`, `job nightly_export`. */
export function shortName(urn: string): string {
  const column = parseColumnUrn(urn);
  return column ? `${entityName(column.dataset)}#${toV1Path(column.column)}` : entityName(urn);
}

function entityName(urn: string): string {
  if (!isUrn(urn)) return urn;
  const platform = platformOf(urn);
  const environment = environmentOf(urn) ?? 'PROD';
  if (platform) return `${platform}:${nameOf(urn)}${environment === 'PROD' ? '' : ` (${environment})`}`;
  const type = entityTypeOf(urn);
  if (type === 'mlFeature') return `feature ${keyPartsOf(urn).join('.')}`;
  const noun = { dataJob: 'job ', dataProcessInstance: 'run ', corpuser: '', corpGroup: '' }[type] ?? `${type} `;
  return `${noun}${nameOf(urn)}`;
}

/** Names each table once: `hive:orders#total, tax; hive:customers`. */
export function listByTable(urns: Iterable<string>, mostColumns = 3, mostTables = 3): string {
  const names = [...groupBy(new Set(urns), tableOrSelf)].map(([table, alike]) => {
    const columns = alike.flatMap((urn) => parseColumnUrn(urn)?.column ?? []).map(toV1Path);
    return shortName(table) + (columns.length > 0 ? `#${listSome(columns, mostColumns)}` : '');
  });
  return listSome(names, mostTables, '; ');
}

/** For a URL. `encodeURIComponent` leaves parentheses alone, and throws on half a surrogate pair. */
export function encodeUrn(urn: string): string {
  const wellFormed = urn.replace(/\p{Cs}/gu, '\ufffd');
  return encodeURIComponent(wellFormed).replaceAll('(', '%28').replaceAll(')', '%29');
}

function escapePart(text: string): string {
  if (!/[,()\u241f]/.test(text)) return text;
  return text.replace(/[,()\u241f]/g, (character) => ESCAPES[character] ?? character);
}

function unescapePart(text: string): string {
  if (!text.includes('%')) return text;
  return text.replace(/%2C|%28|%29|%E2%90%9F/g, (escaped) => UNESCAPES[escaped] ?? escaped);
}
