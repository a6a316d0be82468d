import { type ParseError, parse, parseTree, printParseErrorCode } from 'jsonc-parser';
import { SetupError } from '../../core/support/errors.ts';
import { parseJson } from '../../core/support/text.ts';

export interface JsonRecord {
  value: unknown;
  /** Worked out only when an error needs it. */
  line(): number;
}

/** The records of a JSON array, of JSON Lines, or of a file with a single one. */
export function parseJsonRecords(path: string, text: string): JsonRecord[] {
  if (text.trim() === '') throw new SetupError(`${path} is empty.`);
  const lineAt = (offset: number): number => text.slice(0, offset).split(/\r\n|\r|\n/).length;

  const whole = parseJson(text);
  if (Array.isArray(whole)) {
    return whole.map((value: unknown, i) => ({
      value,
      line: () => lineAt(parseTree(text)?.children?.[i]?.offset ?? 0),
    }));
  }
  if (whole !== undefined) return [{ value: whole, line: () => 1 }];

  const lines = text.split(/\r\n|\r|\n/);
  const isJsonLines = parseJson(lines.find((line) => line.trim() !== '') ?? '') !== undefined;
  if (!isJsonLines) {
    const { offset, problem } = locateError(text);
    throw new SetupError(`${path}:${lineAt(offset)}: not valid JSON: ${problem}.`);
  }
  return lines.flatMap((line, i) => {
    if (line.trim() === '') return [];
    const value = parseJson(line);
    if (value === undefined) throw new SetupError(`${path}:${i + 1}: not valid JSON: ${locateError(line).problem}.`);
    return [value].flat().map((each: unknown) => ({ value: each, line: () => i + 1 }));
  });
}

/** `JSON.parse` does not always say where it failed. */
function locateError(text: string): { offset: number; problem: string } {
  const errors: ParseError[] = [];
  try {
    parse(text, errors, { disallowComments: true });
  } catch {
    return { offset: 0, problem: 'it is nested too deeply' };
  }
  const [first] = errors;
  if (!first) return { offset: 0, problem: 'it holds a character that JSON does not allow' };
  const code = printParseErrorCode(first.error);
  const end = text.trimEnd().length;
  const isCutShort =
    first.offset >= end || (first.offset + first.length >= end && /^(UnexpectedEnd|InvalidSymbol)/.test(code));
  const problem = isCutShort ? 'it ends as if it were cut short' : code.replace(/\B[A-Z]/g, ' $&').toLowerCase();
  return { offset: first.offset, problem };
}
