import type { CatalogSource } from '../facts/catalog.ts';
import type { Obstacle } from '../policy/break-glass.ts';
import type { Policy } from '../policy/policy.ts';
import { type Severity, isAtLeast } from '../rules/rule.ts';
import { evaluateModel } from './evaluate.ts';
import type { ModelReport } from './report.ts';

/** What reports were made with. The policy has the stored waivers too. */
export interface Gating {
  catalog: CatalogSource;
  policy: Policy;
}

/** What a report shows to make `check` fail: the findings that block, and the gaps that leave the verdict unknown. */
export function shownObstacles({ findings, gaps }: ModelReport, failOn?: Severity): Obstacle[] {
  const listing = (items: string[] = []): Pick<Obstacle, 'items'> => (items.length > 0 ? { items: [...items] } : {});
  return [
    ...findings
      .filter(({ blocking, waived, guess, severity }) =>
        failOn ? !waived && !guess && isAtLeast(severity, failOn) : blocking,
      )
      .map(({ rule, kind, subject, severity, items }) => ({ rule, kind, subject, severity, ...listing(items) })),
    ...gaps
      .filter(({ required, waived }) => required && !waived)
      .map(({ rule, kind, subject, items, columns }) => ({ rule, kind, subject, ...listing(items ?? columns) })),
  ];
}

/** A report shows only root causes, so the model is gated as if those were waived, until no more come to light. */
export async function allObstacles(
  report: ModelReport,
  { catalog, policy }: Gating,
  now: number,
  failOn?: Severity,
): Promise<Obstacle[]> {
  const keyOf = ({ rule, kind, subject }: Obstacle): string => `${rule} ${kind} ${subject}`;
  const obstacles = shownObstacles(report, failOn);
  for (let fresh = obstacles; fresh.some(({ severity }) => severity);) {
    const findings = obstacles.filter(({ severity }) => severity);
    const asWaived = findings.map(({ rule, kind, subject }) => ({
      rule,
      kind,
      subject,
      id: '',
      reason: '',
      by: '',
      expires: now + 1,
    }));
    // A finding hides only those of its own rule.
    const ruleSet = policy.ruleSet.filter(({ id }) => findings.some(({ rule }) => rule === id));
    const { report: below } = await evaluateModel(catalog, report.urn, {
      policy: { ...policy, ruleSet, waivers: [...policy.waivers, ...asWaived] },
      clock: { now, dataAsOf: now },
      ignoreScope: true,
    });
    const known = new Set(obstacles.map(keyOf));
    fresh = (below ? shownObstacles(below, failOn) : []).filter((each) => !known.has(keyOf(each)));
    obstacles.push(...fresh);
  }
  return obstacles;
}
