import { plural } from '../../core/support/text.ts';
import type { Tally } from './format.ts';

export function tallyText(tally: Tally): string {
  const baselines = tally.schema + tally.deployment + tally['had-upstreams'];
  const rare = (['override', 'approval', 'revocation'] as const).filter((type) => tally[type] > 0);
  const counts = [
    plural(baselines, 'baseline'),
    ...(['waiver', ...rare, 'diff'] as const).map((type) => plural(tally[type], type)),
  ];
  return `${counts.join(', ')} and ${plural(tally.audit, 'audit record')}`;
}
