import { ownersOf } from '../../facts/owners.ts';
import type { ColumnWalk } from '../../lineage/column-walk.ts';
import type { Column } from '../../lineage/columns.ts';
import { namesakeSourcesOf } from '../../lineage/copies.ts';
import { compareText, distinctBy, gather, reachable, sortedUnique } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { isModel, listByTable, shortName } from '../../urn/urn.ts';
import type { EdgeToCut, RuleContext, RuleFinding } from '../rule.ts';

type Context = Pick<RuleContext<object>, 'catalog' | 'model' | 'lineage'>;
export type Cut = Required<Pick<RuleFinding, 'inputs' | 'edges'>> & Pick<RuleFinding, 'modelOwners'>;

/**
 * Every way by which a column reaches the known inputs. Passing a column on under its own name is what staging and
 * training tables are for, so the edge that is wrong is the first that makes something else of it, or the model's own.
 */
export function cutOf(context: Context, walk: ColumnWalk, column: Column, isCarried?: (each: Column) => boolean): Cut {
  const { model, lineage } = context;
  const inputs = walk.knownInputsFedBy(column);
  const carried = reachable([column], (from) =>
    walk
      .downstreamsOf(from)
      .filter((to) => isCarried?.(to) || namesakeSourcesOf(lineage.tables, walk, to).includes(from)),
  );
  // An edge that only leads back to a carried column needs no cut of its own.
  const leadsToAnInput = reachable(inputs, (each) => (carried.has(each) ? [] : walk.upstreamsOf(each)));
  const edges = gather(carried, (from) => [
    ...walk
      .downstreamsOf(from)
      .filter((to) => !carried.has(to) && leadsToAnInput.has(to))
      .map((to) => ({ from: from.urn, to: to.urn })),
    ...(inputs.includes(from) ? [{ from: from.urn, to: model }] : []),
  ]);
  return cutAt(context, inputs, edges);
}

/** Adds whom to ask. */
export function cutAt({ catalog, model }: Context, inputs: readonly Column[], edges: readonly EdgeToCut[]): Cut {
  const keyOf = ({ from, to }: EdgeToCut): string => `${to} ${from}`;
  return {
    inputs: sortedUnique(inputs.map(({ urn }) => urn)),
    edges: distinctBy(edges, keyOf)
      .sort((a, b) => compareText(keyOf(a), keyOf(b)))
      .map((edge) => ({ ...edge, owners: ownersOf(catalog, edge.to) })),
    modelOwners: ownersOf(catalog, model),
  };
}

/** The steps that cut every edge, as the start of a sentence. */
export function describeCut({ edges }: Cut): string {
  const derived = edges.filter(({ to }) => !isModel(to));
  const read = edges.filter(({ to }) => isModel(to)).map(({ from }) => from);
  const removal = `${listByTable(read)} from the model's inputs`;
  if (derived.length === 0) return `Remove ${removal}`;
  const pairs = derived.map(({ from, to }) => `${shortName(to)} from ${shortName(from)}`);
  const revert = `Revert the ${pairs.length > 1 ? 'changes that derive' : 'change that derives'} ${listSome(pairs, 3, ', and ')}`;
  return read.length > 0 ? `${revert}, and remove ${removal}` : revert;
}

/** Both ways out of a leak: cutting its edges, and giving up the inputs that it reaches. */
export function describeLeakFix(cut: Cut, waiveIf: string): string {
  const otherwise = cut.edges.every(({ to }) => isModel(to))
    ? ', or'
    : `. Otherwise remove ${listByTable(cut.inputs)} from the model's inputs, or`;
  return `${describeCut(cut)}${otherwise} waive this finding if ${waiveIf}.`;
}
