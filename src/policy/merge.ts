import { isRecord } from '../support/collections.ts';

const LISTS = new Set(
  'models waivers breakGlass aliases customRules include exclude overrides sources labels ignoreLabels ignore productionAliases'.split(
    ' ',
  ),
);

/** Mappings merge key by key. Lists add up, the child's entries first, because the first match wins. */
export function merge<T extends Record<string, unknown>>(parent: T, child: Partial<T>, within?: string): T {
  const merged: Record<string, unknown> = { ...parent };
  for (const [key, value] of Object.entries(child)) {
    const inherited = parent[key];
    // Under `rules` and `metrics` the keys are names that people choose.
    const isList = LISTS.has(key) && within !== 'rules' && within !== 'metrics';
    if (value === undefined) continue;
    if (isList) merged[key] = [value, inherited ?? []].flat();
    else merged[key] = isRecord(inherited) && isRecord(value) ? merge(inherited, value, key) : value;
  }
  return merged as T;
}
