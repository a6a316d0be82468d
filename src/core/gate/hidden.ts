import { plural } from '../support/text.ts';

/** The entities of one type that DataHub does not let the token list. It does not say which they are. */
export interface Hidden {
  type: string;
  /** Both are null where the whole type is withheld. */
  count: number | null;
  total: number | null;
}

export interface CitedHidden extends Hidden {
  /** It leaves out some of what the check was asked about, so the verdict is `unknown` at best. */
  required: boolean;
}

export const HIDDEN_FIX = "Give the token's user the privilege VIEW_ENTITY_PAGE on them.";

/** Whatever else is hidden behind a model is found through the graph, and is a gap of that model. */
export function citeHidden(hidden: readonly Hidden[], isOfAllModels: boolean): CitedHidden[] {
  return hidden.map((each) => ({ ...each, required: isOfAllModels && each.type === 'mlModel' }));
}

/** Such as "1 of the 3 models". */
export function countHidden({ type, count, total }: Hidden): string {
  if (count === null || total === null) return type === 'mlModel' ? 'the models' : `the entities of the type ${type}`;
  const all = type === 'mlModel' ? plural(total, 'model') : `${total} entities of the type ${type}`;
  return total === 1 ? `the only ${type === 'mlModel' ? 'model' : type}` : `${count} of the ${all}`;
}

export function describeHidden(hidden: Hidden & { required?: boolean }): string {
  const effect = hidden.required ? ' What is hidden was not checked, and may be blocked.' : '';
  return `DataHub does not let regate list ${countHidden(hidden)}.${effect} ${HIDDEN_FIX}`;
}
