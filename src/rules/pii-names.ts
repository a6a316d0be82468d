const PII_WORDS = new Set(['pii', 'phi']);
const NEGATION_BEFORE = /(^| )(non|not|not a|no|without)$/;
/** Only as the whole rest of the name: `PII Free` denies, `PII Free Text` does not. */
const NEGATION_AFTER = /^(false|free|no|none|0)$/;
const SENSITIVE_ALONE = /(^|[:./])\s*sensitive\s*(:\s*(true|yes)\s*)?$/i;

/** Splits at punctuation, camelCase and digits: `PIIData` and `pii_data` are both `pii`, `data`. */
function wordsOf(name: string): string[] {
  const spaced = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').replace(/(\p{Lu})(\p{Lu}\p{Ll})/gu, '$1 $2');
  return spaced.toLowerCase().match(/\p{L}+|\d+/gu) ?? [];
}

/**
 * Whether the name of a tag or term says "personal data", denies it, or is silent.
 * The last mention decides, since namespaces come first: `PII.NonPII` denies.
 */
export function piiClaimOf(name: string): boolean | undefined {
  if (SENSITIVE_ALONE.test(name)) return true;
  const words = wordsOf(name);
  const at = words.findLastIndex((word) => PII_WORDS.has(word));
  if (at < 0) return undefined;
  return !NEGATION_BEFORE.test(words.slice(0, at).join(' ')) && !NEGATION_AFTER.test(words.slice(at + 1).join(' '));
}
