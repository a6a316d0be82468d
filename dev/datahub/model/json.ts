export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Every value found along a path of field names, where `*` stands for each element of an array. */
export function valuesAt(root: unknown, path: string[]): unknown[] {
  return path.reduce(
    (values: unknown[], step) =>
      values.flatMap((value) => {
        if (step === '*') return listOf(value);
        return isObject(value) && value[step] != null ? [value[step]] : [];
      }),
    [root],
  );
}
