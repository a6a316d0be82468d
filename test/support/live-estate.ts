import { PII, columnTagged } from '../../dev/harness/estate.ts';
import { healthy, raw } from './gate.ts';

/** Fresh by the real clock, which a running watcher goes by. */
export const base = () => healthy(Date.now());
export const amountIsPii = columnTagged(raw, 'amount', PII);
export const amountIsClean = columnTagged(raw, 'amount');
