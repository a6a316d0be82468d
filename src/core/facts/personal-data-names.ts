import { cachedByText } from '../support/cache.ts';
import { wordsOf } from '../support/text.ts';

// The patterns here match lower-case words with one space between them.

const anyOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

/** The names of personal data as a whole, GDPR's and HIPAA's among them. */
export const PERSONAL_DATA = anyOf(
  's?pii',
  'e?phi',
  'personal (?:data|information|info)',
  'personal(?:ly)? identif(?:iable|ying)(?: (?:data|information|info))?',
  '(?:protected|personal) health information',
  'special categor(?:y|ies)(?: of)?(?: personal)? data',
  '(?:biometric|genetic) data',
  'data concerning health',
  '(?:direct|quasi|personal) identifiers?',
);

const NUMBER = '(?: (?:number|num|no|nr|id|code))';

/** The kinds of personal data whose names mean nothing else. */
const PLAIN_KIND = anyOf(
  `${anyOf('ssn', 'itin', 'nino', 'aadhaar', 'cpf', 'iban', 'imei', 'national (?:id|identity|identification|identifier)', 'driv(?:er|ers|er s|ing) licen[cs]e')}${NUMBER}?`,
  `${anyOf('social (?:security|insurance)', 'national insurance', 'passport', 'nhs', 'medical record', 'tax(?:payer)? identification', 'vehicle identification', '(?:credit|debit|credit debit|payment) card', 'bank account', '(?:tele|cell |mobile )?phone', 'mobile')} (?:number|num|no|nr)`,
  'date of birth|birth ?date|birthday|dob',
  '(?:e ?mail|street|home|postal|mailing|residential|ip) address(?: v [46])?',
  '(?:first|last|full|given|family|middle|maiden|person) ?name|surname',
);

/** These name a kind of personal data as a label, but mean other things in other places. */
const LOOSE_KIND = anyOf(
  'e ?mail|(?:tele)?phone|address|age|gender|ethnicity|ethnic group|religion|sexual orientation|marital status',
  'passport|credit card|payment card|bank (?:account|number)|social security',
);

const PERSON = anyOf(
  'customer|cust|user|member|client|patient|employee|applicant|borrower|student|subscriber|buyer|guest|person',
  'contact|personal|home|work|mobile|cell|primary|secondary|billing|shipping',
);
const COUNTRY = '(?:(?:[a-z]{2}|usa|canada|australia|india|france|germany|spain|brazil|japan)(?: individual)? )?';
const IS_PLAIN_KIND = new RegExp(`^${COUNTRY}(?:(?:${PERSON} )?${PLAIN_KIND}|${PERSON} (?:e ?mail|phone))$`);
const IS_LOOSE_KIND = new RegExp(`^(?:(?:us|uk) )?${LOOSE_KIND}$`);

/** Whether a label is, as a whole, one of the names that classifiers give a kind of personal data. */
export function kindOfPersonalData(words: string): 'plain' | 'loose' | undefined {
  if (words.startsWith('no ')) return undefined;
  if (IS_PLAIN_KIND.test(words)) return 'plain';
  return IS_LOOSE_KIND.test(words) ? 'loose' : undefined;
}

const COLUMN_OF_A_KIND = new RegExp(
  `(?:(?:^| )${PLAIN_KIND}|^(?:${PERSON} )*(?:e ?mail|(?:tele)?phone)|^(?:${PERSON} )?(?:passport|pii))(?: (?:raw|clean|txt|str|\\d))?$`,
);
/** With one of these, a column says something about such data, or holds that of a thing and not of a person. */
const ABOUT_OR_IMPERSONAL =
  /\b(is|has|have|had|no|non|n|num|count|total|avg|pct|same|valid|missing|days|months|years|since|until|to|by|per|with|company|business|store|shop|branch|office|vendor|supplier|merchant|support|server|host|gateway|product|brand|repo|repository|table|file|team|org|country|campaign|test)\b.* /;

/** Whether a column's name plainly says that it holds personal data. The last noun decides: `email_opens` does not. */
export const isPersonalColumnName = cachedByText((name): boolean => {
  const words = wordsOf(name).join(' ');
  return COLUMN_OF_A_KIND.test(words) && !ABOUT_OR_IMPERSONAL.test(words);
});

/** Nearly no description has any of these, and splitting one into words is slow. */
const MAY_BE_PERSONAL =
  /pii|phi|personal|health|categor|metric d|genetic|identif|birth|address|number|name|ssn|national|licen|iban/i;
const MENTIONS_PERSONAL_DATA = new RegExp(`\\b${PERSONAL_DATA}\\b`);
const DEFINES_A_KIND = new RegExp(
  `^(?:(?:the|a|an|their) )?(?:${PERSON}(?: s)? )*${PLAIN_KIND}(?:$| (?:as|in|from)\\b| (?:of|for) (?:(?:the|a|an|each) )?${PERSON}\\b)`,
);
const DENIED_OR_ABOUT =
  /\b(no|non|not|nor|never|none|without|free|false|isn|doesn|removed|stripped|redacted|scrubbed|anonymi[sz]ed|exclud\w+|whether|if|flag|count|instead|see)\b/;

/** Whether a description says that its column is personal data, or opens by naming a kind of it. */
export function describesPersonalData(description: string | undefined): boolean {
  if (description === undefined || !MAY_BE_PERSONAL.test(description)) return false;
  // In prose, only the capitals tell health data from the Greek letter.
  const clauses = description
    .split(/[.;,()\n]| - /)
    .map((clause) => wordsOf(clause.replace(/\b[Pp]hi\b/g, '')).join(' '));
  return (
    DEFINES_A_KIND.test(clauses[0] ?? '') ||
    clauses.some((clause) => MENTIONS_PERSONAL_DATA.test(clause) && !DENIED_OR_ABOUT.test(clause))
  );
}
