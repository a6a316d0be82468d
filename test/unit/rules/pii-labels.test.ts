import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  lineage,
  model,
  record,
  schema,
  tagged,
} from '../../../dev/harness/estate.ts';
import { piiClaimOf } from '../../../src/core/facts/label-names.ts';
import { describesPersonalData, isPersonalColumnName } from '../../../src/core/facts/personal-data-names.ts';
import { type Case, churn, gate, healthy, mart, raw, remarksOf, without } from '../../support/gate.ts';

const base = healthy();
const amount = column(raw, 'amount');
const tag = (name: string) => `urn:li:tag:${name}`;
const FOUND = 'critical column snowflake:raw#amount';
const holds = async ([, records, expected, policy]: Case) =>
  expect(await remarksOf('pii', records, policy)).toEqual(expected);
const property = (urn: string, id: string, value: string) =>
  record(urn, 'structuredProperties', {
    properties: [{ propertyUrn: `urn:li:structuredProperty:${id}`, values: [{ string: value }] }],
  });
const meta = (customProperties: object) => record(raw, 'datasetProperties', { customProperties });

describe('the name of a label', () => {
  test.for([
    ['spelled out', 'Personal Information', 'PersonalData', 'Personally-Identifiable-Information', 'dbt:personal_data'],
    [
      'GDPR and HIPAA',
      'Special Category Data',
      'gdpr:personal',
      'Biometric Data',
      'Protected Health Information',
      'ePHI',
    ],
    [
      "Snowflake's classifier",
      'snowflake.core.semantic_category:NAME',
      'SNOWFLAKE.CORE.PRIVACY_CATEGORY:QUASI_IDENTIFIER',
      'PRIVACY_CATEGORY: IDENTIFIER',
    ],
    [
      "Snowflake's own tags",
      'gov.tags.pii:email',
      'gov.tags.pii=yes',
      'gov.pii.type:phone',
      'gov.tags.classification:PII',
      'gov.tags.non_pii:false',
    ],
    ['Databricks', 'class.us_ssn', 'class.name', 'class.location', 'class.email_address:true'],
    [
      'BigQuery',
      'US_SOCIAL_SECURITY_NUMBER',
      'EMAIL_ADDRESS',
      'PERSON_NAME',
      'DATE_OF_BIRTH',
      'IBAN_CODE',
      'contains-pii:yes',
    ],
    ["BigQuery's policy tags", 'CUSTOMER_EMAIL', 'PT_CUSTOMER_EMAIL', 'employee_date_of_birth'],
    ["Kafka's and dbt's mappings", 'kafka:pii', 'dbt:contains_pii', 'dbt:phone_number'],
    ['BigID', 'Email', 'US SSN', 'Credit Card', 'bigid.Sensitivity:PII', 'Sensitivity : Personal Data'],
    [
      "DataHub's classifier",
      'Full_Name',
      'Age',
      'Gender',
      'Credit_Debit_Card_Number',
      'IP_Address_v4',
      'US_Driving_License_Number',
      'Street_Address',
    ],
  ])('means PII: %s', ([, ...names]) => {
    expect(names.filter((name) => piiClaimOf(name) !== true)).toEqual([]);
  });

  test.for([
    'gov.tags.pii_level:none',
    'pii_level: None',
    'is_pii:N',
    'pii:n/a',
    'pii_type=not_applicable',
    'contains_pii:0',
    'pii:public',
    'gov.pii.classification:non-pii',
    'non_pii:true',
    'pii_free:yes',
    'pii_removed',
    'No Personal Data',
    'Non-Personal Information',
    'personal_data:false',
    'privacy:non-personal',
    'dbt:pii:false',
  ])('%s denies it', (name) => {
    expect(piiClaimOf(name)).toBe(false);
  });

  test.for([
    'gov.pii.cost_center:42',
    'pii.tags.retention:30d',
    'gov.pii.tier:gold',
    'pii_reviewed:true',
    'owner:pii-team',
    'pii:tbd',
    'channel:email',
    'dbt:email',
    'Email Campaigns',
    'Personal Loans',
    'personalization',
    'Account Age',
    'Swift_Code',
    'class:economy',
    'Confidential',
    'GDPR',
    'CLUSTERING_COLUMN_1',
    'store_email',
    'bigid.confidence:HIGH',
    'riskGroup : high',
  ])('%s says nothing', (name) => {
    expect(piiClaimOf(name)).toBeUndefined();
  });
});

