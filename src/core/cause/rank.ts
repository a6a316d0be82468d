import { type MissingLink, missingLinks } from '../gate/coverage.ts';
import { SEVERITIES, type Severity } from '../rules/rule.ts';
import { compareText, getOrCreate, groupBy } from '../support/collections.ts';
import type { Cause, Hit } from './cause.ts';

/** As much of a hit as is needed to count over the whole fleet. */
export interface HitSummary extends Pick<Hit, 'severity' | 'holds' | 'state' | 'since'> {
  model: string;
  rule: string;
  kind: string;
  subject: string;
  /** Only of a gap. */
  fix?: string;
}

export interface RankedCause {
  rule: string;
  subject: string;
  /** The worst that it has for any model. */
  severity: Severity;
  models: number;
  blocked: number;
  /** A model for which it is at its worst. */
  sample: string;
}

/** So a cause that blocks comes before one of like reach that does not, and a far wider one is still not buried. */
const BLOCKED_COUNTS_AS = 10;

export function summariesOf({ hits }: Cause): HitSummary[] {
  // Thousands of models can have one cause, and then hold one copy of its words.
  const copies = new Map<string, string>();
  const shared = (text: string): string => getOrCreate(copies, text, () => text);
  return [...hits]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([model, ofModel]) =>
      ofModel.map(({ trail: { rule, kind = '', subject }, severity, holds, state, since, fix }) => ({
        model,
        rule,
        kind,
        subject: shared(subject),
        severity,
        holds,
        state,
        since,
        fix: severity ? undefined : shared(fix),
      })),
    );
}

/** The causes with open findings: those that hit the most models first, a blocked model counting for more. */
export function rankCauses(causes: Iterable<readonly HitSummary[]>): RankedCause[] {
  const ranked = [...causes].flatMap((hits): RankedCause[] => {
    const open = hits.filter(({ state }) => state === 'open');
    const severity = SEVERITIES.findLast((each) => open.some((hit) => hit.severity === each));
    const worst = open.find((hit) => hit.severity === severity);
    if (!severity || !worst) return [];
    const { rule, subject, model: sample } = worst;
    const blocked = countModels(open.filter(({ holds }) => holds));
    return [{ rule, subject, severity, models: countModels(open), blocked, sample }];
  });
  return ranked.sort(
    (a, b) =>
      reachOf(b) - reachOf(a) ||
      b.blocked - a.blocked ||
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
      compareText(a.subject, b.subject) ||
      compareText(a.rule, b.rule),
  );
}

export function rankMissingLinks(causes: Iterable<readonly HitSummary[]>): MissingLink[] {
  const open = [...causes].flat().filter(({ state }) => state === 'open');
  return missingLinks(
    [...groupBy(open, ({ model }) => model)].map(([urn, hits]) => ({
      urn,
      verdict: hits.some(({ severity, holds }) => severity && holds) ? 'block' : undefined,
      gaps: hits
        .filter(({ severity }) => !severity)
        .map(({ rule, kind, subject, holds, fix = '' }) => ({
          rule,
          kind,
          subject,
          required: holds,
          waived: false,
          fix,
        })),
    })),
  );
}

function countModels(hits: readonly HitSummary[]): number {
  return new Set(hits.map(({ model }) => model)).size;
}

function reachOf({ models, blocked }: RankedCause): number {
  return models - blocked + BLOCKED_COUNTS_AS * blocked;
}
