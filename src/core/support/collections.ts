/** Code-unit order, which unlike `localeCompare` is the same on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortedUnique(values: Iterable<string>): string[] {
  const all = [...values];
  return all.length < 2 ? all : all.sort().filter((value, i) => value !== all[i - 1]);
}

/** `flatMap` for what runs once per table or column of every model. The built-in one takes ten times as long on Node 20. */
export function gather<T, U>(values: Iterable<T>, expand: (value: T) => U | readonly U[]): U[] {
  const gathered: U[] = [];
  for (const value of values) {
    const some = expand(value);
    if (Array.isArray(some)) for (const each of some as U[]) gathered.push(each);
    else gathered.push(some as U);
  }
  return gathered;
}

export function chunks<T>(values: readonly T[], size: number): T[][] {
  const all: T[][] = [];
  for (let start = 0; start < values.length; start += size) all.push(values.slice(start, start + size));
  return all;
}

/** A `Map` or a `WeakMap`. */
interface Store<K, V> {
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): unknown;
}

export function getOrCreate<K, V>(map: Store<K, V>, key: K, create: () => V): V {
  let value = map.get(key);
  if (value === undefined && !map.has(key)) map.set(key, (value = create()));
  return value as V;
}

export function groupBy<T, K>(values: Iterable<T>, keyOf: (value: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const value of values) {
    const key = keyOf(value);
    const group = groups.get(key);
    if (group) group.push(value);
    else groups.set(key, [value]);
  }
  return groups;
}

/** The starting nodes and all that `next` leads to from them, nearest first. Cycles end. */
export function reachable<T>(starts: Iterable<T>, next: (node: T) => Iterable<T>): Set<T> {
  const seen = new Set(starts);
  for (const node of seen) for (const neighbour of next(node)) seen.add(neighbour);
  return seen;
}

export function isSameList<T>(a: readonly T[], b: readonly T[], isSame: (a: T, b: T) => boolean = Object.is): boolean {
  return a.length === b.length && a.every((item, i) => isSame(item, b[i] as T));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function listOf<T>(item: T | undefined): T[] {
  return item === undefined ? [] : [item];
}

export function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function greatest(numbers: readonly (number | undefined)[]): number | undefined {
  return numbers.reduce((found, each) => (each === undefined ? found : Math.max(found ?? each, each)), undefined);
}

export function distinct<T>(items: T[]): T[] {
  return items.length < 2 ? items : [...new Set(items)];
}

/** The first item with each key, in their order. */
export function distinctBy<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  return items.length < 2 ? [...items] : [...groupBy(items, keyOf).values()].map(([first]) => first);
}

/** Puts `churn_2` before `churn_10`. */
export const byNumbersInName = new Intl.Collator('en', { numeric: true }).compare;
