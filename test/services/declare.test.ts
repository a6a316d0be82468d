import { expect, test } from 'vitest';
import {
  PII,
  TRAINED_AT,
  column,
  columnTagged,
  dataJob,
  dataset,
  deployment,
  feature,
  mlFeature,
  modelProperties,
  outcomes,
  record,
  schema,
} from '../../dev/harness/estate.ts';
import { cleanCatalog } from '../../src/commands/clean/clean.ts';
import { OneOffWriter } from '../../src/commands/edits/one-off-writer.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { type DeclareOptions, SetupError, declare } from '../../src/index.ts';
import { editableCatalog } from '../support/editable-catalog.ts';
import { asProposals, churn, healthy, mart, noLabel, raw, scratchFile, without } from '../support/gate.ts';
import { change, verdicts, watching } from '../support/stage.ts';
import { aspectOf, propertiesOf } from '../support/written.ts';

const RUN = 'urn:li:dataProcessInstance:run-7';
const JOB = dataJob('train');
const ingested = (more = {}) =>
  modelProperties(churn, undefined, {
    ...noLabel,
    created: undefined,
    date: TRAINED_AT,
    description: 'Prédit ✓',
    ...more,
  });
const undeclared = () => [
  ...without(healthy(Date.now()), churn, 'mlModelProperties'),
  ingested(),
  record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] }),
  columnTagged(raw, 'email', PII),
];
const basics = { model: 'churn', inputs: ['snowflake:mart#spend'], label: 'snowflake:outcomes#churned' };

test('a dry run shows what confirming sends, after which the model is judged by its declaration', async () => {
  const { hub, run, sent, reportOf, audit, options } = await editableCatalog(undeclared());
  expect(await reportOf('churn')).toMatchObject({ verdict: 'warn', rules: { pii: 'fail', leakage: 'unknown' } });
  const file = scratchFile('churn.yaml', 'model: churn\ninputs: [SNOWFLAKE:Mart#SPEND]\nlabel: snowflake:mart#contact');

  const dryRun = await declare({ ...options, file, label: basics.label });
  expect(sent()).toEqual([]);
  const applied = await run('declare', '--file', file, '--label', basics.label, '--confirm');
  expect(applied).toMatchObject({ code: 0, stderr: '' });
  expect(applied.stdout).toContain(
    'Done: mlflow:churn: declare the inputs snowflake:mart#spend; declare the label snowflake:outcomes#churned',
  );
  expect(sent()).toEqual(dryRun.proposals);
  expect(audit().map(({ by, outcome }) => `${by} ${outcome}`)).toEqual([
    ...Array(3).fill('declare dry-run'),
    ...Array(3).fill('declare done'),
  ]);

  await hub.upsertAll([ingested({ name: 'ingested again' })]);
  expect(await reportOf('churn')).toMatchObject({
    verdict: 'pass',
    inputs: [{ urn: column(mart, 'spend'), origin: 'property' }],
    label: column(outcomes, 'churned'),
  });
  expect((await declare({ ...options, ...basics, confirm: true })).proposals).toEqual([]);

  const { writeBack } = await declare({ ...options, model: churn, inputs: ['snowflake:mart#contact'], confirm: true });
  expect(writeBack.decisions[0]?.summary).toContain('no longer snowflake:mart#spend');
  expect(await reportOf('churn')).toMatchObject({ verdict: 'block', label: column(outcomes, 'churned') });
});

