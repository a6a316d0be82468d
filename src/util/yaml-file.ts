import { type Document, LineCounter, isMap, isNode, isScalar, parseDocument } from 'yaml';
import type { z } from 'zod';
import { isRecord } from '../core/support/collections.ts';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import { mainIssue } from '../core/support/schemas.ts';
import { readTextFile } from './text-file.ts';

const NO_VALUE = 'has no value (one that starts with # needs quotes)';

interface YamlFile {
  text: string;
  value: unknown;
  /** Validates the file, and on failure names the line and key at fault. */
  parse<T>(schema: z.ZodType<T>): T;
}

/** `sections` are the top-level keys that may be left empty, as when all their entries are commented out. */
export async function readYamlFile(path: string, sections: readonly string[] = []): Promise<YamlFile> {
  const text = (await readTextFile(path)).replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' });
  const refuse = (offset: number, problem: string): SetupError =>
    new SetupError(`${path}:${lineCounter.linePos(offset).line}: ${problem.replace(/\.$/, '')}.`);

  const [syntaxError] = document.errors;
  if (syntaxError?.code === 'MULTIPLE_DOCS') throw refuse(syntaxError.pos[0], 'expected one YAML document, found more');
  if (syntaxError) {
    const line = text.split('\n')[lineCounter.linePos(syntaxError.pos[0]).line - 1] ?? '';
    throw refuse(syntaxError.pos[0], `not valid YAML: ${slipIn(line) ?? withoutExcerpt(syntaxError.message)}`);
  }

  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (error) {
    throw new SetupError(`${path}: not valid YAML: ${withoutExcerpt(reasonOf(error))}.`);
  }

  if (isRecord(value)) for (const key of sections) if (value[key] === null) delete value[key];

  return {
    text,
    value,
    parse(schema) {
      const result = schema.safeParse(value, {
        error: ({ input }) => (input === undefined ? 'missing' : input === null ? NO_VALUE : undefined),
      });
      if (result.success) return result.data;
      const { keys, problem, isUnknownKey } = mainIssue(result.error);
      const [start, end] = rangeOf(document, keys);
      // In `{ password: a,b }` and `{ password:ab }`, what YAML takes for a key is a secret.
      const isShown = !isUnknownKey || (/^\s*:/.test(text.slice(end)) && /^[\w .$-]+$/.test(String(keys.at(-1))));
      const shown = isShown ? keys : keys.slice(0, -1);
      // YAML then takes the key and its value for one piece of text.
      const hint = text.includes(':\u00a0') ? '; the file has a non-breaking space after a colon' : '';
      throw refuse(start, (shown.length > 0 ? `${shown.join('.')}: ${problem}` : problem) + hint);
    },
  };
}

function slipIn(line: string): string | undefined {
  // Text that is pasted from a web page has these, and they cannot be seen.
  if (line.includes('\u00a0')) return 'the line has a non-breaking space';
  return /: +\$\{\w+\} *[,}]/.test(line) ? 'between braces, ${NAME} needs quotes' : undefined;
}

/** The parser quotes what it stumbled on. That is often a password which lacks quotes, and which nothing knows of yet. */
function withoutExcerpt(message: string): string {
  const kept = message.replace(/(?<=\w|\)): .*|(?<=escape sequence) .*|(?<=^The) \S+(?= tag)/s, '');
  return kept === message ? message : `${kept}; a value with special characters needs single quotes`;
}

/** Where the key stands, or the nearest enclosing one if it is missing. */
function rangeOf(document: Document, keys: PropertyKey[]): [start: number, end: number] {
  if (keys.length === 0) return [0, 0];
  const parent = document.getIn(keys.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === keys.at(-1))?.key
    : document.getIn(keys, true);
  return isNode(node) && node.range ? [node.range[0], node.range[1]] : rangeOf(document, keys.slice(0, -1));
}
