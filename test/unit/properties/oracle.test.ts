import fc from 'fast-check';
import { expect, test } from 'vitest';
import { churn, gate } from '../../support/gate.ts';
import { estates } from '../../support/properties/estates.ts';
import { inventedHops } from '../../support/properties/hops.ts';
import { oracle, tableId } from '../../support/properties/oracle.ts';
import { idOf, render } from '../../support/properties/render.ts';
import { RULES, TIMEOUT, runs } from '../../support/properties/runs.ts';
import { traitsOf } from '../../support/properties/traits.ts';

const options = runs(300);

test('pii and leakage say what the oracle does, along paths that the records hold', TIMEOUT, async () => {
  await fc.assert(
    fc.asyncProperty(estates, async (estate) => {
      const { records, policy } = render(estate);
      const report = await gate(records, policy);
      const expected = oracle(estate);

      for (const rule of RULES) {
        const { required, allowed, hasGap } = expected[rule];
        const findings = report.findings.filter((each) => each.rule === rule);
        const found = findings.map(({ kind, subject }) => `${kind} ${idOf(subject)}`);
        const foundGap = report.gaps.some((each) => each.rule === rule);
        const unlessFailing = foundGap ? 'unknown' : 'pass';

        expect({
          rule,
          missing: required.filter((anyOf) => !anyOf.some((each) => found.includes(each))),
          unexpected: found.filter((each, i) => !allowed.has(each) || found.indexOf(each) < i),
          hasGap: foundGap,
          status: report.rules[rule],
        }).toEqual({
          rule,
          missing: [],
          unexpected: [],
          hasGap: hasGap ?? foundGap,
          status: found.length > 0 ? 'fail' : unlessFailing,
        });
        for (const { subject, path } of findings) {
          expect([path[0], path.at(-1)]).toEqual([subject, churn]);
          expect(inventedHops(path, estate, records)).toEqual([]);
        }
      }
    }),
    options,
  );
});

test("a subject on a sibling pair is the warehouse's URN", TIMEOUT, async () => {
  let onPairs = 0;
  await fc.assert(
    fc.asyncProperty(estates, async (estate) => {
      const { records, policy } = render(estate);
      const pairs = estate.tables.filter(({ dbt }) => dbt).map(({ index }) => tableId(index));
      const { findings } = await gate(records, policy);
      const subjects = findings
        .filter(({ rule }) => RULES.some((each) => each === rule))
        .map(({ subject }) => subject)
        .filter((subject) => pairs.includes(idOf(subject).split('.')[0]!));
      expect(subjects.filter((subject) => !subject.includes('dataPlatform:snowflake'))).toEqual([]);
      onPairs += subjects.length;
    }),
    runs(80),
  );
  expect(onPairs).toBeGreaterThan(8);
});

test('the cases reach every kind of finding, every status and every way of writing an estate', TIMEOUT, () => {
  const kinds = [
    'column',
    'possible',
    'table',
    'direct',
    'forbidden',
    'label-source',
    'shared-ancestor',
    'suspected',
    'label-join',
  ];
  const counts: Record<string, number> = {};
  for (const estate of fc.sample(estates, options)) {
    const expected = oracle(estate);
    const traits = traitsOf(estate);
    const required = RULES.flatMap((rule) => expected[rule].required.flat());
    for (const kind of kinds)
      traits.set(
        kind,
        required.some((each) => each.startsWith(`${kind} `)),
      );
    for (const rule of RULES) {
      const { allowed, hasGap } = expected[rule];
      traits.set(`${rule} passes`, allowed.size === 0 && hasGap === false);
      traits.set(`${rule} is unknown`, allowed.size === 0 && hasGap === true);
    }
    for (const [name, has] of traits) counts[name] = (counts[name] ?? 0) + Number(has);
  }
  expect(Object.entries(counts).filter(([, count]) => count < 5)).toEqual([]);
});
