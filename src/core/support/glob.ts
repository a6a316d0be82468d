import { getOrCreate } from './collections.ts';

/** `waive --all` writes long lists of URNs, and every model is held against each. */
const LONG_LIST = 8;
const longLists = new WeakMap<readonly string[], { exact: Set<string>; starred: string[] }>();

/** `*` stands for any run of characters, and letter case is ignored. */
export function matchesAny(globs: readonly string[], value: string): boolean {
  const text = value.toLowerCase();
  if (globs.length < LONG_LIST) return matchesOne(globs, text);
  const list = getOrCreate(longLists, globs, () => {
    const lowerCase = globs.map((glob) => glob.toLowerCase());
    return { exact: new Set(lowerCase), starred: lowerCase.filter((glob) => glob.includes('*')) };
  });
  return list.exact.has(text) || matchesOne(list.starred, text);
}

function matchesOne(globs: readonly string[], text: string): boolean {
  return globs.some((glob) => {
    if (!glob.includes('*')) return glob.toLowerCase() === text;
    const [first = '', ...rest] = glob.toLowerCase().split('*');
    const last = rest.pop() ?? '';
    let at = text.startsWith(first) ? first.length : -1;
    for (const part of rest) at = at < 0 || !text.includes(part, at) ? -1 : text.indexOf(part, at) + part.length;
    return at >= 0 && text.length - last.length >= at && text.endsWith(last);
  });
}
