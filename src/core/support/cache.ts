import { getOrCreate } from './collections.ts';

const DERIVED = Symbol('derived');
const MAX_TEXTS = 20_000;

type Holder = { [DERIVED]?: unknown[] };

let slots = 0;

/**
 * A value for each object that never changes, kept on the object itself, where a copy does not inherit it.
 * That is quicker to read than a `WeakMap`, and less work for the garbage collector.
 */
export class Slot<Owner extends object, T> {
  readonly #index = slots++;

  get(owner: Owner): T | undefined {
    return (owner as Holder)[DERIVED]?.[this.#index] as T | undefined;
  }

  set(owner: Owner, value: T): T {
    let values = (owner as Holder)[DERIVED];
    if (!values) Object.defineProperty(owner, DERIVED, { value: (values = []) });
    return (values[this.#index] = value);
  }
}

/** `compute` may read nothing but its argument. */
export function cachedOn<Owner extends object, T extends {} | null>(compute: (owner: Owner) => T): (owner: Owner) => T {
  const slot = new Slot<Owner, T>();
  return (owner) => {
    const known = slot.get(owner);
    return known === undefined ? slot.set(owner, compute(owner)) : known;
  };
}

/** For names, of which a catalog repeats the same few very often. */
export function cachedByText<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (known.size >= MAX_TEXTS) known.clear();
    return getOrCreate(known, text, () => compute(text));
  };
}
