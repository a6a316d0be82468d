import { closest, distance } from 'fastest-levenshtein';

/** "a, b, c and 4 more" */
export function listSome(names: readonly string[], most = 3, separator = ', '): string {
  const shown = names.slice(0, most).join(separator);
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** " (did you mean x?)" when a known word is near enough to be a slip of the hand, else nothing. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const byLowerCase = new Map(known.map((word) => [word.toLowerCase(), word]));
  if (byLowerCase.size === 0) return '';
  const nearest = closest(typed.toLowerCase(), [...byLowerCase.keys()]);
  const isNear = distance(typed.toLowerCase(), nearest) <= Math.max(2, typed.length / 4);
  return isNear ? ` (did you mean ${byLowerCase.get(nearest)}?)` : '';
}

/** Shows control and direction characters as escapes, so that catalog text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, unicodeEscape);
}

export function printableLines(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  // Callers pass this for what is absent, and a thrown error costs a hundred parses.
  if (text === '') return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Splits at punctuation, camelCase and digits: `PIIData` and `pii_data` are both `pii`, `data`. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').replace(/(\p{Lu})(\p{Lu}\p{Ll})/gu, '$1 $2');
  return spaced.toLowerCase().match(/\p{L}+|\d+/gu) ?? [];
}

/** Whether a text holds every word of `q`. Without words, the text is not even made. */
export function wordsTest(q = ''): (textOf: () => string) => boolean {
  const words = q.toLowerCase().match(/\S+/g);
  return (textOf) => {
    if (!words) return true;
    const text = textOf().toLowerCase();
    return words.every((word) => text.includes(word));
  };
}
