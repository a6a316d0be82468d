// Whether a finding that has left a report was fixed, or only hidden.

import { foldPath } from '../urn/field-path.ts';
import { parseColumnUrn, tableOrSelf } from '../urn/urn.ts';
import type { Finding, Gap, ModelReport } from './report.ts';

/** Why a finding is no longer in a report. Only `fixed` is good news. */
export type Outcome = 'fixed' | 'no-longer-checkable' | 'changed' | 'superseded' | 'not-applicable' | 'out-of-scope';

/** A finding, as far as is needed to tell later what became of it. */
export interface Trail extends Pick<Finding, 'rule' | 'subject' | 'path' | 'items'> {
  kind?: string;
  /** The blind spots on its path while it stood, which therefore cannot be what hides it. */
  blindSpots: string[];
}

export function trailOf({ rule, kind, subject, items, ...ways }: Finding, report?: ModelReport): Trail {
  const trail = { rule, kind, subject, items, path: [...ways.path, ...(ways.labelPath ?? [])] };
  return { ...trail, blindSpots: (report?.gaps ?? []).flatMap((gap) => blindSpotsOf(gap, trail)) };
}

export function outcomeOf(trail: Trail, after?: ModelReport): Outcome {
  if (!after) return 'out-of-scope';
  const ofSameRule = after.findings.filter(({ rule }) => rule === trail.rule);
  if (ofSameRule.some(({ subject }) => subject === trail.subject)) return 'changed';
  if (ofSameRule.some(({ path }) => path.includes(trail.subject))) return 'superseded';
  if (gapsHiding(trail, after).length > 0) return 'no-longer-checkable';
  const judged = after.judged[`${trail.rule}/${trail.kind}`];
  const wentUnjudged = judged && trail.items?.some((item) => !judged.includes(item));
  return after.rules[trail.rule] === 'skipped' || wentUnjudged ? 'not-applicable' : 'fixed';
}

/** The gaps that have opened on a finding's path. */
export function gapsHiding(trail: Trail, after: ModelReport): Gap[] {
  return after.gaps.filter((gap) => blindSpotsOf(gap, trail).some((spot) => !trail.blindSpots.includes(spot)));
}

/** Whether a gap is of a sort that keeps this rule from seeing. */
export function canHide(gap: Gap, rule: string): boolean {
  return gap.rule === rule || gap.rule === 'lineage' || gap.columns !== undefined;
}

/** One gap may stand for several columns, so a gap that was open before can still come to cover a path. */
function blindSpotsOf(gap: Gap, { rule, path, items }: Omit<Trail, 'blindSpots'>): string[] {
  if (!canHide(gap, rule)) return [];
  const places = [tableOrSelf(gap.subject), ...(gap.siblings ?? [])];
  const hops = path.filter((urn) => places.includes(tableOrSelf(urn)));
  if (hops.length === 0) return [];

  const spot = `${gap.rule} ${gap.kind} ${gap.subject}`;
  if (gap.items && items) return gap.items.filter((item) => items.includes(item)).map((item) => `${spot} ${item}`);
  if (!gap.columns?.length) return [spot];
  const columnsOnPath = hops.flatMap((urn) => parseColumnUrn(urn)?.column ?? []).map(foldPath);
  return gap.columns
    .filter((column) => columnsOnPath.length === 0 || columnsOnPath.includes(foldPath(column)))
    .map((column) => `${spot} ${column}`);
}
