import { compareText, groupBy, sortedUnique } from '../support/collections.ts';
import { rootGapAmong } from './consequences.ts';
import type { Gap, Verdict } from './report.ts';

/** One thing to supply, and how many models wait for it. */
export interface MissingLink {
  kind: string;
  /** Null where each model lacks it for itself, as with a label. */
  subject: string | null;
  rules: string[];
  /** The models that have this gap. */
  models: number;
  /** Those of them that it leaves `unknown`. */
  unknown: number;
  /** Those for which it is required too, but which a finding blocks. */
  blocked: number;
  fix: string;
}

interface CountedReport {
  urn: string;
  /** Only whether it is `block` matters. */
  verdict?: Verdict;
  gaps: readonly Pick<Gap, 'rule' | 'kind' | 'subject' | 'required' | 'waived' | 'fix'>[];
}

/** The unwaived gaps by what is missing, those that leave the most models unknown first. */
export function missingLinks(reports: readonly CountedReport[]): MissingLink[] {
  const open = reports.flatMap(({ urn: model, verdict, gaps }) => {
    const rootOf = rootGapAmong(gaps);
    return gaps
      .filter(({ waived }) => !waived)
      .map((gap) => ({ gap, root: rootOf(gap), model, verdict, subject: gap.subject === model ? null : gap.subject }));
  });
  const countModels = (some: typeof open): number => new Set(some.map(({ model }) => model)).size;
  return [...groupBy(open, ({ root, subject }) => `${root.kind} ${subject}`).values()]
    .map((alike) => ({
      kind: alike[0].root.kind,
      subject: alike[0].subject,
      rules: sortedUnique(alike.map(({ gap }) => gap.rule)),
      models: countModels(alike),
      unknown: countModels(alike.filter(({ gap, verdict }) => gap.required && verdict !== 'block')),
      blocked: countModels(alike.filter(({ gap, verdict }) => gap.required && verdict === 'block')),
      fix: alike[0].root.fix,
    }))
    .sort(
      (a, b) =>
        b.unknown - a.unknown ||
        b.blocked - a.blocked ||
        b.models - a.models ||
        compareText(`${a.kind} ${a.subject}`, `${b.kind} ${b.subject}`),
    );
}
