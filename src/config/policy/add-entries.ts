import { isDeepStrictEqual } from 'node:util';
import { type Document, type Range, isMap, isNode, isScalar, isSeq, parseDocument, stringify } from 'yaml';

const STYLE = { lineWidth: 0, singleQuote: true, aliasDuplicateObjects: false } as const;

type Splice = [start: number, end: number, text: string];

/** A section of a policy, to be pasted into one. */
export function sectionText(section: string, entries: readonly object[]): string {
  return stringify({ [section]: entries }, STYLE);
}

/** The text of a policy with entries added at the end of a list. Undefined if that cannot be done without changing more. */
export function addEntries(text: string, section: string, entries: readonly object[]): string | undefined {
  const added = JSON.parse(JSON.stringify(entries)) as object[];
  const document = parse(text);
  if (document.errors.length > 0) return undefined;
  const before = (document.toJS() ?? {}) as Record<string, unknown>;
  const wanted = { ...before, [section]: [before[section] ?? [], added].flat() };
  const lineBreak = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const saysWhatIsWanted = (candidate: string): boolean => {
    const edited = parse(candidate);
    return edited.errors.length === 0 && isDeepStrictEqual(edited.toJS(), wanted);
  };

  // The library writes a document in a layout of its own, so new text is put between the old where that can be done.
  const splice = spliceOf(withLineFeeds(text), document, section, added);
  const spliced = splice && text.slice(0, splice[0]) + splice[2].replaceAll('\n', lineBreak) + text.slice(splice[1]);
  if (spliced !== undefined && saysWhatIsWanted(spliced)) return spliced;

  const old = document.get(section, true);
  const list = isSeq(old) ? old : document.createNode<unknown[]>(isMap(old) ? [old] : [before[section] ?? []].flat());
  list.items.push(...added.map((entry) => document.createNode(entry)));
  document.set(section, list);
  const rewritten = document.toString({ lineWidth: 0 }).replace(/\r?\n/g, lineBreak);
  return saysWhatIsWanted(rewritten) ? rewritten : undefined;
}

/** Keeps every offset. */
function withLineFeeds(text: string): string {
  return text.replace(/\r(?!\n)/g, '\n');
}

function parse(text: string): Document {
  return parseDocument(withLineFeeds(text), { merge: true, logLevel: 'silent' });
}

function spliceOf(text: string, document: Document, section: string, entries: object[]): Splice | undefined {
  const columnOf = (offset: number): number => offset - text.slice(0, offset).lastIndexOf('\n') - 1;
  const rangeOf = (node: unknown): Range => (isNode(node) && node.range) || [0, 0, 0];
  /** Before the line break that follows the last thing written up to there. */
  const endOfLine = (offset: number): number => {
    const from = text.slice(0, offset).trimEnd().length;
    return from + text.slice(from).search(/\r?\n|$/);
  };
  const indented = (block: string, by: number): string =>
    `\n${block.trimEnd()}`.replaceAll('\n', `\n${' '.repeat(by)}`);
  const insertion = (at: number, inserted: string): Splice => [at, at, inserted];
  // As JSON, which a policy in that form thus stays.
  const inline = entries.map((entry) => JSON.stringify(entry)).join(', ');

  const root = document.contents;
  if (!isMap(root)) return insertion(endOfLine(text.length), indented(sectionText(section, entries), 0));
  const pair = root.items.find(({ key }) => isScalar(key) && key.value === section);
  const margin = columnOf(rangeOf(root)[0]);

  if (!pair && root.flow) {
    const last = root.items.at(-1);
    const at = last ? rangeOf(last.value)[1] : rangeOf(root)[0] + 1;
    return insertion(at, `${last ? ', ' : ''}"${section}": [${inline}]`);
  }
  if (!pair) {
    const end = document.directives?.docEnd ? text.lastIndexOf('\n...') : text.length;
    return insertion(endOfLine(end), `\n${indented(sectionText(section, entries), margin)}`);
  }

  const list = pair.value;
  const [start, end] = rangeOf(list);
  if (isSeq(list) && !list.flow) return insertion(endOfLine(end), indented(stringify(entries, STYLE), columnOf(start)));
  if (isSeq(list) && list.items.length > 0) return insertion(rangeOf(list.items.at(-1))[1], `, ${inline}`);
  if (!isSeq(list) && !(isScalar(list) && list.value === null)) return undefined;
  if (root.flow) return [start, end, `[${inline}]`];
  if (text.slice(start, end).includes('#')) return undefined;
  // An empty list or no value gives way, and a comment beside it stays there.
  const from = start === end ? start : text.slice(0, start).trimEnd().length;
  const lineEnd = Math.max(end, endOfLine(end));
  return [from, lineEnd, text.slice(end, lineEnd) + indented(stringify(entries, STYLE), margin + 2)];
}
