import type { CheckReport } from '../../core/gate/check-models.ts';
import { decidingVerdict } from '../../core/gate/overrides.ts';
import type { Verdict } from '../../core/gate/report.ts';

export const EXIT_CODES: Record<Verdict, number> = { pass: 0, warn: 0, block: 1, unknown: 3 };

/** What `check` exits with: that of the worst verdict, leaving out the models that an override is applied to. */
export function exitCodeOf(report: CheckReport): number {
  return EXIT_CODES[decidingVerdict(report)];
}

/** Also for a crash, where Node's own 1 would be read as `block`. */
export const NO_VERDICT = 2;
