import { z } from 'zod';
import { BUILT_IN_RULES } from '../rules/built-in/index.ts';
import { isRecord } from '../support/collections.ts';

/** A rule's list that is empty by default adds up. One with defaults, such as the parts of a model card, is replaced. */
const RULE_LISTS = BUILT_IN_RULES.flatMap(({ options }) =>
  Object.entries(options).flatMap(([name, option]) => {
    const { data: byDefault } = z.safeParse(option, undefined);
    return Array.isArray(byDefault) && byDefault.length === 0 ? name : [];
  }),
);

const POLICY_LISTS = ['models', 'waivers', 'breakGlass', 'aliases', 'customRules', 'include', 'exclude', 'overrides'];
const LISTS = new Set([...POLICY_LISTS, ...RULE_LISTS]);

/** Mappings merge key by key. Lists add up, the child's entries first, because the first match wins. */
export function merge<T extends Record<string, unknown>>(parent: T, child: Partial<T>, within?: string): T {
  const merged: Record<string, unknown> = { ...parent };
  for (const [key, value] of Object.entries(child)) {
    const inherited = parent[key];
    // Under `rules` and `metrics` the keys are names that people choose.
    const isList =
      (LISTS.has(key) && within !== 'rules' && within !== 'metrics') || `${within}.${key}` === 'approvals.rules';
    if (value === undefined) continue;
    if (isList) merged[key] = [value, inherited ?? []].flat();
    else merged[key] = isRecord(inherited) && isRecord(value) ? merge(inherited, value, key) : value;
  }
  return merged as T;
}
