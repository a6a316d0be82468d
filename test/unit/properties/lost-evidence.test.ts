import fc from 'fast-check';
import { expect, test } from 'vitest';
import { estates } from '../../support/properties/estates.ts';
import { graphOf, inputsOf, tableId } from '../../support/properties/oracle.ts';
import {
  columnLineageRemovals,
  datasetRemovals,
  schemaRemovals,
  siblingRemovals,
  siblingSchemaRemovals,
} from '../../support/properties/removals.ts';
import { idOf, render } from '../../support/properties/render.ts';
import { RULES, TIMEOUT, gateUnder, runs } from '../../support/properties/runs.ts';

test.for([
  ['column lineage', columnLineageRemovals, 30],
  ["a table's schema", schemaRemovals, 60],
  ["one sibling's schema", siblingSchemaRemovals, 60],
  ['a dataset that is still named', datasetRemovals, 60],
  ['a sibling that is still named', siblingRemovals, 60],
] as const)('losing %s never turns a failure into a pass', TIMEOUT, async ([, removalsOf, count]) => {
  const tried = { pii: 0, leakage: 0, onLabelSide: 0 };
  await fc.assert(
    fc.asyncProperty(estates, async (estate) => {
      const { records, policy } = render(estate);
      const removals = removalsOf(records);
      if (removals.length === 0) return;
      const gate = await gateUnder(policy);
      const before = await gate(records);
      const failing = RULES.filter((rule) => before.rules[rule] === 'fail');
      if (failing.length === 0) return;

      const { walk } = graphOf(estate);
      const { known, label } = inputsOf(estate);
      const labelSide = (label ? walk(label) : [])
        .filter(({ table }) => !walk(...known).some((each) => each.table === table))
        .map(({ table }) => tableId(table));
      for (const { urn, what, records: left } of removals) {
        const { rules } = await gate(left);
        for (const rule of failing) {
          expect(rules[rule], `${rule} after ${urn} lost ${what}`).toBeOneOf(['fail', 'unknown']);
          tried[rule]++;
        }
        tried.onLabelSide += Number(failing.includes('leakage') && labelSide.includes(idOf(urn)));
      }
    }),
    runs(count),
  );
  expect(Object.entries(tried).filter(([, count]) => count < 3)).toEqual([]);
});
