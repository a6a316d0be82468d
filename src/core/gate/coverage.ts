import { compareText, groupBy } from '../support/collections.ts';
import type { Gap } from './report.ts';

/** One thing to supply, and how many models wait for it. */
export interface MissingLink {
  kind: string;
  /** Null where each model lacks it for itself, as with a label. */
  subject: string | null;
  rules: string[];
  /** The models that have this gap. */
  models: number;
  /** Those of them for which it is required, and so makes or would make the verdict `unknown`. */
  unknown: number;
  fix: string;
}

type CountedGap = Pick<Gap, 'rule' | 'kind' | 'subject' | 'required' | 'waived' | 'fix'>;

/** The unwaived gaps by what is missing, those that leave the most models unknown first. */
export function missingLinks(reports: readonly { urn: string; gaps: readonly CountedGap[] }[]): MissingLink[] {
  const open = reports.flatMap(({ urn: model, gaps }) =>
    gaps
      .filter(({ waived }) => !waived)
      .map((gap) => ({ gap, model, subject: gap.subject === model ? null : gap.subject })),
  );
  const countModels = (some: { model: string; gap: CountedGap }[]): number =>
    new Set(some.map(({ model }) => model)).size;
  return [...groupBy(open, ({ gap, subject }) => `${gap.kind} ${subject}`).values()]
    .map((alike) => ({
      kind: alike[0].gap.kind,
      subject: alike[0].subject,
      rules: [...new Set(alike.map(({ gap }) => gap.rule))],
      models: countModels(alike),
      unknown: countModels(alike.filter(({ gap }) => gap.required)),
      fix: alike[0].gap.fix,
    }))
    .sort(
      (a, b) =>
        b.unknown - a.unknown || b.models - a.models || compareText(`${a.kind} ${a.subject}`, `${b.kind} ${b.subject}`),
    );
}
