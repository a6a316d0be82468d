import { expect, test } from 'vitest';
import {
  type AspectRecord,
  column,
  columnTagged,
  dataset,
  feature,
  lineage,
  mlFeature,
  mlModel,
  modelProperties,
  record,
  schema,
  tagged,
} from '../../../dev/harness/estate.ts';
import { type MatrixRequest, buildMatrix } from '../../../src/commands/matrix/build-matrix.ts';
import { formatMatrix } from '../../../src/commands/matrix/text.ts';
import { shortName } from '../../../src/core/urn/urn.ts';
import { regate } from '../../support/cli.ts';
import { asProposals, catalogOf, churn, mart, policyFrom, raw, scratchFile } from '../../support/gate.ts';

const labels = dataset('labels');
const value = mlModel('value');
const predicting = (urn: string, label: string | undefined, inputs?: string[], more = {}) =>
  modelProperties(urn, inputs, { ...more, customProperties: { 'regate.label': label } });

/** `spend` is clean for `churn`, which reads it, and gives away the label of `value`. */
const estate = () => [
  schema(raw, ['amount', 'joined', 'left']),
  schema(mart, ['spend', 'tenure']),
  lineage(mart, [raw], { spend: [column(raw, 'amount')], tenure: [column(raw, 'joined')] }),
  schema(labels, ['churned', 'revenue']),
  lineage(labels, [raw, mart], { churned: [column(raw, 'left')], revenue: [column(mart, 'spend')] }),
  predicting(churn, column(labels, 'churned'), [column(mart, 'spend')]),
  predicting(value, column(labels, 'revenue'), [column(mart, 'tenure')]),
];

async function matrixOf(records: AspectRecord[], more: Partial<MatrixRequest> = {}, written?: object) {
  const catalog = catalogOf(records);
  return buildMatrix({ catalog, models: catalog.models(), policy: (await policyFrom(written)).policy, ...more });
}

const brief = (urn: string) => shortName(urn).replace('snowflake:', '');
const cellsOf = async (...args: Parameters<typeof matrixOf>) =>
  (await matrixOf(...args)).cells.map((cell) => `${brief(cell.feature)} ${brief(cell.label)} ${cell.result}`);

test('the command shows a column that is clean for its own model as leaky for another', async () => {
  const from = ['--from', scratchFile('in.json', JSON.stringify(asProposals(estate())))];
  const json = await regate(['matrix', ...from, '--format', 'json', '--limit', '1']);
  const text = formatMatrix(await matrixOf(estate()), 'text');
  expect(text).toContain('[.]  L  snowflake:mart#spend\n .  [.] snowflake:mart#tenure\n');
  expect(text).toContain('label-source    snowflake:mart#spend for snowflake:labels#revenue\n');
  expect(text).not.toMatch(/safe|clean|approved/i);

  expect(json).toMatchObject({ code: 0, stderr: expect.stringContaining('Left out the 3 cells with the mildest') });
  const [spend, revenue] = [column(mart, 'spend'), column(labels, 'revenue')];
  expect(JSON.parse(json.stdout)).toMatchObject({
    schemaVersion: 1,
    counts: { 'label-source': 1, 'none-found': 3 },
    omitted: 3,
    cells: [{ feature: spend, label: revenue, result: 'label-source', subject: spend, labelPath: [spend, revenue] }],
  });
});

test('a named model gives the rows, and every model the labels', async () => {
  expect(await cellsOf(estate(), { names: ['churn'] })).toEqual([
    'mart#spend labels#churned none-found',
    'mart#spend labels#revenue label-source',
  ]);
  await expect(matrixOf(estate(), { names: ['chrun'] })).rejects.toThrow('did you mean churn');
  await expect(matrixOf([])).rejects.toThrow('There is no model');
  await expect(matrixOf(estate(), {}, { scope: { exclude: { name: '*' } } })).rejects.toThrow('leaves out every model');
});

test('what is not known has a row or is named, and is never none-found', async () => {
  const [vague, bare, files] = [mlModel('vague'), mlModel('bare'), dataset('files')];
  const records = [
    ...estate(),
    record(files, 'datasetProperties', {}),
    predicting(value, column(labels, 'revenue'), [files]),
    predicting(vague, undefined),
    record(vague, 'mlModelTrainingData', { trainingData: [{ dataset: raw }] }),
    predicting(bare, undefined),
  ];
  expect(await cellsOf(records, { names: ['value', 'vague'] })).toEqual([
    'files labels#churned unknown',
    'files labels#revenue unknown',
    'raw labels#churned unknown',
    'raw labels#revenue unknown',
  ]);
  expect(await matrixOf(records)).toMatchObject({ withoutLabel: [bare, vague], withoutInputs: [bare] });
});

