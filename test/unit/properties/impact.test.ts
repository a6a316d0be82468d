// `impact` edits facts on an overlay. Here the same change is made to the records, and the gate is run from scratch.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type AspectRecord, PII, deprecated, record } from '../../../dev/harness/estate.ts';
import { type ProposedChange, assessImpact } from '../../../src/commands/impact/assess.ts';
import { OPERATIONS, type Operation } from '../../../src/commands/impact/operation.ts';
import { editsOfRecords } from '../../../src/commands/impact/record-edits.ts';
import type { ImpactReport } from '../../../src/commands/impact/report.ts';
import { evaluateModel } from '../../../src/core/gate/evaluate.ts';
import type { Finding, Gap, ModelReport } from '../../../src/core/gate/report.ts';
import { AspectLog } from '../../../src/datahub/files/metadata-files.ts';
import { NOW, asProposals, churn, observed, policyFrom } from '../../support/gate.ts';
import { NAMES, estates } from '../../support/properties/estates.ts';
import { idOf, render } from '../../support/properties/render.ts';
import { TIMEOUT, runs } from '../../support/properties/runs.ts';

const projection = { prefix: 'regate', now: NOW };

/** Knows of no readers, so that whatever keeps a change from `proceed` comes from the models. */
const nothingDownstream = {
  readersOf: async () => ({ items: [], isCutShort: false }),
  queriesOn: async () => ({ items: [], isCutShort: false }),
  describe: async () => [],
};

function logOf(proposals: object[]) {
  const log = new AspectLog(projection);
  for (const proposal of structuredClone(proposals)) log.apply(proposal);
  return log;
}

async function gate(proposals: object[], written?: object) {
  const options = { policy: (await policyFrom(written)).policy, clock: { now: NOW, dataAsOf: NOW } };
  return (await evaluateModel(logOf(proposals).toFacts(), churn, options)).report;
}

async function assess(proposals: object[], change: ProposedChange, written?: object) {
  const catalog = logOf(proposals).toFacts();
  const { policy, hash: policyHash } = await policyFrom(written);
  const models = catalog.models();
  return assessImpact({
    change,
    catalog,
    models,
    downstream: nothingDownstream,
    source: 'files',
    policy,
    policyHash,
    now: NOW,
  });
}

const keyOf = (each: Finding | Gap) => `${each.rule}/${each.kind} ${each.subject}`;
const keysOf = (report?: ModelReport) => new Set([...(report?.findings ?? []), ...(report?.gaps ?? [])].map(keyOf));

/** Returns whether the verdict changed. */
function expectExact({ models, decision }: ImpactReport, before?: ModelReport, after?: ModelReport) {
  const [impact] = models;
  const predicted = keysOf(before);
  for (const each of [...(impact?.findings.gone ?? []), ...(impact?.gaps.gone ?? [])]) predicted.delete(keyOf(each));
  // Drift that the gate has no baseline for is the one thing that is told beyond what the gate will say.
  const isForeseen = (each: Finding) =>
    impact?.onceApplied && each.rule === 'schema-drift' && each.message.includes(' would ');
  const added = [...(impact?.findings.added.filter((each) => !isForeseen(each)) ?? []), ...(impact?.gaps.added ?? [])];
  for (const each of added) predicted.add(keyOf(each));

  expect(predicted).toEqual(keysOf(after));
  expect(impact ? (impact.onceApplied ?? impact.after) : (before?.verdict ?? null)).toBe(after?.verdict ?? null);
  const isNew = (each: Finding | Gap) => !keysOf(before).has(keyOf(each));
  if (!impact?.onceApplied)
    expect(decision === 'stop').toBe(after?.findings.some((each) => each.blocking && isNew(each)) ?? false);
  if ([...(after?.findings ?? []), ...(after?.gaps ?? [])].some(isNew)) expect(decision).not.toBe('proceed');
  return impact !== undefined;
}

type Field = { fieldPath: string };
const fieldsOf = ({ value }: AspectRecord) => (value as { fields: Field[] }).fields;
const isNamed = ({ fieldPath }: Field, name: string) => fieldPath.split('.').at(-1)!.toLowerCase() === name;

