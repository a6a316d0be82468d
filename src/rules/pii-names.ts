const PII_WORDS = new Set(['pii', 'phi']);
const NEGATIONS_BEFORE = new Set(['non', 'not', 'no', 'without']);
const NEGATIONS_AFTER = new Set(['false', 'free', 'no', 'none']);

/** Splits at punctuation and camelCase: `PIIData` and `pii_data` are both `pii`, `data`. */
function wordsOf(name: string): string[] {
  return name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .replace(/(\p{Lu})(\p{Lu}\p{Ll})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter(Boolean);
}

/** Whether the name of a tag or term says "personal data". */
export function isPiiName(name: string): boolean {
  const words = wordsOf(name);
  const saysPii = words.some(
    (word, i) =>
      PII_WORDS.has(word) && !NEGATIONS_BEFORE.has(words[i - 1] ?? '') && !NEGATIONS_AFTER.has(words[i + 1] ?? ''),
  );
  return saysPii || /(^|[:./])\s*sensitive\s*(:\s*(true|yes)\s*)?$/i.test(name);
}