describe('properties', () => {
  const uuid = '0b5f3c1e-7a2d-4e8f-9c61-2d4b6a8e0f13';
  const TABLE = ['low table snowflake:raw'];
  const container = 'urn:li:container:crm';
  test.for<Case>([
    ["a column has Snowflake's tag as one", [...base, property(amount, 'snowflake.gov.tags.pii', 'phone')], [FOUND]],
    ['its value names PII', [...base, property(amount, 'io.acme.classification', 'PII')], [FOUND]],
    [
      'only its definition has the name',
      [
        ...base,
        property(amount, uuid, 'Yes'),
        record(`urn:li:structuredProperty:${uuid}`, 'propertyDefinition', { displayName: 'Personal Data' }),
      ],
      [FOUND],
    ],
    ['its value denies', [...base, property(amount, 'snowflake.gov.tags.pii', 'NONE')], []],
    ['it only lives in a schema called pii', [...base, property(amount, 'snowflake.gov.pii.tier', 'gold')], []],
    [
      'the policy names it',
      [...base, property(amount, 'io.acme.level', 'L4')],
      [FOUND],
      { rules: { pii: { labels: ['*.level:L4'] } } },
    ],
    ['a table has one', [...base, property(raw, 'contains_pii', 'true')], TABLE],
    [
      'its container has one',
      [...base, record(raw, 'container', { container }), property(container, 'contains_pii', 'true')],
      TABLE,
    ],
    ["dbt's meta says so", [...base, meta({ contains_pii: 'True' })], TABLE],
    ["dbt's meta says so in a mapping", [...base, meta({ governance: "{'tier': 1, 'pii': True}" })], TABLE],
    ["dbt's meta denies it", [...base, meta({ has_pii: 'False', pii_columns: '[]' })], []],
    [
      "a dbt model's file is in a folder called pii",
      [...base, meta({ dbt_unique_id: 'source.shop.pii.raw', note: 'pii' })],
      [],
    ],
    ['an Avro field has one', [...base, schema(raw, [{ fieldPath: 'amount', jsonProps: '{"pii": true}' }])], [FOUND]],
  ])('when %s', holds);

  test('a finding names the key and the value', async () => {
    const { findings } = await gate([...base, property(amount, 'gov.tags.pii', 'phone')]);
    expect(findings[0]?.message).toContain('is labelled gov.tags.pii:phone and');
  });
});

test("a column's own denial stands against the tag that its neighbours have from their schema", async () => {
  const [inherited, own] = [tag('gov.tags.pii:true'), tag('gov.tags.pii:false')];
  const fields = Object.entries({ amount: own, email: inherited }).map(([fieldPath, each]) => ({
    fieldPath,
    globalTags: { tags: [{ tag: each }] },
  }));
  expect(await remarksOf('pii', [...base, tagged(raw, inherited), schema(raw, fields)])).toEqual([]);
});

describe('a label on a column entity', () => {
  const v2 = '[version=2.0].[type=struct].[type=string].amount';
  test.for<Case>([
    ['the paths were v2', [...base, tagged(column(raw, v2), PII)], [FOUND]],
    [
      'the type in its path has changed',
      [
        ...base,
        schema(raw, ['[version=2.0].[type=long].amount']),
        tagged(column(raw, '[version=2.0].[type=int].amount'), PII),
      ],
      [FOUND],
    ],
    ['the names were upper case', [...base, tagged(column(raw, 'AMOUNT'), PII)], [FOUND]],
    [
      'the other case is another column',
      [...base, schema(raw, ['amount', 'AMOUNT']), tagged(column(raw, 'AMOUNT'), PII)],
      [],
    ],
    [
      'the table has no schema',
      [...without(base, raw, 'schemaMetadata'), tagged(column(raw, 'AMOUNT'), PII)],
      [FOUND, 'gap no-schema snowflake:raw'],
    ],
    [
      'the table has no schema, and the column is not used',
      [...without(base, raw, 'schemaMetadata'), tagged(column(raw, 'email'), PII)],
      ['gap no-schema snowflake:raw'],
    ],
  ])('when %s', holds);
});

