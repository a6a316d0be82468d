import { expect, test } from 'vitest';
import {
  INGESTED_AT,
  PII,
  column,
  columnTagged,
  dataset,
  feature,
  lineage,
  mlFeature,
  model,
  record,
  schema,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import { regate } from '../support/cli.ts';
import { churn, mart, noLabel, raw, without } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, headlines, openStage, reportOf, verdicts, watching } from '../support/stage.ts';

// Lineage as connectors really leave it: absent, dangling, coarse, misspelt, stale or overwritten.

const monthly = mlFeature('monthly');
const usesFeature = model(churn, undefined, { mlFeatures: [monthly] });
const piiOf = async (stage: Parameters<typeof reportOf>[0]) =>
  (await reportOf(stage, churn)).findings
    .filter(({ rule }) => rule === 'pii')
    .map(({ kind, subject }) => [kind, subject]);

test('a model whose run has no inputs is unknown, and is gated through the run once it has one', async () => {
  const run = 'urn:li:dataProcessInstance:training';
  const stage = await watching([
    ...base(),
    amountIsPii,
    ...model(churn, undefined, { ...noLabel, trainingJobs: [run] }),
    record(run, 'dataProcessInstanceProperties', {
      name: 'training',
      created: { time: 0, actor: 'urn:li:corpuser:ingestion' },
    }),
  ]);
  expect(stage.diffs[0]).toMatchObject({ after: 'unknown' });
  expect(stage.diffs[0]?.gaps.added[0]).toMatchObject({
    rule: 'lineage',
    message: expect.stringContaining('no input dataset is recorded for run training'),
    fix: expect.stringMatching(/^Log the run's input under its table's name/),
  });

  await change(stage, record(run, 'dataProcessInstanceInput', { inputs: [], inputEdges: [{ destinationUrn: raw }] }));
  expect(stage.diffs[1]).toMatchObject({
    after: 'warn',
    findings: { added: [{ path: [column(raw, 'amount'), run, churn] }] },
  });
});

test('a feature whose source was never ingested is unknown, by URN, until the source appears', async () => {
  const source = dataset('driver_stats.parquet', 'file');
  const stage = await watching([...feature(monthly, [source]), ...usesFeature]);
  expect(stage.diffs[0]?.gaps.added[0]).toMatchObject({ kind: 'never-ingested', subject: source, required: true });

  await stage.hub.upsertAll(table(source, ['monthly']), { at: INGESTED_AT });
  await stage.quiet();
  expect([stage.diffs[0]?.after, stage.diffs.at(-1)?.after]).toEqual(['unknown', 'pass']);
});

test('a feature with a column hint is clear of the PII beside it, and without one the evidence is table-level', async () => {
  const stage = await watching([
    ...table(mart, ['amount', 'email']),
    columnTagged(mart, 'email', PII),
    ...feature(monthly, [mart], { source_column: 'amount' }),
    ...usesFeature,
  ]);
  expect(verdicts(stage)).toEqual(['pass']);

  await change(stage, ...feature(monthly, [mart]));
  expect(stage.diffs[1]?.findings.added).toMatchObject([
    { rule: 'pii', kind: 'possible', blocking: false, message: expect.stringContaining('The evidence is table-level') },
  ]);
});

test('lower-cased lineage joins a column in another case, an exact match wins, and an ambiguous one follows all', async () => {
  const spendFrom = (name: string) => lineage(mart, [raw], { spend: [column(raw, name)] });
  const stage = await watching([
    ...base(),
    schema(raw, ['Email']),
    columnTagged(raw, 'Email', PII),
    spendFrom('email'),
  ]);
  expect(await piiOf(stage)).toEqual([['column', column(raw, 'Email')]]);

  await change(
    stage,
    schema(raw, ['Email', { fieldPath: 'email', globalTags: { tags: [{ tag: 'urn:li:tag:non-pii' }] } }]),
  );
  expect(await piiOf(stage)).toEqual([]);

  await change(stage, spendFrom('EMAIL'));
  expect(await piiOf(stage)).toEqual([['column', column(raw, 'Email')]]);
  expect(verdicts(stage)).toEqual(['block', 'pass', 'block']);
});

test("the verdict follows the stored lineage while DataHub's indexes stand still", async () => {
  const stage = await openStage([], { indexLagMs: 600_000 });
  const spendFrom = (...sources: string[]) => lineage(mart, [raw], { spend: sources });
  const live = async () => (await regate(['check', churn], { DATAHUB_GMS_URL: stage.hub.url })).code;
  await stage.hub.upsertAll([
    ...without(base(), mart, 'upstreamLineage'),
    amountIsPii,
    spendFrom(column(raw, 'amount')),
  ]);
  await stage.watch({ policy: { rules: { freshness: 'off', 'schema-drift': 'off' } } });
  await stage.quiet();
  const codes = [await live()];

  for (const source of ['email', 'amount']) {
    await change(stage, spendFrom(column(raw, source)));
    codes.push(await live());
  }
  expect({ watched: verdicts(stage), codes }).toEqual({ watched: ['block', 'pass', 'block'], codes: [1, 0, 1] });
});

test('lineage that vanishes is "no longer checkable", never fixed; restored in time, it is never mentioned', async () => {
  const estate = [...base(), amountIsPii];
  const restore = estate.find(({ aspect }) => aspect === 'upstreamLineage')!;
  const stage = await watching(estate, {
    config: { waits: { worse: '3s', better: '4s' }, writeBack: { mode: 'apply', runs: false } },
  });
  const writes = () => stage.hub.requests.filter(({ write }) => write).length;
  const writesBefore = writes();

  await stage.hub.upsertAll([lineage(mart, [])]);
  await expect.poll(() => verdicts(stage)).toEqual(['block', 'unknown']);
  await change(stage, restore);
  expect({ messages: headlines(stage).length, writes: writes() }).toEqual({ messages: 1, writes: writesBefore });

  await change(stage, lineage(mart, []));
  expect(stage.diffs.at(-1)).toMatchObject({
    after: 'unknown',
    findings: { gone: [{ outcome: 'no-longer-checkable' }] },
    gaps: { added: [{ kind: 'lost-upstreams', subject: mart }] },
  });
  await change(stage, amountIsClean, restore);
  expect(headlines(stage).map((text) => text?.split(':')[0])).toEqual(['Blocked', 'No longer checkable', 'Resolved']);
});

test("a label on a column's own entity is found where only the table's sibling has a schema", async () => {
  const dbtRaw = dataset('raw', 'dbt');
  const stage = await openStage([]);
  await stage.hub.withoutEvents(() =>
    stage.hub.upsertAll([
      ...without(base(), raw, 'schemaMetadata'),
      schema(dbtRaw, ['amount']),
      record(raw, 'siblings', { siblings: [dbtRaw], primary: false }),
      tagged(column(raw, 'amount'), PII),
    ]),
  );
  await stage.watch();
  await stage.quiet();
  expect(await piiOf(stage)).toEqual([['column', column(raw, 'amount')]]);
});
