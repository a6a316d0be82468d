import { sortedUnique } from '../support/collections.ts';
import { digestOf } from '../support/digest.ts';
import { type ModelReport, identityOf } from './report.ts';

/** Equal for two reports exactly when the verdict has not changed between them. */
export function fingerprintOf({ verdict, findings, gaps }: ModelReport): string {
  return digestOf([verdict, ...sortedUnique([...findings, ...gaps].map(identityOf))]).slice(0, 12);
}
