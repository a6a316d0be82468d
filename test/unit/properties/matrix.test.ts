import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type AspectRecord, mlModel, record } from '../../../dev/harness/estate.ts';
import { buildMatrix } from '../../../src/commands/matrix/build-matrix.ts';
import { MATRIX_RESULTS, isLeak } from '../../../src/commands/matrix/outcome.ts';
import { catalogOf, gate, policyFrom } from '../../support/gate.ts';
import { estates } from '../../support/properties/estates.ts';
import { render } from '../../support/properties/render.ts';
import { TIMEOUT, runs } from '../../support/properties/runs.ts';

const worstOf = (results: string[]) => MATRIX_RESULTS.find((result) => results.includes(result)) ?? 'none-found';

async function matrixOf(records: AspectRecord[], written?: object) {
  const catalog = catalogOf(records);
  return buildMatrix({ catalog, models: catalog.models(), policy: (await policyFrom(written)).policy });
}

async function leakageOf(...args: Parameters<typeof gate>) {
  const { findings, gaps } = await gate(...args);
  const ofRule = ({ rule }: { rule: string }) => rule === 'leakage';
  return [...findings.filter(ofRule).map(({ kind }) => kind), ...gaps.filter(ofRule).map(() => 'unknown')];
}

test(
  "a model's own cells agree with its check, and each with that of a model that has only that pair",
  TIMEOUT,
  async () => {
    const seen = new Set<string>();
    await fc.assert(
      fc.asyncProperty(estates, async (estate) => {
        const { records, policy } = render(estate);
        const { cells } = await matrixOf(records, policy);
        fc.pre(cells.length > 0);

        const results = cells.map(({ result }) => result);
        const checked = await leakageOf(records, policy);
        expect(worstOf(results)).toBe(worstOf(checked));
        expect(checked).toEqual(expect.arrayContaining([...new Set(results.filter(isLeak))]));

        const urn = mlModel('pair');
        for (const { feature, label, result } of cells.filter((cell) =>
          cell.feature.startsWith('urn:li:schemaField:'),
        )) {
          const customProperties = { 'regate.inputs': JSON.stringify([feature]), 'regate.label': label };
          const withPair = [...records, record(urn, 'mlModelProperties', { customProperties })];
          expect([feature, result]).toEqual([feature, worstOf(await leakageOf(withPair, undefined, { urn }))]);
          seen.add(result);
        }
      }),
      runs(25),
    );
    expect([...seen].sort()).toEqual([...MATRIX_RESULTS].sort());
  },
);
