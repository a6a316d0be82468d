import { expect, test } from 'vitest';
import {
  type AspectRecord,
  column,
  dataset,
  feature,
  lineage,
  mlFeature,
  mlModel,
  modelProperties,
  record,
  schema,
} from '../../../dev/harness/estate.ts';
import { suggestionsText } from '../../../src/commands/declare/candidates-text.ts';
import { type Candidate, suggestDeclarations } from '../../../src/commands/declare/candidates.ts';
import { readDeclarationFile } from '../../../src/commands/declare/declaration-file.ts';
import { shortName } from '../../../src/core/urn/urn.ts';
import { regate } from '../../support/cli.ts';
import { asProposals, catalogOf, churn, mart, policyFrom, scratchFile } from '../../support/gate.ts';

const signed = (inputs: string[], outputs: string[] = []) => {
  const named = (names: string[]) => JSON.stringify(names.map((name) => ({ name })));
  return { customProperties: { 'signature.inputs': named(inputs), 'signature.outputs': named(outputs) } };
};
const trainedOn = (...tables: string[]) =>
  record(churn, 'mlModelTrainingData', { trainingData: tables.map((table) => ({ dataset: table })) });

async function suggest(records: AspectRecord[]) {
  const catalog = catalogOf(records);
  return suggestDeclarations({ catalog, models: catalog.models(), policy: (await policyFrom()).policy, name: 'churn' });
}

const brief = (candidates: Candidate[]) =>
  candidates.map(({ urn, reasons }) => `${shortName(urn).replace('snowflake:', '')} ${reasons.join()}`);

test('candidates come with their reasons, strongest first', async () => {
  const marked = { fieldPath: 'left', globalTags: { tags: [{ tag: 'urn:li:tag:is_target' }] } };
  const found = await suggest([
    schema(mart, ['SPEND', 'tenure_days', 'age', 'churned', 'churn_id', 'label', 'score', marked]),
    ...feature(mlFeature('age'), [mart]),
    record(churn, 'mlModelProperties', {
      ...signed(['spend', 'tenureDays', 'region'], ['score']),
      mlFeatures: [mlFeature('age')],
    }),
  ]);
  expect(brief(found.inputs).slice(0, 4)).toEqual([
    'mart#age feature',
    'mart#SPEND signature',
    'mart#tenure_days similar-name',
    'mart#churn_id in-table',
  ]);
  expect(brief(found.labels)).toEqual([
    'mart#score signature',
    'mart#left marked-target',
    'mart#label target-name',
    'mart#churned model-name',
  ]);
  expect(found).toMatchObject({ tables: [mart], unmatched: ['region'], omitted: 0 });
});

test("another version's declaration, and the real columns behind MLflow's logged data, are candidates", async () => {
  const [groups, logged] = [['urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,g,PROD)'], dataset('frame', 'mlflow')];
  const files = dataset('files');
  const found = await suggest([
    schema(mart, ['a', 'b', 'c']),
    schema(logged, ['b']),
    lineage(logged, [mart], {}, 'COPY'),
    record(files, 'datasetProperties', {}),
    trainedOn(logged, files),
    record(churn, 'mlModelProperties', { groups }),
    modelProperties(mlModel('earlier'), [column(mart, 'c')], { groups }),
  ]);
  expect(brief(found.inputs)).toEqual(['mart#c other-version', 'mart#b logged', 'files in-table', 'mart#a in-table']);
  expect(brief(found.labels)).toEqual(['outcomes#churned other-version']);
});

test('the text is a declaration file with no guess in force, whatever the columns are called', async () => {
  const dev = mart.replace('PROD', 'DEV');
  const odd = 'a: "b"\nlabel: x';
  const found = await suggest([
    schema(dev, [odd, 'label\nlabel: y']),
    trainedOn(dev),
    record(churn, 'mlModelProperties', signed([odd, 'x\nfeatures: z'])),
  ]);
  expect(await readDeclarationFile(scratchFile('d.yaml', suggestionsText(found)))).toEqual({
    model: churn,
    inputs: [{ platform: 'snowflake', name: 'mart', urn: dev, column: odd }],
  });
});

test('the command looks in the tables that it is given', async () => {
  const records = [schema(mart, ['spend', 'y']), record(churn, 'mlModelProperties', signed(['spend']))];
  const from = scratchFile('in.json', JSON.stringify(asProposals(records)));
  const { code, stdout } = await regate(['declare', 'churn', '--suggest', '--input', 'snowflake:mart', '--from', from]);
  expect(code).toBe(0);
  expect(stdout).toContain('\ninputs:\n  - "snowflake:mart#spend" # in the signature\n');
  expect(stdout).toContain('\n# label: "snowflake:mart#y" # named like a label\n');
});

test('only guesses are cut', async () => {
  const names = Array.from({ length: 2003 }, (_, i) => `c${i}`);
  const declared = names.slice(0, 1001).map((name) => column(mart, name));
  const { inputs, omitted } = await suggest([schema(mart, names), modelProperties(churn, declared)]);
  expect(inputs.filter(({ reasons }) => reasons.includes('declared'))).toHaveLength(1001);
  expect([inputs.length, omitted]).toEqual([2001, 2]);
});
