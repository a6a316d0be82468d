import { cachedByText } from '../support/cache.ts';
import { wordsOf } from '../support/text.ts';
import { PERSONAL_DATA, kindOfPersonalData } from './personal-data-names.ts';

/** Whether the name of a tag, term or property says something, denies it, or is silent. */
export type Claim = boolean | undefined;

/** A name as `namespace.key:value`. The key and the value are lower-case words with one space between them. */
interface KeyAndValue {
  /** Snowflake's database and schema, which say where a tag is kept and not what it means. */
  place: string;
  key: string;
  value?: string;
}

const mentionsOf = (phrases: string): RegExp => new RegExp(`\\b${phrases}\\b`, 'g');
const PERSONAL = mentionsOf(PERSONAL_DATA);
const OUTCOME = mentionsOf('(?:is target|post outcome|post prediction)');

const NEGATION_BEFORE = /(^| )(non|not|not a|no|without|not contain|not contains)$/;
const DENIAL =
  /^(|false|f|no|n|0|none|null|nil|na|n a|not applicable|off|negative|absent|public|clean|safe|free|removed|no findings|not (found|detected|present))$/;
const AFFIRMATION = /^(true|t|yes|y|1)$/;
const UNDECIDED =
  /^(unknown|unclassified|unreviewed|undetermined|tbd|todo|pending|not (set|reviewed|classified|scanned))$/;
/** A name with one of these is about the work on personal data, or about where a thing belongs. */
const HOUSEKEEPING =
  /\b(owner|owners|steward|team|reviewed|reviewer|review|scan|scanned|checked|audited|schema|database|folder|path|pipeline|project|cost center)\b/;
const CLASSIFYING_KEY =
  /classif|sensitiv|privacy|semantic|info ?type|confidential|compliance|security|protection|masking|policy tag|data (class|category)|\b(gdpr|ccpa|hipaa)\b/;
const SENSITIVE_ALONE = /(^|[:./=])\s*(is[ _-]?)?sensitive\s*([:=]\s*(true|yes)\s*)?$/i;
/** Every tag of Databricks' classifier, and every category of Snowflake's, is a kind of personal data. */
const DATABRICKS_CLASS = /^class\.\w+$/i;
const SNOWFLAKE_CATEGORY = /^(semantic|privacy) category$/;

/** "This is personal data." */
export const piiClaimOf = cachedByText((name): Claim => {
  const pair = parse(name);
  const mention = claimOf(pair, PERSONAL);
  if (mention !== undefined) return mention;
  if (SENSITIVE_ALONE.test(name)) return true;
  if (pair.value !== undefined) return classOf(pair, pair.value);
  const kind = kindOfPersonalData(spaced(name.slice(name.lastIndexOf('.') + 1)));
  const isLoose = (kind === 'loose' && (!name.includes('.') || CLASSIFYING_KEY.test(pair.key))) || undefined;
  return kind === 'plain' || DATABRICKS_CLASS.test(name) || isLoose;
});

/** The same for a custom property. Its value may be any text, such as a file's path, so the key has to be about the matter. */
export function piiClaimOfProperty(key: string, value: string): Claim {
  const words = spaced(key);
  const isRelevant = words.search(PERSONAL) >= 0 || CLASSIFYING_KEY.test(words);
  return isRelevant ? piiClaimOf(`${key}:${value}`) : undefined;
}

/** "This is not known when the model has to predict." */
export const outcomeClaimOf = cachedByText((name): Claim => claimOf(parse(name), OUTCOME));

function spaced(text: string): string {
  return wordsOf(text).join(' ');
}

function parse(name: string): KeyAndValue {
  const [, key = name, value] = /^(.*)[:=](.*\S.*)$/s.exec(name) ?? [];
  const parts = key.split('.');
  const placed = value !== undefined && parts.length >= 3 ? parts.length - 1 : 0;
  return {
    place: spaced(parts.slice(0, placed).join(' ')),
    key: spaced(parts.slice(placed).join(' ')),
    value: value === undefined ? undefined : spaced(value),
  };
}

function claimOf({ key, value }: KeyAndValue, phrases: RegExp): Claim {
  if (HOUSEKEEPING.test(key)) return undefined;
  const ofKey = lastMentionIn(key, phrases);
  if (value === undefined) return ofKey;
  const ofValue = HOUSEKEEPING.test(value) ? undefined : lastMentionIn(value, phrases);
  if (ofValue !== undefined || ofKey === undefined || UNDECIDED.test(value)) return ofValue;
  return DENIAL.test(value) ? !ofKey : ofKey;
}

/** The last mention decides, since namespaces come first: `PII.NonPII` denies. So does `PII Free`, but not `PII Free Text`. */
function lastMentionIn(words: string, phrases: RegExp): Claim {
  const mention = [...words.matchAll(phrases)].at(-1);
  if (!mention) return undefined;
  const [before, after] = [words.slice(0, mention.index).trim(), words.slice(mention.index + mention[0].length).trim()];
  return !NEGATION_BEFORE.test(before) && (after === '' || !DENIAL.test(after.replace(/^data /, '')));
}

/** For a key and a value of which neither names personal data as such. */
function classOf({ place, key }: KeyAndValue, value: string): Claim {
  if (HOUSEKEEPING.test(key) || UNDECIDED.test(value)) return undefined;
  if (SNOWFLAKE_CATEGORY.test(key)) return !DENIAL.test(value);
  const ofKey = key.startsWith('class ') ? kindOfPersonalData(key.slice(6)) : kindOfPersonalData(key) === 'plain';
  if (ofKey && AFFIRMATION.test(value)) return true;
  const kind = kindOfPersonalData(value);
  const isClassifying =
    CLASSIFYING_KEY.test(key) || (place.search(PERSONAL) >= 0 && /^(type|kind|category)$/.test(key));
  if (isClassifying && /^(non|not) personal$/.test(value)) return false;
  return (
    kind === 'plain' ||
    (isClassifying && (kind === 'loose' || /^(personal|special category)$/.test(value))) ||
    undefined
  );
}
