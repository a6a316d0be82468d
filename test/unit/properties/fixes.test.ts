// Each fix is made to the abstract estate, and the records that it changes are given to `impact` as a metadata file.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assessImpact } from '../../../src/commands/impact/assess.ts';
import { editsOfRecords } from '../../../src/commands/impact/record-edits.ts';
import { evaluateModel } from '../../../src/core/gate/evaluate.ts';
import type { Finding } from '../../../src/core/gate/report.ts';
import { AspectLog } from '../../../src/datahub/files/metadata-files.ts';
import { NOW, asProposals, churn, policyFrom } from '../../support/gate.ts';
import { type Estate, estates } from '../../support/properties/estates.ts';
import { columnId, inputsOf, tableId } from '../../support/properties/oracle.ts';
import { idOf, render } from '../../support/properties/render.ts';
import { RULES, TIMEOUT, runs } from '../../support/properties/runs.ts';

const projection = { prefix: 'regate', now: NOW };

/** With its known inputs listed in the model's properties, where a metadata file can take one away. */
function declaring(estate: Estate): Estate {
  const columns = inputsOf(estate).known.map(({ table, name }) => ({ table, name }));
  return { ...estate, reads: [], signature: undefined, declared: { in: 'properties', columns, tables: [] } };
}

function withoutInputs(estate: Estate, inputs: readonly string[]): Estate {
  const columns = estate.declared!.columns.filter((each) => !inputs.map(idOf).includes(columnId(each)));
  return { ...estate, declared: { ...estate.declared!, columns } };
}

function withoutEdges(estate: Estate, edges: NonNullable<Finding['edges']>): Estate {
  const isCut = (from: string, to: string) => edges.some((edge) => idOf(edge.from) === from && idOf(edge.to) === to);
  const tables = estate.tables.map((table) => ({
    ...table,
    upstreams: table.upstreams.filter((from) => !isCut(tableId(from), tableId(table.index))),
    columns: table.columns.map((each) => ({
      ...each,
      sources: each.sources?.filter((source) => !isCut(columnId(source), columnId(each))),
    })),
  }));
  const read = edges.filter(({ to }) => to === churn).map(({ from }) => from);
  return withoutInputs({ ...estate, tables }, read);
}

function withSubjectCleared(estate: Estate, subject: string): Estate {
  const tables = estate.tables.map((table) => ({
    ...table,
    columns: table.columns.map((each) =>
      columnId(each) === idOf(subject) ? { ...each, mark: 'non-pii' as const } : each,
    ),
  }));
  return { ...estate, tables };
}

/** Reads an estate once, for all the fixes that are tried on it. */
async function openEstate(estate: Estate) {
  const { records, policy: written } = render(estate);
  const log = new AspectLog(projection);
  for (const proposal of asProposals(records)) log.apply(proposal);
  const { policy, hash: policyHash } = await policyFrom(written);
  const known = new Set(records.map((each) => JSON.stringify(each)));
  return { log, known, catalog: log.toFacts(), policy, policyHash };
}

async function isClearedBy(
  { log, known, ...request }: Awaited<ReturnType<typeof openEstate>>,
  fixed: Estate,
  finding: Finding,
) {
  const changed = asProposals(render(fixed).records.filter((each) => !known.has(JSON.stringify(each))));
  const file = changed.map((value, i) => ({ value, line: () => i + 1 }));
  const { models } = await assessImpact({
    ...request,
    change: { kind: 'metadata', edits: await editsOfRecords('fix.json', file, log, projection) },
    models: [churn],
    source: 'files',
    now: NOW,
  });
  const isIt = (each: Finding) =>
    each.rule === finding.rule && each.kind === finding.kind && each.subject === finding.subject;
  return models[0]?.findings.gone.some(isIt) ?? false;
}

test('each fix of a PII or leakage finding clears it, and leaving out one edge does not', TIMEOUT, async () => {
  const tried = new Set<string>();
  await fc.assert(
    fc.asyncProperty(estates.map(declaring), async (estate) => {
      const opened = await openEstate(estate);
      const clock = { now: NOW, dataAsOf: NOW };
      const { findings } = (await evaluateModel(opened.catalog, churn, { policy: opened.policy, clock })).report!;
      for (const finding of findings.filter(({ rule }) => RULES.some((each) => each === rule))) {
        const { kind, subject, inputs, edges = [] } = finding;
        const expectOf = async (fix: string, fixed: Estate, clears: boolean) => {
          tried.add(`${kind}: ${fix}`);
          expect(await isClearedBy(opened, fixed, finding), `${kind} ${subject}: ${fix}`).toBe(clears);
        };
        if (kind === 'table') continue;
        expect(inputs, kind).not.toHaveLength(0);
        await expectOf('inputs', withoutInputs(estate, inputs!), true);
        if (edges.length > 0) await expectOf('edges', withoutEdges(estate, edges), true);
        if (edges.length > 1 && kind === 'column')
          await expectOf('too few', withoutEdges(estate, edges.slice(1)), false);
        const isListed = estate.tables
          .flatMap(({ columns }) => columns)
          .some((each) => each.inSchema && columnId(each) === idOf(subject));
        if (kind === 'suspected' && isListed) await expectOf('label', withSubjectCleared(estate, subject), true);
      }
    }),
    // Shrinking runs every fix again for each step, and would end in a timeout that hides the failure.
    { ...runs(200), endOnFailure: true },
  );
  expect([...tried].sort()).toEqual([
    'column: edges',
    'column: inputs',
    'column: too few',
    'direct: edges',
    'direct: inputs',
    'forbidden: edges',
    'forbidden: inputs',
    'label-join: edges',
    'label-join: inputs',
    'label-source: edges',
    'label-source: inputs',
    'shared-ancestor: inputs',
    'suspected: edges',
    'suspected: inputs',
    'suspected: label',
  ]);
});
