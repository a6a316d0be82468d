import type { Standing, Statement } from './slack-reading.ts';

type Range = readonly [least: number, most: number];

export const STANDINGS: readonly Standing[] = ['clear', 'open', 'worse', 'unchecked'];
const NEWS_AFTER: Record<Standing, Standing[]> = {
  open: ['clear', 'unchecked'],
  worse: ['open'],
  unchecked: ['open', 'worse'],
  clear: ['open', 'worse', 'unchecked'],
};

const isOpen = (standing: Standing): boolean => standing === 'open' || standing === 'worse';
const isTold = (standing: Standing): boolean => standing !== 'clear';

/**
 * What a reader can know of one cause. A message names only some of its models and counts the rest, so this is how each
 * model may stand, with bounds on how many are open and on how many are open or unchecked.
 */
export class Belief {
  readonly standings: ReadonlyMap<string, readonly Standing[]>;
  readonly open: Range;
  readonly told: Range;

  constructor(standings: ReadonlyMap<string, readonly Standing[]>, open: Range = [0, Infinity], told: Range = open) {
    const all = [...standings.values()];
    const count = (holds: (standing: Standing) => boolean): Range => [
      all.filter((some) => some.every(holds)).length,
      all.filter((some) => some.some(holds)).length,
    ];
    const [byOpen, byTold] = [overlap(open, count(isOpen)), overlap(told, count(isTold))];
    this.open = overlap(byOpen, [0, byTold[1]]);
    this.told = overlap(byTold, [byOpen[0], Infinity]);
    this.standings = narrowed(narrowed(standings, isOpen, this.open), isTold, this.told);
  }

  get isPossible(): boolean {
    return (
      [this.open, this.told].every(([least, most]) => least <= most) &&
      [...this.standings.values()].every((some) => some.length > 0)
    );
  }

  /** What is known if the statement is news about each of its models. Undefined if it cannot be. */
  afterNews({ standing, count, models = [], others }: Statement): Belief | undefined {
    const mayChange = (model: string): boolean =>
      this.standings.get(model)?.some((each) => NEWS_AFTER[standing].includes(each)) ?? false;
    const unnamed = [...this.standings.keys()].filter((model) => !models.includes(model) && mayChange(model));
    const rest = count - models.length;
    if (!models.every(mayChange) || unnamed.length < rest) return undefined;
    if (standing === 'open' && others === 0 && this.open[0] > 0) return undefined;
    if (standing !== 'open' && count > (standing === 'clear' ? this.told : this.open)[1]) return undefined;

    const sure = unnamed.length === rest ? [...models, ...unnamed] : models;
    const after = this.#moved(standing, sure, rest > 0 ? unnamed : [], [count, count]);
    return after.isPossible ? after : undefined;
  }

  /** The same if any part of the statement may have been said before. */
  afterRepeat({ standing, count, models = [] }: Statement): Belief {
    const maybe = count > models.length ? [...this.standings.keys()] : [];
    const after = this.#moved(standing, models, maybe, [0, count]);
    const atLeast: Range = [count, Infinity];
    return new Belief(
      after.standings,
      isOpen(standing) ? overlap(after.open, atLeast) : after.open,
      isTold(standing) ? overlap(after.told, atLeast) : after.told,
    );
  }

  /** Takes a message's word for how many models the cause affects in all, unless that contradicts earlier ones. */
  affecting(count: number): Belief {
    const after = new Belief(this.standings, this.open, overlap(this.told, [count, count]));
    return after.isPossible ? after : this;
  }

  /** What is left if each model stands in one of the allowed ways. */
  within(allowed: (model: string) => readonly Standing[]): Belief {
    const standings = [...this.standings].map(
      ([model, some]) => [model, some.filter((each) => allowed(model).includes(each))] as const,
    );
    return new Belief(new Map(standings), this.open, this.told);
  }

  toString(): string {
    return `${this.open.join(' to ')} models open, and ${this.told.join(' to ')} open or unchecked`;
  }

  #moved(standing: Standing, sure: readonly string[], maybe: readonly string[], [least, most]: Range): Belief {
    const standings = new Map(this.standings);
    for (const model of maybe) standings.set(model, [...new Set([...(standings.get(model) ?? []), standing])]);
    for (const model of sure) standings.set(model, [standing]);
    const ofUnchecked = Math.min(most, this.told[1] - this.open[0]);
    const isNews = least === most;
    const [open, told] = (
      {
        open: [
          [least, most],
          [Math.max(least - ofUnchecked, 0), most],
        ],
        worse: [
          [0, isNews ? 0 : most],
          [0, isNews ? 0 : most],
        ],
        unchecked: [
          [-most, -least],
          [0, isNews ? 0 : most],
        ],
        clear: [
          [-most, Math.min(ofUnchecked - least, 0)],
          [-most, -least],
        ],
      } satisfies Record<Standing, [Range, Range]>
    )[standing];
    return new Belief(standings, sum(this.open, open), sum(this.told, told));
  }
}

function overlap(a: Range, b: Range): Range {
  return [Math.max(a[0], b[0]), Math.min(a[1], b[1])];
}

function sum(a: Range, b: Range): Range {
  return [a[0] + b[0], a[1] + b[1]];
}

/** Where a count leaves no room for doubt about the other models, there is none. */
function narrowed(
  standings: Belief['standings'],
  holds: (standing: Standing) => boolean,
  [least, most]: Range,
): Belief['standings'] {
  const all = [...standings.values()];
  const noMore = all.filter((some) => some.every(holds)).length === most;
  const noFewer = all.filter((some) => some.some(holds)).length === least;
  if (noMore === noFewer) return standings;
  const isInDoubt = (some: readonly Standing[]): boolean => some.some(holds) && !some.every(holds);
  return new Map(
    [...standings].map(([model, some]) => [
      model,
      isInDoubt(some) ? some.filter((each) => holds(each) === noFewer) : some,
    ]),
  );
}
