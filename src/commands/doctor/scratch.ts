import type { VerdictChange } from '../../core/gate/diff.ts';
import type { Finding, ModelReport } from '../../core/gate/report.ts';
import type { Claim } from '../../core/gate/write-plan.ts';
import type { Wanted } from '../../datahub/writes/change.ts';

/** A made-up model that is blocked by a made-up table. */
export interface Scratch {
  model: string;
  table: string;
  incident: string;
  resource: string;
  diff: VerdictChange & { time: string };
  wantedOn(urn: string): Wanted;
}

/** The names are fixed, so that a run can erase what an earlier one left. */
export function scratchOf(prefix: string): Scratch {
  const name = `${prefix}-doctor`;
  const model = `urn:li:mlModel:(urn:li:dataPlatform:regate,${name},DEV)`;
  const table = `urn:li:dataset:(urn:li:dataPlatform:regate,${name},DEV)`;
  const rule = 'deprecation';
  const finding: Finding = {
    rule,
    kind: 'deprecated',
    severity: 'high',
    blocking: true,
    waived: false,
    subject: table,
    path: [table, model],
    message: 'This is a test by regate doctor.',
    fix: 'Nothing; it is erased in a moment.',
    evidenceTime: null,
  };
  const report: ModelReport = {
    urn: model,
    group: null,
    serving: null,
    verdict: 'block',
    rules: { [rule]: 'fail' },
    upstreamDatasets: [table],
    assumedSources: [],
    inputs: [],
    deployments: [],
    judged: {},
    findings: [finding],
    gaps: [],
  };
  const claims: Claim[] = [
    { type: 'tag', asset: table, rule },
    { type: 'incident', asset: table, finding },
  ];
  // Always the same, as is then its run's id, so that one left by an interrupted test is erased by the next.
  const time = '2000-01-01T00:00:00.000Z';
  const plan = { isModelWritable: true, rules: [rule], claims, skipped: [] };
  return {
    model,
    table,
    incident: `urn:li:incident:${name}`,
    resource: `urn:li:platformResource:${name}`,
    diff: {
      time,
      model,
      before: null,
      after: 'block',
      findings: { added: [finding], gone: [] },
      gaps: { added: [], gone: [] },
    },
    wantedOn: (urn) =>
      urn === model
        ? { verdict: { report, plan, changedAt: time, policyHash: 'doctor' }, claims: new Map() }
        : { claims: new Map([[model, claims]]) },
  };
}
