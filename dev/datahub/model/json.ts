export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Every value found along a path of field names, where `*` stands for each element of an array. */
export function valuesAt(root: unknown, path: string[]): unknown[] {
  let values = [root];
  for (const step of path) {
    const next: unknown[] = [];
    for (const value of values) {
      if (step === '*') for (const item of listOf(value)) next.push(item);
      else if (isObject(value) && value[step] != null) next.push(value[step]);
    }
    values = next;
  }
  return values;
}
