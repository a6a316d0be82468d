import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PII, column, dataset, lineage, model, table, tagged } from '../../dev/harness/estate.ts';
import { NOW, churn, gate, without } from '../support/gate.ts';

const NAMES = ['a', 'b', 'c'];
const TABLES = 5;
const place = fc.tuple(fc.nat(TABLES - 1), fc.constantFrom(...NAMES));
const urnOf = ([index, name]: [number, string]) => column(dataset(`t${index}`), name);

/** Column edges run from a higher table to a lower one, and the model reads one column of the lowest. */
const estates = fc
  .record({
    edges: fc.array(fc.tuple(place, place), { maxLength: 40, size: 'max' }),
    labelled: fc.array(place, { minLength: 1, maxLength: 6 }),
  })
  .map(({ edges: all, labelled }) => {
    const edges = all.filter(([to, from]) => to[0] < from[0]);
    const records = Array.from({ length: TABLES }, (_, i) => {
      const into = edges.filter(([to]) => to[0] === i);
      const sources = Object.fromEntries(
        NAMES.map((name) => [name, into.filter(([to]) => to[1] === name).map(([, from]) => urnOf(from))]),
      );
      return [
        ...table(dataset(`t${i}`), NAMES, NOW),
        lineage(
          dataset(`t${i}`),
          into.map(([, from]) => dataset(`t${from[0]}`)),
          sources,
        ),
      ];
    }).flat();
    return {
      edges: edges.map((edge) => edge.map(urnOf)),
      labelled: new Set(labelled.map(urnOf)),
      records: [...records, ...labelled.map((each) => tagged(urnOf(each), PII)), ...model(churn, [urnOf([0, 'a'])])],
    };
  });

const options = { seed: 20_261_225, numRuns: 150 };

test('the subjects are the labelled ancestors that have no labelled ancestor, and every hop is an edge', async () => {
  let blocked = 0;
  await fc.assert(
    fc.asyncProperty(estates, async ({ edges, labelled, records }) => {
      const ancestorsOf = (urn: string): string[] =>
        edges.filter(([to]) => to === urn).flatMap(([, from]) => [from!, ...ancestorsOf(from!)]);
      const input = urnOf([0, 'a']);
      const roots = [input, ...ancestorsOf(input)].filter(
        (urn) => labelled.has(urn) && !ancestorsOf(urn).some((each) => labelled.has(each)),
      );

      const { findings, gaps } = await gate(records);
      expect(gaps).toEqual([]);
      expect(findings.map(({ subject }) => subject).sort()).toEqual([...new Set(roots)].sort());
      for (const { path } of findings) {
        expect(path.slice(-2)).toEqual([input, churn]);
        for (const [i, from] of path.slice(0, -2).entries()) expect(edges).toContainEqual([path[i + 1], from]);
      }
      blocked += Number(findings.length > 0);
    }),
    options,
  );
  expect(blocked).toBeGreaterThan(20);
});

test('the order of records does not matter', async () => {
  await fc.assert(
    fc.asyncProperty(estates, async ({ records }) => {
      expect(await gate(records.toReversed())).toEqual(await gate(records));
    }),
    options,
  );
});

test("taking away a table's schema or column lineage never turns a failure into a pass", async () => {
  await fc.assert(
    fc.asyncProperty(estates, fc.nat(TABLES - 1), fc.boolean(), async ({ records }, index, takesSchema) => {
      fc.pre((await gate(records)).rules.pii === 'fail');
      const urn = dataset(`t${index}`);
      const damaged = takesSchema
        ? without(records, urn, 'schemaMetadata')
        : records.map((each) =>
            each.urn === urn ? { ...each, value: { ...each.value, fineGrainedLineages: [] } } : each,
          );
      expect((await gate(damaged)).rules.pii).not.toBe('pass');
    }),
    options,
  );
});