/** What an ingestion would write once the change is made. */
function recordsAfter(records: AspectRecord[], operation: Operation): AspectRecord[] {
  const { dataset } = operation;
  const latest = [...new Map(records.map((each) => [`${each.urn} ${each.aspect}`, each])).values()];
  const isLogged = (urn: string) => urn.includes('mlflow');
  const ofTable = latest.filter(
    ({ urn }) =>
      urn === dataset || (urn.startsWith('urn:li:dataset:') && idOf(urn) === idOf(dataset) && !isLogged(urn)),
  );
  const schemas = ofTable.filter(({ aspect }) => aspect === 'schemaMetadata');
  const withField = (name: string, edit: (field: Field) => object[]) =>
    schemas.map((each) => ({
      ...each,
      value: { ...each.value, fields: fieldsOf(each).flatMap((field) => (isNamed(field, name) ? edit(field) : field)) },
    }));
  const appended = (urn: string, aspect: string, key: string, item: object) => {
    const stored = latest.find((each) => each.urn === urn && each.aspect === aspect)?.value as Record<string, object[]>;
    return [record(urn, aspect, { [key]: [...(stored?.[key] ?? []), item] })];
  };

  switch (operation.op) {
    case 'drop-column':
      return withField(operation.column, () => []);
    case 'rename-column':
      return withField(operation.column, (field) => [
        { ...field, fieldPath: field.fieldPath.replace(/\w+$/, operation.to) },
      ]);
    case 'retype-column':
      return withField(operation.column, (field) => [
        { ...field, nativeDataType: operation.to, type: { type: { 'com.linkedin.schema.NumberType': {} } } },
      ]);
    case 'drop-table':
      return [...new Set(ofTable.map(({ urn }) => urn))].map((urn) => record(urn, 'status', { removed: true }));
    case 'deprecate-table':
      return [deprecated(dataset)];
    case 'add-label': {
      const { column, label: tag } = operation;
      if (column === undefined) return appended(dataset, 'globalTags', 'tags', { tag });
      const holder = schemas.find(({ urn }) => urn === dataset) ?? schemas[0];
      const fieldPath = (holder && fieldsOf(holder).find((field) => isNamed(field, column))?.fieldPath) ?? column;
      const info = { fieldPath, globalTags: { tags: [{ tag }] } };
      return appended(holder?.urn ?? dataset, 'editableSchemaMetadata', 'editableSchemaFieldInfo', info);
    }
  }
}

const drawnOperation = fc.record({
  op: fc.constantFrom(...OPERATIONS, 'drop-column', 'add-label'),
  table: fc.nat(59),
  column: fc.constantFrom(...NAMES),
  label: fc.constantFrom(PII, 'urn:li:tag:post_outcome', 'urn:li:tag:gold'),
  onTable: fc.boolean(),
});

/** The operations that can be made one after the other, and what they write. */
function plan(records: AspectRecord[], drawn: (typeof drawnOperation extends fc.Arbitrary<infer T> ? T : never)[]) {
  const datasets = records.filter(({ aspect }) => aspect === 'datasetProperties').map(({ urn }) => urn);
  const operations: Operation[] = [];
  const written: AspectRecord[] = [];
  for (const { op, table, column, label, onTable } of drawn) {
    const dataset = datasets[table % datasets.length]!;
    const all = [...records, ...written];
    const schema = all.findLast(({ urn, aspect }) => aspect === 'schemaMetadata' && idOf(urn) === idOf(dataset));
    const isOnTable = op.endsWith('table') || (op === 'add-label' && onTable);
    if (!isOnTable && schema && !fieldsOf(schema).some((field) => isNamed(field, column))) continue;
    const to = op === 'rename-column' ? `new_${column}` : 'BIGINT';
    const operation = { op, dataset, label, to, ...(!isOnTable && { column }) } as Operation;
    operations.push(operation);
    written.push(...recordsAfter(all, operation));
  }
  return { operations, written };
}

const drawnOperations = fc.noBias(fc.array(drawnOperation, { minLength: 1, maxLength: 3 }));

