import type { SlackMessage } from '../slack/stand-in.ts';

export type Standing = 'clear' | 'open' | 'worse' | 'unchecked';

/** What a message says of one cause. */
export interface Statement {
  alert: string;
  headline: string;
  standing: Standing;
  count: number;
  /** How many other models the cause affects, where it says so. */
  others?: number;
  /** A version that was blocked already now serves, which can happen again and again. */
  isPromotion: boolean;
  /** The words in its list of models, which may name only some. A digest has no list. */
  models?: string[];
}

export interface Reading {
  statements: Statement[];
  /** It tells every open cause that it has room for, and closes all that are not open. */
  isWholeTruth: boolean;
  /** It had no room for some causes. */
  isCutShort: boolean;
}

/** About the watcher itself, and no alert. */
export const NOTICE = /^regate (is behind|has caught up|has started)/;
/** It closes every alert that is not then posted again. */
const FRESH_START = 'regate has started';
const DIGEST = /^(State rebuilt|\d+ root causes?:)/;
const WHOLE_TRUTH = /Any earlier alert that is not (listed here|shown by regate check --all) is no longer found/;
const HEADLINE = /^([A-Z][a-z, ]+): \S+ at .+?, (\d+) (more )?(?:of (\d+) )?models?/;
const ALERT = /\(alert ([0-9a-f]+)\)$/;

const STANDINGS: [RegExp, Standing][] = [
  [/^(Blocked(, and now serving)?|Could not check)$/, 'open'],
  [/^Now \w+$/, 'worse'],
  [/^No longer checkable$/, 'unchecked'],
  [/^(Resolved|Waived|Superseded|Still unchecked|No longer (blocking|checked|watched))$/, 'clear'],
];

/** Reads a post as a person would. Throws on one that it does not understand, which must not pass for silence. */
export function readPost({ text, blocks = [] }: Pick<SlackMessage, 'text' | 'blocks'>): Reading {
  if (NOTICE.test(text)) return { statements: [], isWholeTruth: text.startsWith(FRESH_START), isCutShort: false };
  const lines = (blocks as { text?: { text: string } }[]).flatMap((block) => block.text?.text.split('\n') ?? []);
  if (DIGEST.test(text)) {
    return {
      statements: lines.filter((line) => ALERT.test(line)).map((line) => statementOf(line.replace(/^:\w+: /, ''))),
      isWholeTruth: [text, ...lines].some((line) => WHOLE_TRUTH.test(line)),
      isCutShort: lines.some((line) => /^and \d+ more$/.test(line)),
    };
  }
  const models = [...new Set(lines.flatMap((line) => (line.startsWith('• ') ? (line.match(/[\w-]+/g) ?? []) : [])))];
  return { statements: [{ ...statementOf(text), models }], isWholeTruth: false, isCutShort: false };
}

function statementOf(line: string): Statement {
  const [headline, title = '', count, more, total = count] = HEADLINE.exec(line) ?? [];
  const [, alert] = ALERT.exec(line) ?? [];
  const [, standing] = STANDINGS.find(([pattern]) => pattern.test(title)) ?? [];
  if (!headline || !alert || !standing) throw new Error(`Slack was sent something that is no known message: ${line}`);
  return {
    alert,
    headline: headline.replaceAll('`', ''),
    standing,
    count: Number(count),
    others: more ? undefined : Number(total) - Number(count),
    isPromotion: title.endsWith('serving'),
  };
}
