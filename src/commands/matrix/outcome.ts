import { compareText } from '../../core/support/collections.ts';

/** Worst first. The first four are the kinds of finding that `leakage` gives. */
export const MATRIX_RESULTS = [
  'direct',
  'forbidden',
  'label-source',
  'shared-ancestor',
  'unknown',
  'none-found',
] as const;
export type MatrixResult = (typeof MATRIX_RESULTS)[number];

export const MATRIX_MARKS: Record<MatrixResult, string> = {
  direct: 'D',
  forbidden: 'F',
  'label-source': 'L',
  'shared-ancestor': 'S',
  unknown: '?',
  'none-found': '.',
};

/** What lineage says of one input against one label. */
export interface Outcome {
  result: MatrixResult;
  /** What ties the two together or, for `unknown`, where the evidence ends. */
  subject?: string;
  /** The columns from the subject to the input, and from the subject to the label. */
  path?: string[];
  labelPath?: string[];
}

export const NONE_FOUND: Outcome = { result: 'none-found' };

export function isLeak(result: MatrixResult): boolean {
  return result !== 'unknown' && result !== 'none-found';
}

/** Equals are told apart by their subject, so that the order of asking changes nothing. */
export function worseOf(a: Outcome, b: Outcome): Outcome {
  if (a.result === b.result) return compareText(a.subject ?? '', b.subject ?? '') <= 0 ? a : b;
  return MATRIX_RESULTS.indexOf(a.result) < MATRIX_RESULTS.indexOf(b.result) ? a : b;
}

/** `result` for the first of the subjects, if there are any. */
export function outcomeAt(result: MatrixResult, subjects: readonly string[]): Outcome {
  return subjects.map((subject): Outcome => ({ result, subject })).reduce(worseOf, NONE_FOUND);
}
