import type { Waiver } from '../policy/waivers.ts';
import type { CitedWaiver, ModelReport } from './report.ts';
import { cite } from './run-rule.ts';

export interface ListedWaiver extends CitedWaiver {
  rule: string;
  kind?: string;
  subject?: string;
}

export interface WaiverReview {
  expired: ListedWaiver[];
  /** In force, but no finding or gap rests on it. Known only when every model in scope was checked. */
  unused: ListedWaiver[];
}

/** Without the reports of every model, no waiver can be called unused. */
export function reviewWaivers(
  waivers: readonly Waiver[],
  now: number,
  everyReport?: readonly ModelReport[],
): WaiverReview {
  const used = new Set(
    everyReport?.flatMap(({ findings, gaps }) => [...findings, ...gaps].map(({ waiver }) => waiver?.id)),
  );
  const listed = (waiver: Waiver): ListedWaiver => ({
    ...cite(waiver),
    rule: waiver.rule,
    kind: waiver.kind,
    subject: waiver.subject,
  });
  return {
    expired: waivers.filter(({ expires }) => expires <= now).map(listed),
    unused: everyReport ? waivers.filter(({ id, expires }) => now < expires && !used.has(id)).map(listed) : [],
  };
}