test.for([
  ['v1.6.0', RUN, 'run'],
  ['v0.14.1', JOB, 'job'],
] as const)('on %s, links are added to what others write meanwhile', async ([release, trainingRun, source]) => {
  const [spend, theirs, endpoint] = [mlFeature('spend'), mlFeature('theirs'), deployment('endpoint')];
  const TIER = 'urn:li:structuredProperty:tier';
  const { hub, options, reportOf, beforeWriteOf } = await editableCatalog(
    [
      ...undeclared(),
      ...feature(spend, [mart]),
      record(RUN, 'dataProcessInstanceProperties', { name: 'run', created: { time: Date.UTC(2025, 6), actor: churn } }),
      record(JOB, 'dataJobInfo', {
        name: 'train',
        type: { string: 'COMMAND' },
        customProperties: { TrainingStartTime: '2025-07-01T00:00:00Z' },
      }),
      record(endpoint, 'mlModelDeploymentProperties', { customProperties: { image: 'churn:8' } }),
      record(TIER, 'propertyDefinition', {
        qualifiedName: 'tier',
        valueType: 'urn:li:dataType:datahub.string',
        entityTypes: ['urn:li:entityType:datahub.mlModel'],
      }),
    ],
    { release },
  );
  beforeWriteOf('mlModelProperties', () =>
    hub.upsertAll([
      ingested({ mlFeatures: [theirs], type: 'theirs' }),
      record(churn, 'structuredProperties', { properties: [{ propertyUrn: TIER, values: [{ string: 'gold' }] }] }),
    ]),
  );
  const warnings: string[] = [];
  await declare({
    ...options,
    ...basics,
    features: [spend],
    trainingRun,
    deployments: [endpoint],
    deploymentSettings: { image: 'churn:7' },
    confirm: true,
    onWarning: (message) => warnings.push(message),
  });

  expect(aspectOf(hub, churn, 'mlModelProperties')).toMatchObject({
    type: 'theirs',
    description: 'Prédit ✓',
    mlFeatures: [theirs, spend],
    trainingJobs: [trainingRun],
    deployments: [endpoint],
  });
  expect(propertiesOf(hub, churn)).toMatchObject({ tier: ['gold'], 'regate.inputs': [column(mart, 'spend')] });
  expect(await reportOf('churn')).toMatchObject({ trained: { source }, rules: { 'deployment-drift': 'fail' } });
  expect(warnings.filter((message) => message.includes('link'))).toEqual([]);
});

test('what the gate would not find is refused, and nothing is written', async () => {
  const [files, gone, cased, hidden] = ['files', 'gone', 'cased', 'hidden'].map((name) => dataset(name));
  const { hub, options, sent, run } = await editableCatalog([
    ...undeclared(),
    record(files!, 'datasetProperties', {}),
    schema(gone!, ['a']),
    record(gone!, 'status', { removed: true }),
    schema(cased!, ['Email', 'email']),
    schema(hidden!, ['a']),
  ]);
  hub.deny({ urns: [hidden!] });
  const from = [scratchFile('in.json', JSON.stringify(asProposals(undeclared())))];
  const cases: [DeclareOptions, string][] = [
    [{ inputs: ['snowflake:mart#xyzzy'] }, 'has no column xyzzy (it has contact, spend)'],
    [{ inputs: ['snowflake:marts#spend'] }, 'there is no table snowflake:marts (did you mean snowflake:mart?)'],
    [{ inputs: ['snowflake:files#a'], label: 'snowflake:gone#a' }, 'in the policy); snowflake:gone is deleted'],
    [{ inputs: ['snowflake:cased#EMAIL'] }, 'could mean Email or email'],
    [{ inputs: ['snowflake:hidden#a'] }, 'does not let this token read snowflake:hidden'],
    [{ inputs: ['xyzzy'] }, 'Nothing was declared'],
    [{ inputs: [] }, 'Wrong inputs: must not be empty'],
    [{ label: 'snowflake:outcomes' }, 'a label is a column'],
    [{ features: [mart] }, 'expected a URN of the type mlFeature'],
    [{ trainingRun: RUN }, `there is no ${RUN} in DataHub`],
    [{ model: 'chrun' }, 'did you mean churn'],
    [{ model: undefined }, 'Name the model'],
    [{ inputs: undefined, label: undefined }, 'There is nothing to declare'],
    [{ file: scratchFile('d.yaml', 'model: churn\nlabels: x') }, 'd.yaml:2: labels: unknown key (did you mean label?)'],
    [{ file: scratchFile('d.yaml', '# nothing yet') }, 'd.yaml:1: the file is empty'],
    [{ from }, 'leave out --from'],
  ];
  for (const [wrong, message] of cases) {
    const declaring = declare({ ...options, ...basics, confirm: true, ...wrong });
    await expect(declaring).rejects.toThrow(message);
    await expect(declaring).rejects.toThrow(SetupError);
  }
  hub.deny({});
  expect(await run('declare', 'churn', '--input', 'snowflake:mart#spent', '--confirm')).toEqual({
    code: 2,
    stdout: '',
    stderr: 'regate: Nothing was declared: snowflake:mart has no column spent (did you mean spend?).\n',
  });
  expect(sent()).toEqual([]);
});

