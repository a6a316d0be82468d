import { wordsOf } from '../../support/text.ts';

const NEGATION_BEFORE = /(^| )(non|not|not a|no|without)$/;
/** Only as the whole rest of the name: `PII Free` denies, `PII Free Text` does not. */
const NEGATION_AFTER = /^(false|free|no|none|0)$/;
const SENSITIVE_ALONE = /(^|[:./])\s*sensitive\s*(:\s*(true|yes)\s*)?$/i;

/** Whether the name of a tag or term says something, denies it, or is silent. */
export type Claim = boolean | undefined;

/** "This is personal data." */
export function piiClaimOf(name: string): Claim {
  return SENSITIVE_ALONE.test(name) || claimOf(name, ['pii', 'phi']);
}

/** "This is not known when the model has to predict." */
export function outcomeClaimOf(name: string): Claim {
  return claimOf(name, ['is target', 'post outcome', 'post prediction']);
}

/** The last mention decides, since namespaces come first: `PII.NonPII` denies. */
function claimOf(name: string, phrases: readonly string[]): Claim {
  // Splitting is slow, and nearly no name holds even the end of a phrase.
  const lowerCase = name.toLowerCase();
  if (!phrases.some((phrase) => lowerCase.includes(phrase.slice(-3)))) return undefined;
  const words = wordsOf(name);
  for (let at = words.length - 1; at >= 0; at--) {
    const rest = `${words.slice(at).join(' ')} `;
    const phrase = phrases.find((each) => rest.startsWith(`${each} `));
    if (phrase === undefined) continue;
    return (
      !NEGATION_BEFORE.test(words.slice(0, at).join(' ')) && !NEGATION_AFTER.test(rest.slice(phrase.length).trim())
    );
  }
  return undefined;
}
