import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isRemoved } from '../facts/entity.ts';
import { isDataset, platformOf } from '../urn/urn.ts';

const HELD_OUT =
  /(^|[^a-z])(eval(uation|uate)?|test(ing)?|val(id|idation|idate)?|dev|hold[^a-z]?out|held[^a-z]?out|oot)($|[^a-z])/;

/** Whether MLflow's context of a logged input says that the model was measured on it, and did not learn from it. */
export function isHeldOutContext(context: string): boolean {
  const words = context.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  if (/\bno[nt][^a-z]?train/.test(words)) return true;
  return HELD_OUT.test(words) && !/train|\bfit|tun(e|ing)/.test(words);
}

/** What a run learned from. */
export function runInputsOf(catalog: Catalog, { facts }: Entity): string[] {
  const { inputs = [], repeated = [] } = facts.dataProcessInstanceInput ?? {};
  // DataHub keeps only the last context of a name, so one that the run logged twice may also be its training data.
  return inputs.filter(
    (input) =>
      platformOf(input) !== 'mlflow' ||
      repeated.includes(input) ||
      !isHeldOutContext(catalog.entity(input).facts.datasetProperties?.mlflowContext ?? ''),
  );
}

/**
 * What flows into a job. Orchestrators also list the tasks that it merely runs after. Those count only if one hands
 * it a table, or if the job names no table, so that they are all there is to go by.
 */
export function jobInputsOf(catalog: Catalog, { facts }: Entity): string[] {
  const inputs = facts.dataJobInputOutput?.inputs ?? [];
  const handsOver = (task: Entity): boolean =>
    !isRemoved(task) && (task.facts.dataJobInputOutput?.outputs.some((output) => inputs.includes(output)) ?? false);
  return inputs.some(isDataset) ? inputs.filter((urn) => isDataset(urn) || handsOver(catalog.entity(urn))) : inputs;
}
