import { isRecord, sortedUnique } from '../core/support/collections.ts';
import { parseJson } from '../core/support/text.ts';

/** The keys under which MLflow's kinds of source, and custom ones, keep a table, a file or a query. */
const NAMING_KEY = /^((delta_|full_|source_)?table(_?name|_?id)?|uri|url|path|sql|query)$/i;
const PART = String.raw`(?:"[^"]+"|\x60[^\x60]+\x60|\[[^\]]+\]|[\w$-]+)`;
const TABLE = String.raw`${PART}(?:\.${PART})*`;
const TABLES_READ = new RegExp(
  String.raw`\b(?:from|join)\s+(${TABLE}(?:(?:\s+(?:as\s+)?\w+)?\s*,\s*${TABLE})*)(?![\w$-]*\s*\()`,
  'gi',
);
const MAX_SOURCE_LENGTH = 100_000;

/** The tables and files that a logged dataset's source names, with no password, parameter or literal of it. */
export function namesInSource(source = ''): string[] {
  const fields = source.length <= MAX_SOURCE_LENGTH ? parseJson(source) : undefined;
  const texts = Object.entries(isRecord(fields) ? fields : {}).flatMap(([key, value]) =>
    NAMING_KEY.test(key) && typeof value === 'string' ? value.trim() : [],
  );
  return sortedUnique(
    texts.flatMap((text) => (/\bselect\s[^]*\bfrom\s/i.test(text) ? tablesIn(text) : locationIn(text))),
  );
}

/** It need not be exact: a name counts only if a table in the catalog has it, and has the logged columns. */
function tablesIn(query: string): string[] {
  const code = query
    .replace(/--.*|\/\*[^]*?\*\/|'(?:[^']|'')*'/g, ' ')
    .replace(/\b(?:extract|substring|trim)\s*\([^()]*\)|\bdistinct\s+from\b/gi, ' ');
  const subqueries = [...code.matchAll(/(\w+)\s+as\s*\(/gi)].map(([, name = '']) => name.toLowerCase());
  return [...code.matchAll(TABLES_READ)]
    .flatMap(([, list = '']) => list.split(',').map((item) => new RegExp(TABLE).exec(item)?.[0] ?? ''))
    .filter((name) => name !== '' && !subqueries.includes(name.toLowerCase()));
}

/** DataHub names a file by its bucket and path. */
function locationIn(text: string): string[] {
  const location = text
    .replace(/^[\w+.:-]+:\/+(?:.*@)?/, '')
    .replace(/[?#;].*$/s, '')
    .replace(/\/+$/, '');
  return location === '' || /[@\n]|password|pwd=/i.test(location) ? [] : [location];
}