test('it predicts exactly the verdict that operations give once they are made', TIMEOUT, async () => {
  const seen = { changed: 0, unchanged: 0, stop: 0 };
  await fc.assert(
    fc.asyncProperty(estates.map(render), drawnOperations, async ({ records, policy }, drawn) => {
      const { operations, written } = plan(records, drawn);
      const today = asProposals(records);
      const report = await assess(today, { kind: 'operations', operations }, policy);
      const after = await gate([...today, ...asProposals(observed(NOW, ...written))], policy);
      seen[expectExact(report, await gate(today, policy), after) ? 'changed' : 'unchanged']++;
      seen.stop += Number(report.decision === 'stop');
    }),
    runs(40),
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});

/** Two estates name the same tables, jobs and model, so records of one rewire the other. */
const estatesWithFiles = fc.tuple(estates.map(render), estates.map(render)).chain(([one, other]) => {
  const some = (records: AspectRecord[], most: number) =>
    fc.shuffledSubarray(records, { maxLength: Math.min(most, records.length) });
  const deletion =
    (isWhole: boolean) =>
    ({ urn, aspect }: AspectRecord) => ({
      entityUrn: urn,
      changeType: 'DELETE',
      ...(!isWhole && { aspectName: aspect }),
    });
  const patch = ({ urn }: AspectRecord, i: number, all: AspectRecord[]) => {
    const dataset = all[(i + 1) % all.length]!.urn;
    const json = [{ op: i % 3 ? 'remove' : 'add', path: `/upstreams/${dataset}`, value: { dataset, type: 'COPY' } }];
    return { entityUrn: urn, changeType: 'PATCH', aspectName: 'upstreamLineage', aspect: { json } };
  };
  const parts = fc.tuple(
    some(other.records, 10).map(asProposals),
    some(other.records, 2).map((records) => asProposals(records).map((each) => ({ ...each, changeType: 'CREATE' }))),
    some(one.records, 1).map((records) => records.map(deletion(false))),
    some(one.records, 1).map((records) => records.map(deletion(true))),
    some(
      one.records.filter(({ aspect }) => aspect === 'datasetProperties'),
      3,
    ).map((records) => records.map(patch)),
  );
  const file = parts.chain((all) => fc.shuffledSubarray<object>(all.flat(), { minLength: all.flat().length }));
  return fc.record({ estate: fc.constant(one), file });
});

test('it predicts exactly the verdict that a metadata file gives once it is ingested', TIMEOUT, async () => {
  const seen = { changed: 0, unchanged: 0 };
  await fc.assert(
    fc.asyncProperty(fc.noBias(estatesWithFiles), async ({ estate: { records, policy }, file }) => {
      const today = asProposals(records);
      const lines = structuredClone(file).map((value, i) => ({ value, line: () => i + 1 }));
      const edits = await editsOfRecords('change.json', lines, logOf(today), projection);
      const report = await assess(today, { kind: 'metadata', edits }, policy);
      const after = await gate(
        [...today, ...file.map((each) => ({ ...each, systemMetadata: { lastObserved: NOW } }))],
        policy,
      );
      seen[expectExact(report, await gate(today, policy), after) ? 'changed' : 'unchanged']++;
    }),
    runs(25),
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(1);
});

test(
  'a change that stops does not proceed when schemas, column lineage, used columns or the training time are unknown',
  TIMEOUT,
  async () => {
    let stopped = 0;
    const losses = fc.noBias(fc.array(fc.boolean(), { minLength: 7, maxLength: 7 }));
    await fc.assert(
      fc.asyncProperty(estates.map(render), drawnOperations, losses, async ({ records, policy }, drawn, isLost) => {
        const change = { kind: 'operations', operations: plan(records, drawn.slice(0, 1)).operations } as const;
        if ((await assess(asProposals(records), change, policy)).decision !== 'stop') return;
        const poorer = records.flatMap((each, i) => {
          if (!isLost[i % isLost.length]) return each;
          if (each.aspect === 'schemaMetadata') return [];
          const { customProperties } = each.value as { customProperties?: object };
          const undeclared = { ...customProperties, source_column: null, 'signature.inputs': null };
          const lost = { fineGrainedLineages: [], inputDatasetFields: [], created: null, customProperties: undeclared };
          return { ...each, value: { ...each.value, ...lost } };
        });
        expect((await assess(asProposals(poorer), change, policy)).decision).not.toBe('proceed');
        stopped++;
      }),
      runs(25),
    );
    expect(stopped).toBeGreaterThan(3);
  },
);
