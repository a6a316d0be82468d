import { plural } from '../support/text.ts';
import type { Tally } from './format.ts';

export function tallyText(tally: Tally): string {
  const baselines = tally.schema + tally.deployment + tally['had-upstreams'];
  const counts = [plural(baselines, 'baseline'), plural(tally.waiver, 'waiver'), plural(tally.diff, 'diff')];
  return `${counts.join(', ')} and ${plural(tally.audit, 'audit record')}`;
}
