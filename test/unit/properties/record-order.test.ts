import fc from 'fast-check';
import { expect, test } from 'vitest';
import { estates } from '../../support/properties/estates.ts';
import { render } from '../../support/properties/render.ts';
import { TIMEOUT, gateUnder, runs } from '../../support/properties/runs.ts';

const shuffledEstates = estates.map(render).chain(({ records, policy }) =>
  fc.record({
    records: fc.constant(records),
    policy: fc.constant(policy),
    shuffled: fc.shuffledSubarray(records, { minLength: records.length }),
  }),
);

test('the order of the records changes nothing in the report', TIMEOUT, async () => {
  let failing = 0;
  await fc.assert(
    fc.asyncProperty(shuffledEstates, async ({ records, policy, shuffled }) => {
      const gate = await gateUnder(policy);
      const report = await gate(records);
      expect(await gate(shuffled)).toEqual(report);
      failing += Number(report.rules.pii === 'fail' || report.rules.leakage === 'fail');
    }),
    runs(60),
  );
  expect(failing).toBeGreaterThan(15);
});
