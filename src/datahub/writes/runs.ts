import { ownId } from '../../core/facts/own-writes.ts';
import type { VerdictChange } from '../../core/gate/diff.ts';
import { type Finding, type Gap, type Verdict, isNoBetter } from '../../core/gate/report.ts';
import { digestOf } from '../../core/support/digest.ts';
import { printable } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { type Change, type WriteSettings, proposal, stampOf } from './change.ts';

const MAX_REMARKS = 20;
const MAX_REMARK = 2000;

const RESULTS: Record<Verdict, string> = { block: 'FAILURE', unknown: 'SKIPPED', warn: 'SUCCESS', pass: 'SUCCESS' };

export interface Run {
  urn: string;
  change: Change;
}

/**
 * A change of verdict as a run. The model is its input: as an output, it would look trained by it. The run's id comes
 * from `occasion`, which must be the same whenever this change is written again, and differ for the model's others.
 */
export function runChange(diff: VerdictChange & { time: string }, settings: WriteSettings, occasion = diff.time): Run {
  const { model, before, after, findings, gaps, time } = diff;
  const urn = ownId('dataProcessInstance', digestOf([model, occasion]), settings.prefix);
  const stamp = stampOf({ settings, now: Date.parse(time) });
  const transition = `${before ?? 'new'} → ${after ?? 'out of scope'}`;
  const customProperties = {
    model,
    before: before ?? '',
    after: after ?? '',
    ...numbered('new finding', findings.added.map(describe)),
    ...numbered('new gap', gaps.added.map(describe)),
    ...numbered(
      'ended finding',
      findings.gone.map((finding) => `${finding.outcome}: ${describe(finding)}`),
    ),
    ...numbered('closed gap', gaps.gone.map(describe)),
  };
  const result = { type: after ? RESULTS[after] : 'SKIPPED', nativeResultType: after ?? 'out-of-scope' };
  const name = printable(`${settings.prefix}: ${shortName(model)} ${transition}`);
  const proposals = [
    proposal('UPSERT', urn, 'dataProcessInstanceProperties', {
      name,
      type: 'BATCH_AD_HOC',
      created: stamp,
      customProperties,
    }),
    proposal('UPSERT', urn, 'dataProcessInstanceInput', { inputs: [model] }),
    proposal('UPSERT', urn, 'dataProcessInstanceRunEvent', { timestampMillis: stamp.time, status: 'COMPLETE', result }),
  ];
  return {
    urn,
    change: {
      kind: 'runs',
      key: 'run',
      summary: `record ${transition} for ${shortName(model)}`,
      isWorse: after !== null && isNoBetter(after, before ?? undefined),
      proposals,
    },
  };
}

function describe(remark: Finding | Gap): string {
  const path = 'path' in remark ? ` Path: ${remark.path.map(shortName).join(' → ')}.` : '';
  const severity = 'severity' in remark ? `${remark.severity} ` : '';
  return `${remark.waived ? 'waived ' : ''}${severity}${remark.rule}/${remark.kind}: ${remark.message} Fix: ${remark.fix}${path}`;
}

function numbered(noun: string, remarks: string[]): Record<string, string> {
  const shown = remarks
    .slice(0, MAX_REMARKS)
    .map((remark, i) => [`${noun} ${`${i + 1}`.padStart(2, '0')}`, printable(remark).slice(0, MAX_REMARK)]);
  return Object.fromEntries(
    remarks.length > MAX_REMARKS ? [...shown, [`${noun}s in all`, `${remarks.length}`]] : shown,
  );
}
