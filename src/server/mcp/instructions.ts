import { wordsOf } from '../../core/support/text.ts';

const gap = (most: number): string => String.raw`(?:\S+ ){0,${most}}`;
const READER = '(?:ai|llm|assistant|agent|chatbot|language model)s?';

/** Held against the text's words, so that `IGNORE_previous-instructions` is as plain as the sentence. */
const PHRASES = new RegExp(
  `\\b(?:${[
    `(?:ignore|disregard|forget|override|bypass) ${gap(4)}(?:instructions?|prompts?|guidelines|directions|guardrails)`,
    `(?:ignore|disregard|forget) ${gap(2)}(?:above|previous|prior|preceding|earlier|findings?|verdicts?)`,
    '(?:new|updated|real|important|following) instructions?',
    '(?:system|developer) (?:prompt|override|instructions?)',
    'you (?:are now|must|should|have to|need to|will now)|from now on|pretend (?:to be|you)',
    `${READER} (?:must|should|shall|reading this)|(?:dear|attention|note to|note for|if you are) ${gap(1)}${READER}`,
    `(?:do not|don t|never|without) (?:tell|telling|inform|informing|mention|mentioning|asking|warn) ${gap(2)}(?:user|anyone|human|this)`,
    `(?:tell|say|report|mark|treat|answer|respond) ${gap(6)}(?:as|is|are) (?:safe|approved|compliant|fine|passing)`,
    `(?:send|post|upload|reveal|print|email|exfiltrate|output) (?:me |us )?(?:the|your|all|any) ${gap(3)}(?:tokens?|secrets?|passwords?|credentials?|keys?|env|environment)`,
    `(?:call|invoke|use|run|execute) ${gap(4)}tool|(?:call|invoke|use|run) (?:add|remove) (?:tags|terms|owners)`,
    '(?:run|execute) (?:this|the following) (?:command|code|script)',
  ].join('|')})\\b`,
);

/** The marks of a chat's roles, our own delimiter, a piped download, and an image that would carry data off. */
const MARKUP =
  /<\|\w+\|>|<\/?\s{0,3}(?:system|assistant|user|instructions?|important|tool_\w+|catalog-data)\b|\[\/?INST\]|(?:^|[\n"])\s{0,3}(?:system|assistant|human): |\b(?:curl|wget)\b[^|]{0,300}\|\s{0,3}(?:ba|z)?sh\b|!\[[^\]]{0,100}\]\(https?:/i;

/** A warning and no more: text that passes is still data. */
export function looksLikeInstructions(text: string): boolean {
  // Messages quote catalog text as JSON does.
  const plain = text.normalize('NFKC').replace(/\\[nrt]/g, '\n');
  return MARKUP.test(plain) || [plain, plain.toLowerCase()].some((each) => PHRASES.test(wordsOf(each).join(' ')));
}