describe('a column that nobody labelled', () => {
  test.for([
    'email',
    'customerEmail',
    'DOB',
    'birth_date',
    'applicant_ssn',
    'national_id',
    'passport_no',
    'last_name',
    'home_phone',
    'client_ip_address',
  ])('%s is a personal name', (name) => {
    expect(isPersonalColumnName(name)).toBe(true);
  });
  test.for([
    'product_name',
    'email_opens',
    'has_phone_number',
    'is_email',
    'channel_email',
    'days_since_birthday',
    'store_phone_number',
    'server_ip_address',
    'credit_card',
    'adobe_id',
    'classname',
    'phi',
    'no_pii',
  ])('%s is not', (name) => {
    expect(isPersonalColumnName(name)).toBe(false);
  });

  test.for<[string, boolean]>([
    ['How to reach them. PII.', true],
    ['Free text (contains personal data)', true],
    ["The customer's date of birth", true],
    ['Social security number of the applicant, digits only', true],
    ['Not PII.', false],
    ['Free text with PII removed', false],
    ['Whether the ticket holds personal data', false],
    ['The angle phi, in radians', false],
    ['Number of email addresses on file', false],
    ['Phone number of the store', false],
  ])('the description "%s"', ([description, isPersonal]) => {
    expect(describesPersonalData(description)).toBe(isPersonal);
  });

  const born = [
    ...base,
    schema(raw, ['birth_date']),
    lineage(mart, [raw], { spend: [column(raw, 'birth_date')], contact: [] }),
  ];
  const SUSPECTED = ['medium suspected snowflake:raw#birth_date'];
  const copied = [
    ...born,
    schema(mart, ['birth_date']),
    lineage(mart, [raw], { birth_date: [column(raw, 'birth_date')] }),
    ...model(churn, [column(mart, 'birth_date')]),
  ];
  const edited = record(raw, 'editableSchemaMetadata', {
    editableSchemaFieldInfo: [{ fieldPath: 'amount', description: 'PII' }],
  });
  test.for<Case>([
    ['it feeds an input', born, SUSPECTED],
    ['it is copied: the furthest is the cause', copied, SUSPECTED],
    [
      'it feeds a possible input',
      [...born, ...model(churn), record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] })],
      SUSPECTED,
    ],
    ['it is described in the UI', [...base, edited], ['medium suspected snowflake:raw#amount']],
    ['it feeds nothing', [...base, schema(raw, ['amount', 'birth_date'])], []],
    ['it is labelled non-pii', [...born, columnTagged(raw, 'birth_date', tag('non-pii'))], []],
    ['a property clears it', [...born, property(column(raw, 'birth_date'), 'pii', 'no')], []],
    ['its table is cleared', [...born, meta({ contains_pii: 'false' })], []],
    ['what is made of it is cleared', [...born, columnTagged(mart, 'spend', tag('non-pii'))], []],
    ['it is a copy of a cleared column', [...copied, columnTagged(raw, 'birth_date', tag('non-pii'))], []],
    [
      'it is a copy of a labelled column',
      [...copied, columnTagged(raw, 'birth_date', PII)],
      ['critical column snowflake:raw#birth_date'],
    ],
    ['it has a label that says nothing of this', [...born, columnTagged(raw, 'birth_date', tag('gold'))], SUSPECTED],
    [
      'it is a flag',
      [...born, schema(raw, [{ fieldPath: 'birth_date', type: { type: { 'com.linkedin.schema.BooleanType': {} } } }])],
      [],
    ],
  ])('when %s', holds);
});

describe('a catalog that classifies nothing', () => {
  const bare = [...without(base, PII), schema(raw, ['amount', 'other'])];
  const GAP = ['gap no-classification mlflow:churn'];
  const opaque = 'urn:li:glossaryTerm:7f3a';
  test.for<Case>([
    ['it has no label', bare, GAP],
    [
      'it has labels about other things',
      [...bare, record(tag('gold'), 'tagProperties', { name: 'gold' }), tagged(raw, tag('gold'))],
      GAP,
    ],
    [
      "it has only regate's own",
      [...bare, record(tag('regate:risk:pii'), 'tagProperties', { name: 'regate:risk:pii' })],
      GAP,
    ],
    ['a connector made a tag with no properties', [...bare, record(tag('dbt:pii'), 'tagKey', { name: 'dbt:pii' })], []],
    ['it has a denial', [...bare, record(tag('non-pii'), 'tagProperties', { name: 'non-pii' })], []],
    ['it has a term', [...bare, record(opaque, 'glossaryTermInfo', { name: 'Personal Data' })], []],
    [
      'it has a structured property',
      [...bare, record('urn:li:structuredProperty:snowflake.core.semantic_category', 'propertyDefinition', {})],
      [],
    ],
    ['an unused column has a tag that nothing defines', [...bare, columnTagged(raw, 'other', PII)], []],
    ["dbt's meta classifies a table", [...bare, meta({ contains_pii: 'false' })], []],
    ['the policy names the labels', bare, [], { rules: { pii: { labels: ['restricted'] } } }],
    ['only the name of a table has the word', [...bare, schema(dataset('pii.people'), ['id'])], GAP],
  ])('when %s', holds);
});
