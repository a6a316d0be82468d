import { expect, test } from 'vitest';
import {
  type AspectRecord,
  PII,
  assertion,
  assertionRun,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  incident,
  job,
  lineage,
  model,
  record,
  schema,
  table,
} from '../../../dev/harness/estate.ts';
import { shortName } from '../../../src/core/urn/urn.ts';
import { NOW, churn, gate, healthy, mart, raw, without } from '../../support/gate.ts';

const check = 'urn:li:assertion:check';
const failing = (urn: string) => [assertion(check, urn), assertionRun(check, urn, 'FAILURE', NOW)];
const removed = (urn: string) => record(urn, 'status', { removed: true });
const [RAW, MART] = [dataset('RAW'), dataset('MART')];
const personal = [...healthy(), columnTagged(raw, 'amount', PII)];
const unlinked = without(personal, mart, 'upstreamLineage');
const leak = ['pii snowflake:raw#amount'];

const inBigQuery = (name: string) => dataset(name, 'bigquery');
const mixed = inBigQuery('shop.Orders');
const readsMixed = [...table(mixed, ['spend'], NOW), ...model(churn, [column(mixed, 'spend')])];

test.for<[string, AspectRecord[], string[]]>([
  ['lineage names it in upper case', [...personal, lineage(mart, [RAW], { spend: [column(RAW, 'AMOUNT')] })], leak],
  ['lineage is written on its twin', [...unlinked, lineage(MART, [raw], { SPEND: [column(raw, 'amount')] })], leak],
  [
    'a job writes its twin',
    [
      ...unlinked,
      job(dataJob('load'), [RAW], [MART], {
        fineGrainedLineages: columnLineage(MART, { SPEND: [column(RAW, 'AMOUNT')] }),
      }),
    ],
    leak,
  ],
  [
    'a label is on its twin',
    [...healthy(), schema(RAW, ['AMOUNT', 'EMAIL']), columnTagged(RAW, 'AMOUNT', PII)],
    ['pii snowflake:RAW#AMOUNT'],
  ],
  ['an assertion is on its twin', [...healthy(), ...failing(MART)], ['assertions snowflake:mart']],
  ['an incident is on its twin', [...healthy(), incident('i', [RAW])], ['incidents snowflake:raw']],
  [
    "an incident is on its twin's column",
    [...healthy(), incident('i', [column(RAW, 'AMOUNT')])],
    ['incidents snowflake:raw'],
  ],
  [
    'the table is in mixed case',
    [...readsMixed, ...failing(inBigQuery('shop.orders'))],
    ['assertions bigquery:shop.Orders'],
  ],
  [
    'neither is in lower case',
    [...readsMixed, ...failing(inBigQuery('SHOP.ORDERS'))],
    ['assertions bigquery:shop.Orders'],
  ],
  [
    'lineage still names the deleted spelling',
    [...healthy(), schema(RAW, ['AMOUNT']), removed(RAW), lineage(mart, [RAW], { spend: [column(RAW, 'AMOUNT')] })],
    [],
  ],
  [
    'the table is deleted, and a stub of it is not',
    [...healthy(), removed(raw), ...failing(RAW).slice(0, 1), assertionRun(check, RAW, 'SUCCESS', NOW)],
    ['deprecation snowflake:raw'],
  ],

  [
    'a deleted spelling is named by nothing',
    [...healthy(), schema(RAW, ['AMOUNT']), columnTagged(RAW, 'AMOUNT', PII), removed(RAW)],
    [],
  ],
  [
    'a platform that minds case has both tables',
    [...readsMixed, schema(inBigQuery('shop.orders'), ['spend']), ...failing(inBigQuery('shop.orders'))],
    [],
  ],
  ['a quoted name has other columns', [...healthy(), schema(MART, ['sku', 'price']), ...failing(MART)], []],
  ['the namesake is on another platform', [...healthy(), ...failing(dataset('MART', 'hive'))], []],
  ['the namesake is in another environment', [...healthy(), ...failing(MART.replace('PROD', 'DEV'))], []],
])('when %s', async ([, records, expected]) => {
  const { findings, gaps } = await gate(records);
  expect(findings.map(({ rule, subject }) => `${rule} ${shortName(subject)}`)).toEqual(expected);
  expect(gaps.filter(({ required }) => required)).toEqual([]);
});