test.for([{ unreadable: ['globalTags'] }, { hadUpstreams: true }])(
  'a source with %j leaves its cells unknown',
  async (doubt) => {
    const whole = catalogOf(estate());
    const load = async (urns: readonly string[]) =>
      (await whole.load(urns)).map((entity) => (entity.urn === raw ? { ...entity, ...doubt } : entity));
    expect(await cellsOf(estate(), { catalog: { load, baselines: whole.baselines }, names: ['churn'] })).toEqual([
      'mart#spend labels#churned unknown',
      'mart#spend labels#revenue label-source',
    ]);
  },
);

test("a forbidden feature has a row of its own, and each reader's options count", async () => {
  const late = mlFeature('late');
  const records = [
    ...estate(),
    ...feature(late, [mart], { source_column: 'tenure' }),
    tagged(late, 'urn:li:tag:post_outcome'),
    predicting(churn, column(labels, 'revenue'), undefined, { mlFeatures: [late] }),
    columnTagged(raw, 'joined', 'urn:li:tag:hindsight'),
  ];
  expect(await cellsOf(records)).toEqual([
    'feature features.late labels#revenue forbidden',
    'mart#tenure labels#revenue none-found',
  ]);
  const policy = { rules: { leakage: { overrides: [{ model: { name: 'value' }, labels: ['hindsight'] }] } } };
  expect(await cellsOf(records, {}, policy)).toContain('mart#tenure labels#revenue forbidden');
});

test('a column and its namesake on a sibling are one row, and one label', async () => {
  const [dbtMart, dbtLabels] = [dataset('mart', 'dbt'), dataset('labels', 'dbt')];
  const records = [
    ...estate(),
    schema(dbtMart, ['SPEND']),
    schema(dbtLabels, ['CHURNED']),
    record(dbtMart, 'siblings', { siblings: [mart], primary: true }),
    record(dbtLabels, 'siblings', { siblings: [labels], primary: true }),
    predicting(value, column(dbtLabels, 'CHURNED'), [column(dbtMart, 'SPEND')]),
  ];
  expect(await matrixOf(records)).toMatchObject({
    features: [{ urn: column(mart, 'spend'), models: [churn, value] }],
    labels: [{ urn: column(labels, 'churned'), models: [churn, value] }],
  });
});

test('catalog text stays text, in a spreadsheet and on a terminal', async () => {
  const odd = dataset('t', '=cmd');
  const name = 'a";=1+1\n\u001b[2J';
  const matrix = await matrixOf([
    schema(odd, [name]),
    schema(labels, ['y']),
    predicting(churn, column(labels, 'y'), [odd]),
  ]);
  const [header, row, end] = formatMatrix(matrix, 'csv').split('\r\n');
  expect([header, end]).toEqual(['"feature","label","result","subject","models","feature_urn","label_urn"', '']);
  expect(row).toContain(`"'=cmd:t#a"";'=1+1\\u000a\\u001b[2J","snowflake:labels#y","none-found","","mlflow:churn",`);
  expect(formatMatrix(matrix, 'text')).not.toContain('\u001b');
});

test('a large matrix says what the terminal leaves out', async () => {
  const names = Array.from({ length: 101 }, (_, i) => `c${i}`);
  const text = formatMatrix(
    await matrixOf([
      schema(mart, names),
      schema(labels, ['y']),
      tagged(mart, 'urn:li:tag:post_outcome'),
      predicting(churn, column(labels, 'y'), [mart]),
    ]),
    'text',
  );
  expect(text).toContain('101 inputs against 1 label: 101 forbidden.');
  expect(text).toContain('The grid is drawn for up to 100 inputs');
  expect(text).toContain('and 61 more');
});

test('a feature that reads nothing, and a declaration with a fault, each have an unknown row', async () => {
  const [spend, vague] = [mlFeature('spend'), mlFeature('vague')];
  const records = [
    ...estate(),
    ...feature(spend, [mart]),
    ...feature(vague, []),
    predicting(churn, column(labels, 'churned'), undefined, { mlFeatures: [spend, vague] }),
    predicting(value, column(labels, 'churned'), [column(mart, 'tenure'), 'no reference']),
  ];
  expect(await cellsOf(records)).toEqual([
    'feature features.vague labels#churned unknown',
    'mlflow:value labels#churned unknown',
    'mart#spend labels#churned none-found',
    'mart#tenure labels#churned none-found',
  ]);
});

test.for([columnTagged(raw, 'amount', 'urn:li:tag:b2fd'), tagged(raw, 'urn:li:tag:b2fd')])(
  'a tag in $aspect whose definition cannot be read leaves the cell unknown',
  async (tagging) => {
    const whole = catalogOf([...estate(), tagging]);
    const load = async (urns: readonly string[]) =>
      (await whole.load(urns)).map((each) =>
        each.urn === 'urn:li:tag:b2fd' ? { ...each, unreadable: ['tagProperties'] } : each,
      );
    const { cells } = await matrixOf(estate(), { catalog: { load, baselines: whole.baselines }, names: ['churn'] });
    expect(cells[0]).toMatchObject({ result: 'unknown', subject: 'urn:li:tag:b2fd' });
  },
);
