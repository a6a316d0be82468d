import type { Verdict } from '../gate/report.ts';

export const EXIT_CODES: Record<Verdict, number> = { pass: 0, warn: 0, block: 1, unknown: 3 };

/** Also for a crash, where Node's own 1 would be read as `block`. */
export const NO_VERDICT = 2;
