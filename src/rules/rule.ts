import type { z } from 'zod';
import type { Catalog } from '../facts/catalog.ts';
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
  options: Options;
  clock: Clock;
  isWaived: (kind: string, subject: string) => boolean;
}

export interface Remark {
  kind: string;
  subject: string;
  message: string;
  fix: string;
}

/** Something that could not be checked, and how to make it checkable. */
export interface RuleGap extends Remark {
  /** For a gap in a column walk, the columns of the subject that it concerns. */
  columns?: string[];
}

/** Something that is wrong. `path` runs from the subject to the model. */
export interface RuleFinding<Kind extends string = string> extends Remark {
  kind: Kind;
  path: string[];
}

export interface RuleResult<Kind extends string = string> {
  findings?: RuleFinding<Kind>[];
  gaps?: RuleGap[];
  /** There was nothing to judge. */
  skipped?: boolean;
  /** The `dataAsOf` at which the answer would change with no event at all. */
  changesAt?: number;
  /** The datasets for which a newer write would change the answer. No other write wakes the model. */
  awaitsWrites?: string[];
}

/** A pure function of the catalog, its options and the clock. */
export interface Rule<Shape extends z.ZodRawShape = z.ZodRawShape, Kind extends string = string> {
  id: string;
  /** The default severity of each kind of finding. */
  severities: Record<Kind, Severity>;
  options: Shape;
  /** The rule is about data, and so is `unknown` for a model that reaches none. */
  needsData: boolean;
  evaluate(context: RuleContext<z.output<z.ZodObject<Shape>>>): RuleResult<NoInfer<Kind>>;
}

export function defineRule<Shape extends z.ZodRawShape, Kind extends string = never>(rule: Rule<Shape, Kind>): Rule {
  return rule as unknown as Rule;
}
