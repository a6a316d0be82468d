import { scrub } from '../../core/support/secrets.ts';

const MASK = '[redacted]';
const NAME = String.raw`(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|(?:api|access|account|private|secret)[_ -]?key)`;
/** Messages quote catalog text as JSON does, so a quote may be escaped and a line break spelled out. */
const QUOTE = String.raw`\\?["']`;
const VALUE = String.raw`(?:\\?"[^"]{1,500}"|'[^']{1,500}'|(?:${QUOTE})?[^\s"'&;)]{4,})`;

/** None needs its whole length, since a message may have cut it. What a first group matches stays. */
const SHAPES = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[^]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  /()eyJ[\w-]{10,}(?:\.[\w-]+){1,4}/g,
  // Base 32. A word in capitals has no digit, and is seldom just as long as a key.
  /()(?<![A-Z])(?:AKIA|ASIA)(?:(?=[A-Z]{0,15}[2-7])[A-Z2-7]{12,16}|[A-Z]{16})(?![A-Z0-9])/g,
  /()(?:gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,})/g,
  /()(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}/g,
  /()(?:AIza[\w-]{20,}|ya29\.[\w-]{20,}|dapi[0-9a-f]{24,}|whsec_[\w+/=]{16,})/g,
  /()(?<!(?<!\\)[A-Za-z0-9])(?:[sr]k_(?:live|test)_\w{12,}|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,})/g,
  // A name that starts so is made of words, where a key has a long random run, or says whose it is.
  /()(?<!(?<!\\)[A-Za-z0-9])sk-(?=(?:ant|proj|svcacct|admin)-[\w-]{0,60}?[A-Z0-9]|(?:[a-z0-9]{1,10}-){0,2}(?=[A-Za-z]{0,40}\d|[A-Za-z]{32})[A-Za-z0-9]{20})[\w-]{20,}/g,
  /(hooks\.slack\.com\/)[\w/-]+/g,
  /(:\/\/[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)/g,
  /((?:Bearer|Authorization[\\"':\s]{1,8}(?:Basic|Token))\s{1,3})[\w+/=.~-]{8,}/gi,
  /([?&](?:sig|signature|key|x-amz-signature|x-goog-signature)=)[^\s&"')]+/gi,
  // After a colon only in prose or JSON, since URNs are full of colons.
  new RegExp(
    String.raw`(${NAME}(?:(?:${QUOTE})?\s{0,3}=\s{0,3}|${QUOTE}:\s{0,3}|(?<!#\w{1,100}):\s{1,3}))${VALUE}`,
    'gi',
  ),
  new RegExp(String.raw`((?<![#:]\w{0,100})${NAME}:)${VALUE}`, 'gi'),
  // "password is hunter2", but not "password is labelled PII".
  new RegExp(String.raw`(${NAME} (?:is|was) )(?=${QUOTE}|\S{0,100}\d)${VALUE}`, 'gi'),
];

/** The text without this process's secrets, and without whatever looks like anyone's. */
export function withoutCredentialShapes(text: string): string {
  return SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), scrub(text));
}
