import { hash } from 'node:crypto';

/** The same name always gives the same draws. */
export class Random {
  readonly #name: string;
  #draws = 0;

  constructor(name: string) {
    this.#name = name;
  }

  /** A stream of its own, so that how much one part draws does not change what another gets. */
  fork(name: string): Random {
    return new Random(`${this.#name}/${name}`);
  }

  /** A whole number. Both bounds are included. */
  between(least: number, most: number): number {
    const draw = Number.parseInt(hash('sha256', `${this.#name} ${this.#draws++}`).slice(0, 8), 16);
    return least + (draw % (most - least + 1));
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  pick<T>(items: readonly T[]): T {
    if (items.length === 0) throw new Error('There is nothing to pick from.');
    return items[this.between(0, items.length - 1)] as T;
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, place: this.between(0, 2 ** 30) }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  }
}
