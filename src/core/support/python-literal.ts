const TOKEN = /\s*([[\]{}(),:]|[bu]?'[^'\\]*(?:\\.[^'\\]*)*'|[bu]?"[^"\\]*(?:\\.[^"\\]*)*"|[^\s[\]{}(),:'"]+)/gsy;
const CONSTANTS = new Map(
  Object.entries({ True: true, False: false, None: null, true: true, false: false, null: null }),
);
const ESCAPES = new Map(Object.entries({ n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' }));
const DEEPEST = 50;

class NotALiteral extends Error {}

/**
 * Reads a list or dictionary as Python prints it, or as JSON. A call such as `datetime.datetime(2015, 1, 1)` is kept
 * as its text, and nothing is run. Undefined for anything else.
 */
export function parsePythonLiteral(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return undefined;
  const matches = [...text.trimEnd().matchAll(TOKEN)];
  if (matches.reduce((length, [all]) => length + all.length, 0) < text.trimEnd().length) return undefined;
  const tokens = matches.map(([, token = '']) => token).reverse();

  const take = (): string => tokens.pop() ?? fail();
  const skip = (token: string): boolean => tokens.at(-1) === token && take() === token;
  const itemsUntil = <T>(closer: string, item: () => T): T[] => {
    const items: T[] = [];
    while (!skip(closer)) {
      items.push(item());
      if (!skip(',') && tokens.at(-1) !== closer) fail();
    }
    return items;
  };
  const call = (name: string): string => {
    let written = `${name}(`;
    for (let open = 1; open > 0;) {
      const token = take();
      open += token === '(' ? 1 : token === ')' ? -1 : 0;
      written += token;
    }
    return written;
  };
  const value = (depth: number): unknown => {
    const token = depth < DEEPEST ? take() : fail();
    const next = (): unknown => value(depth + 1);
    if (token === '[') return itemsUntil(']', next);
    if (token === '(') return itemsUntil(')', next);
    if (token === '{') return Object.fromEntries(itemsUntil('}', () => [keyOf(next()), skip(':') ? next() : fail()]));
    if (/['"]$/.test(token)) return unquote(token);
    if (/^[\]}),:]/.test(token)) fail();
    if (skip('(')) return call(token);
    return CONSTANTS.has(token) ? CONSTANTS.get(token) : Number.isNaN(Number(token)) ? token : Number(token);
  };

  try {
    const result = value(0);
    return tokens.length === 0 ? result : undefined;
  } catch (error) {
    if (error instanceof NotALiteral) return undefined;
    throw error;
  }
}

/** A tuple can be a key, and a dictionary cannot. */
function keyOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(keyOf).join(',');
  return typeof value === 'object' && value !== null ? fail() : String(value);
}

function fail(): never {
  throw new NotALiteral();
}

function unquote(token: string): string {
  return token
    .replace(/^[bu]?./, '')
    .slice(0, -1)
    .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)/gs, (_, code: string) =>
      code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : (ESCAPES.get(code) ?? code),
    );
}
