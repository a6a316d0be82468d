import { printable } from '../core/support/text.ts';

/** A word that no Markdown reader makes anything of. */
const PLAIN = /^[\p{L}\p{N}]+(?:['-][\p{L}]+)*$|^\d+(?:[.:-]\d+)*%?$|^[·→…]$|^$/u;
const COMMIT_OR_ISSUE = /^(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$|^GH-\d/i;

/**
 * Sets every word that is not plain as code. Escaping would not do: GitHub turns `@name`, `#1` and addresses
 * into mentions and links after it has removed the backslashes, and leaves only code alone. Each of `names` is one word.
 */
export function asMarkdown(text: string, names: readonly string[] = []): string {
  // Printable text has no NUL, so that is free to hold a name together.
  const joined = names
    .map(printable)
    .reduce((all, name) => all.replaceAll(name, () => name.replaceAll(' ', '\0')), printable(text));
  return joined
    .split(/\s+/)
    .map((token) => token.replaceAll('\0', ' '))
    .map((token) => {
      const [, before = '', word = '', after = ''] = /^([("]?)(.*?)(["),.:;?]{0,3})$/s.exec(token) ?? [];
      return PLAIN.test(word) && !COMMIT_OR_ISSUE.test(word) ? token : before + asCode(word) + after;
    })
    .join(' ');
}

export function asCode(text: string): string {
  const plain = printable(text);
  const longestRun = (plain.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  const [fence, padding] = ['`'.repeat(longestRun + 1), longestRun > 0 ? ' ' : ''];
  return fence + padding + plain + padding + fence;
}
