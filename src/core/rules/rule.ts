import type { z } from 'zod';
import type { Facts } from '../facts/aspects.ts';
import type { Catalog } from '../facts/catalog.ts';
import type { Owners } from '../facts/owners.ts';
import type { Lineage } from '../lineage/lineage.ts';

export const SEVERITIES = ['low', 'medium', 'high', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

export function isAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);
}

export interface Clock {
  now: number;
  /** The catalog is known up to this instant. It trails `now` while the watcher lags, and data ages by it alone. */
  dataAsOf: number;
}

export interface RuleContext<Options> {
  catalog: Catalog;
  model: string;
  lineage: Lineage;
  /** With the overrides that select the model laid over them. */
  options: Options;
  /** What the overrides that select an asset itself say. */
  overridesFor: (asset: string) => Partial<Options>;
  clock: Clock;
  isWaived: (kind: string, subject: string) => boolean;
  severityOf: (kind: string, subject: string) => Severity;
}

export interface Remark {
  kind: string;
  subject: string;
  message: string;
  fix: string;
  /** The assertions, metrics, incidents or settings that it is about, where one remark may stand for several. */
  items?: string[];
}

/** Something that could not be checked, and how to make it checkable. */
export interface RuleGap<Kind extends string = string> extends Remark {
  kind: Kind;
  /** For a gap in a column walk, the columns of the subject that it concerns. */
  columns?: string[];
}

/** A step of lineage, between columns or tables. One that ends at the model is cut by removing that input. */
export interface EdgeToCut {
  from: string;
  to: string;
  /** Of `to`, whose definition makes the edge. */
  owners?: Owners;
}

/** Something that is wrong. `path` runs from the subject to the model. */
export interface RuleFinding<Kind extends string = string> extends Remark {
  kind: Kind;
  path: string[];
  /** For leakage, the way from the subject to the label. */
  labelPath?: string[];
  /** Every known input that the subject reaches. Removing them all clears the finding. */
  inputs?: string[];
  /** So does cutting all of these. */
  edges?: EdgeToCut[];
  /** Whom to tell besides, where there are `edges`. */
  modelOwners?: Owners;
  /** When it came about, where the rule knows better than the stamps of its `evidence` aspects. */
  evidenceAt?: number;
}

export interface RuleResult<Kind extends string = string, GapKind extends string = string> {
  findings?: RuleFinding<Kind>[];
  gaps?: RuleGap<GapKind>[];
  /** For a rule that knows only once it has run whether it is about data. */
  needsData?: boolean;
  /** There was nothing to judge. */
  skipped?: boolean;
  /** By kind of finding, the items that were looked at. A finding about another has gone unjudged, and is not fixed. */
  judged?: Partial<Record<Kind, string[]>>;
  /** The `dataAsOf` at which the answer would change with no event at all. */
  changesAt?: number;
  /** The datasets for which a newer write would change the answer. No other write wakes the model. */
  awaitsWrites?: string[];
}

/** A pure function of the catalog, its options and the clock. */
export interface Rule<
  Shape extends z.ZodRawShape = z.ZodRawShape,
  Kind extends string = string,
  GapKind extends string = string,
> {
  id: string;
  /** The default severity of each kind of finding. */
  severities: Record<Kind, Severity>;
  /** Its kinds of gap, besides those that any rule can have. */
  gaps: readonly GapKind[];
  /** The aspects of a subject whose stamps date a finding. */
  evidence?: readonly (keyof Facts)[];
  options: Shape;
  /** The rule is about data, and so is `unknown` for a model that reaches none. */
  needsData: boolean;
  /** Its options are about tables, so for them an override's `match` selects tables alone. */
  hasTableOptions?: boolean;
  /** It is off until the policy names it. */
  isOptIn?: boolean;
  /** Whether its gaps make the verdict `unknown`, where the policy does not say. */
  isRequired?(lineage: Lineage): boolean;
  evaluate(context: RuleContext<z.output<z.ZodObject<Shape>>>): RuleResult<NoInfer<Kind>, NoInfer<GapKind>>;
}

/** Every kind of finding and gap that a rule can give. */
export function kindsOf(rule: Rule): string[] {
  return [
    ...new Set([...Object.keys(rule.severities), ...rule.gaps, ...(rule.needsData ? ['no-data'] : []), 'rule-error']),
  ];
}

export function defineRule<Shape extends z.ZodRawShape, Kind extends string = never, GapKind extends string = never>(
  rule: Rule<Shape, Kind, GapKind>,
): Rule {
  return rule as unknown as Rule;
}