test('a write that fails, is skipped or would revive the model is an error, and is audited', async () => {
  const { hub, options, audit, beforeWriteOf } = await editableCatalog(undeclared());
  const declaring = () => declare({ ...options, ...basics, confirm: true });
  hub.intercept(({ path }) => (path.includes('ingestProposal') ? 403 : undefined));
  await expect(declaring()).rejects.toThrow('Cannot write to structuredProperty regate.inputs');
  hub.intercept(({ body }) => (body.includes('"PATCH"') ? { status: 200, body: '{"value":"success"}' } : undefined));
  await expect(declaring()).rejects.toThrow('did not apply it');
  beforeWriteOf('structuredProperties', () => hub.hardDelete(churn));
  await expect(declaring()).rejects.toThrow('has been erased');

  expect(aspectOf(hub, churn, 'mlModelKey')).toBeUndefined();
  expect(audit().filter(({ outcome }) => outcome === 'failed')).toHaveLength(3);
});

test('a column is stored as its schema spells it', async () => {
  const nested = '[version=2.0].[type=struct].address.[type=string].zip';
  const { hub, options } = await editableCatalog([...undeclared(), schema(mart, ['größe', nested, 'a,b'])]);
  const inputs = ['größe'.normalize('NFD'), 'Address.ZIP', 'a,b', 'GRÖßE'].map((name) => `snowflake:mart#${name}`);
  await declare({ ...options, model: 'churn', inputs, confirm: true });
  expect(propertiesOf(hub, churn)).toEqual({
    'regate.inputs': [nested, 'a%2Cb', 'größe'].map((path) => column(mart, path)),
  });
});

test('it says what wins over a declaration, and what a declaration wins over', async () => {
  const warnings: string[] = [];
  await declare({
    ...basics,
    from: [scratchFile('in.json', JSON.stringify(asProposals(healthy())))],
    config: scratchFile('regate.yaml', 'writeBack: { auditLog: audit.jsonl }'),
    policy: scratchFile('policy.yaml', 'models: { match: { name: churn }, label: "snowflake:raw#amount" }'),
    inputs: undefined,
    onWarning: (message) => warnings.push(message),
  });
  expect(warnings).toEqual([
    expect.stringContaining('The policy sets label'),
    expect.stringContaining('custom property regate.label'),
  ]);
});

test('the watcher gates a declaration as it lands, and neither its writes nor clean take it away', async () => {
  const stage = await watching(undeclared());
  const { hub } = stage;
  const config = scratchFile('regate.yaml', 'writeBack: { auditLog: audit.jsonl }');
  await declare({ datahub: { url: hub.url }, config, ...basics, confirm: true });
  await stage.quiet();
  await change(stage, ingested({ name: 'ingested again' }));
  const declared = { 'regate.inputs': [column(mart, 'spend')], 'regate.label': [column(outcomes, 'churned')] };
  expect(verdicts(stage).at(-1)).toBe('pass');
  expect(propertiesOf(hub, churn)).toMatchObject({ ...declared, 'regate.verdict': ['pass'] });

  await stage.watchers[0]!.stop();
  const gms = new Gms({ url: hub.url });
  const log = { file: scratchFile('audit.jsonl', ''), by: 'clean', warn: () => {} };
  await cleanCatalog(gms, await OneOffWriter.open(gms, gms, log), { ...log, prefix: 'regate', withDefinitions: true });
  expect(propertiesOf(hub, churn)).toEqual(declared);
  expect(aspectOf(hub, 'urn:li:structuredProperty:regate.inputs', 'propertyDefinition')).toBeDefined();
});
