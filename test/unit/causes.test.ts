import { expect, test } from 'vitest';
import { column, dataset, lineage, mlModel, model, table } from '../../dev/harness/estate.ts';
import { type Hit, remarkKeyOf } from '../../src/core/cause/cause.ts';
import { followHits, hitsToKeep } from '../../src/core/cause/follow.ts';
import { type HitSummary, rankCauses } from '../../src/core/cause/rank.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import type { Severity } from '../../src/core/rules/rule.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { DAY, NOW, churn, gate, healthy, mart, raw } from '../support/gate.ts';
import { amountIsPii } from '../support/live-estate.ts';

test('a cause counts each model once, at its worst, and the widest comes first unless one of like reach blocks', () => {
  const hitsOn = (name: string, ...findings: [string, Severity, boolean][]): HitSummary[] =>
    findings.map(([subject, severity, holds]) => ({
      model: mlModel(name),
      rule: 'pii',
      kind: severity,
      subject,
      severity,
      holds,
      state: 'open',
      since: 0,
    }));
  const ranked = (hits: HitSummary[][]) => rankCauses(groupBy(hits.flat(), ({ subject }) => subject).values());
  expect(
    ranked([
      hitsOn('a', [mart, 'critical', true], [raw, 'low', false]),
      hitsOn('b', [raw, 'critical', true], [raw, 'high', true]),
    ]),
  ).toEqual([
    { rule: 'pii', subject: raw, severity: 'critical', models: 2, blocked: 1, sample: mlModel('b') },
    { rule: 'pii', subject: mart, severity: 'critical', models: 1, blocked: 1, sample: mlModel('a') },
  ]);

  const firstBeside = (warned: number) =>
    ranked([
      hitsOn('blocked', [mart, 'critical', true]),
      ...Array.from({ length: warned }, (_, i) => hitsOn(`${i}`, [raw, 'low', false])),
    ])[0]?.subject;
  expect([2, 10, 11].map(firstBeside)).toEqual([mart, mart, raw]);
});

test('a cause is called fixed only while it is, however its model has fared since', async () => {
  /** What is said of the first finding or gap to go, after a model has had these reports in turn. */
  const outcomeAfter = (type: 'finding' | 'gap', ...reports: (ModelReport | undefined)[]) => {
    const [first, ...later] = reports;
    const { trail } = followHits([], first, 0).find(({ severity }) => !!severity === (type === 'finding'))!;
    const hits = later.reduce((before, report, i) => followHits(before, report, i + 1), followHits([], first, 0));
    return hits.find((hit) => remarkKeyOf(hit.trail) === remarkKeyOf(trail))!.state;
  };
  const [clean, blocked, blind, lost, lostAndBlocked] = await Promise.all([
    gate(healthy()),
    gate([...healthy(), amountIsPii]),
    gate([...healthy(), amountIsPii, lineage(mart, [raw])]),
    gate([...healthy(), ...model(churn, [dataset('missing')])]),
    gate([...healthy(), amountIsPii, ...model(churn, [mart, dataset('missing')])]),
  ]);
  const waive = ({ findings, gaps, ...report }: ModelReport) => ({
    ...report,
    findings: findings.map((each) => ({ ...each, waived: true })),
    gaps: gaps.map((each) => ({ ...each, waived: true })),
  });
  const waived = waive(blocked);
  const ofFinding = (...later: (ModelReport | undefined)[]) => outcomeAfter('finding', blocked, ...later);
  const ofGap = (...later: ModelReport[]) => outcomeAfter('gap', blind, ...later);

  expect(ofFinding(clean)).toBe('fixed');
  expect(ofFinding(blind)).toBe('no-longer-checkable');
  expect(ofFinding(waived)).toBe('waived');
  expect(ofFinding(undefined)).toBe('out-of-scope');
  expect(ofFinding(clean, waived)).toBe('waived');
  expect(ofFinding(clean, blind)).toBe('no-longer-checkable');
  expect(ofFinding(clean, lostAndBlocked)).toBe('open');
  expect(ofFinding(clean, undefined)).toBe('out-of-scope');
  for (const first of [waived, blind, undefined]) expect(ofFinding(first, clean)).toBe('fixed');
  const staging = dataset('staging');
  const blindFurtherUp = await gate([
    ...healthy(),
    amountIsPii,
    ...table(staging, ['amount', 'email']),
    lineage(staging, [raw]),
    lineage(mart, [staging], { spend: [column(staging, 'amount')], contact: [column(staging, 'email')] }),
  ]);
  expect(ofFinding(blind, blindFurtherUp)).toBe('no-longer-checkable');
  expect(ofFinding(blind, waive(blind))).toBe('no-longer-checkable');

  expect(ofGap(clean)).toBe('fixed');
  expect(ofGap(lost)).toBe('replaced');
  expect(ofGap(waive(lost))).toBe('replaced');
  expect(ofGap(lost, clean)).toBe('fixed');
  expect(ofGap(clean, lost)).toBe('replaced');
  expect(ofGap(clean, waive(blind))).toBe('waived');
});

test('a required gap that closes is fixed, although an optional one opens with it', async () => {
  const missing = dataset('missing');
  const before = await gate([...healthy(), ...model(churn, [column(missing, 'x')])]);
  const after = await gate([...healthy(), ...table(missing, ['x']), ...model(churn, [column(missing, 'x')])]);
  after.gaps.push({ ...before.gaps[0]!, subject: raw, required: false });
  const states = followHits(followHits([], before, 0), after, 1)
    .filter(({ holds }) => holds)
    .map(({ state }) => state);
  expect(new Set(states)).toEqual(new Set(['fixed']));
});

test('the latest hundred endings of a month are kept, and every finding that is still hidden', () => {
  const hitOf = (state: Hit['state'], since: number) => ({ state, since }) as Hit;
  const lasting = (['open', 'waived', 'no-longer-checkable'] as const).map((state) => hitOf(state, 0));
  const recent = Array.from({ length: 101 }, (_, i) => hitOf('fixed', NOW - i));
  expect(hitsToKeep([...lasting, ...recent], NOW)).toEqual([...lasting, ...recent.slice(0, 100)]);
  expect(hitsToKeep([hitOf('fixed', NOW - 31 * DAY)], NOW)).toEqual([]);
});
