/** Lua's JSON parser refuses half a surrogate pair, so one in a name would block its partition for good. */
export function toLuaJson(input: unknown): string {
  const json = JSON.stringify(input);
  if (!json.includes('\\ud')) return json;
  return JSON.stringify(input, (_, value: unknown) =>
    typeof value === 'string' ? Buffer.from(value).toString() : value,
  );
}

/** The reply of HGETALL inside a script. */
export function toPairs(flat: readonly string[]): [string, string][] {
  const pairs: [string, string][] = [];
  for (let i = 0; i < flat.length; i += 2) pairs.push([flat[i] ?? '', flat[i + 1] ?? '']);
  return pairs;
}
