import type { IncidentClaim } from '../../core/gate/write-plan.ts';
import { SEVERITIES, type Severity, isAtLeast } from '../../core/rules/rule.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { findBlock } from '../../core/support/delimited-block.ts';
import { digestOf } from '../../core/support/digest.ts';
import { plural } from '../../core/support/text.ts';

/** DataHub rewrites a summary on each entity of an incident whenever the incident changes. */
const MAX_NAMED_MODELS = 100;

export type ModelClaim = IncidentClaim & { model: string };

/** What an incident says of its findings. It is the label of our block in it, and so outlasts a wipe of Redis. */
export interface Reach {
  models: number;
  /** The worst, or with no model left the last that there was. */
  severity: Severity;
  /** A digest for each kind of finding. */
  kinds: string[];
  /** Tells one set of models from another of the same size. */
  which: string;
  unchecked: number;
  /** Tells one set of serving models from another. Absent if none serves. */
  serving?: string;
}

/** `claims` has the worst first. */
export function reachOf(claims: readonly ModelClaim[], before?: Reach): Reach {
  const models = sortedUnique(claims.map(({ model }) => model));
  const serving = servingAmong(claims);
  return {
    models: models.length,
    severity: claims[0]?.finding.severity ?? before?.severity ?? 'low',
    kinds: sortedUnique(claims.map(({ finding }) => digestOf(finding.kind).slice(0, 4))),
    which: digestOf(models).slice(0, 8),
    unchecked: claims.filter(({ isUnchecked }) => isUnchecked).length,
    serving: serving.length > 0 ? digestOf(serving).slice(0, 8) : undefined,
  };
}

export function servingAmong(claims: readonly ModelClaim[]): string[] {
  return sortedUnique(claims.filter(({ namesModel }) => namesModel).map(({ model }) => model)).slice(
    0,
    MAX_NAMED_MODELS,
  );
}

export function hasGrown(before: Reach, after: Reach): boolean {
  const hasNewModel = after.which !== before.which && after.models >= before.models;
  const hasNewKind = after.kinds.some((kind) => !before.kinds.includes(kind));
  return hasNewModel || hasNewKind || !isAtLeast(before.severity, after.severity);
}

export function labelOf({ models, severity, kinds, which, unchecked, serving }: Reach): string {
  const sets = serving === undefined ? which : `${which}_${serving}`;
  return `${plural(models, 'model')}, ${severity}, ${[sets, unchecked, ...kinds].join('-')}`;
}

export function reachIn(description: string, prefix: string): Reach | undefined {
  const [, models, word, codes = ''] =
    /^(\d+) models?, (\w+), ([\w-]+)$/.exec(findBlock(description, prefix)?.label ?? '') ?? [];
  const severity = SEVERITIES.find((each) => each === word);
  const [sets = '', unchecked, ...kinds] = codes.split('-');
  const [which = '', serving] = sets.split('_');
  return severity && { models: Number(models), severity, kinds, which, unchecked: Number(unchecked), serving };
}
