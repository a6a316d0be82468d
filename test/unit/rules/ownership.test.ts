import { expect, test } from 'vitest';
import {
  TEAM,
  column,
  dataJob,
  dataset,
  job,
  lineage,
  mlFeature,
  model,
  modelProperties,
  owned,
  record,
  schema,
} from '../../../dev/harness/estate.ts';
import { type Case, churn, healthy, mart, raw, remarksOf, without } from '../../support/gate.ts';

const base = healthy();
const unowned = without(base, mart, 'ownership');
const noOwner = ['medium no-owner snowflake:mart'];
const user = 'urn:li:corpuser:analyst';
const ownedByUser = [...unowned, owned(mart, user)];
const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
const spend = mlFeature('spend');
const withFeature = [
  ...base,
  ...model(churn, undefined, { mlFeatures: [spend] }),
  record(spend, 'mlFeatureProperties', { sources: [mart] }),
];
const featureTable = 'urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,customers)';
const reference = dataset('logged', 'mlflow');

const cases: Case[] = [
  ['everything is owned', base, []],
  ['the model has no owner', without(base, churn, 'ownership'), ['medium no-owner mlflow:churn']],
  [
    'its group has one',
    [...without(base, churn), modelProperties(churn, [column(mart, 'spend')], { groups: [group] }), owned(group, TEAM)],
    [],
  ],
  ['a feature has no owner', withFeature, ['medium no-owner feature features.spend']],
  [
    'its feature table has one',
    [
      ...withFeature,
      record(featureTable, 'mlFeatureTableProperties', { mlFeatures: [spend] }),
      owned(featureTable, TEAM),
    ],
    [],
  ],
  ['a directly read table has none', unowned, noOwner],
  ['its list of owners is empty', [...unowned, owned(mart)], noOwner],
  ['only an indirect table has none', without(base, raw, 'ownership'), []],
  ['the same under strict', without(base, raw, 'ownership'), ['medium no-owner snowflake:raw'], { extends: 'strict' }],
  ['the owner has no entity of their own', ownedByUser, []],
  ['the owner is inactive', [...ownedByUser, record(user, 'corpUserInfo', { active: false })], noOwner],
  ['the owner is suspended', [...ownedByUser, record(user, 'corpUserStatus', { status: 'SUSPENDED' })], noOwner],
  ['the owner is deleted', [...ownedByUser, record(user, 'status', { removed: true })], noOwner],
  [
    'the sibling is owned',
    [...unowned, record(mart, 'siblings', { siblings: [dataset('mart', 'dbt')] }), owned(dataset('mart', 'dbt'), TEAM)],
    [],
  ],
  [
    'the flow that writes it is owned',
    [...unowned, job(dataJob('build'), [raw], [mart]), owned('urn:li:dataFlow:(airflow,nightly,prod)', TEAM)],
    [],
  ],
  [
    'an outer container is owned',
    [
      ...unowned,
      record(mart, 'container', { container: 'urn:li:container:a' }),
      record('urn:li:container:a', 'container', { container: 'urn:li:container:b' }),
      owned('urn:li:container:b', TEAM),
    ],
    [],
  ],
  [
    'a parent domain is owned',
    [
      ...unowned,
      record(mart, 'domains', { domains: ['urn:li:domain:a'] }),
      record('urn:li:domain:a', 'domainProperties', { parentDomain: 'urn:li:domain:b' }),
      owned('urn:li:domain:b', TEAM),
    ],
    [],
  ],
  [
    "MLflow's reference stands for its table",
    [...unowned, ...model(churn, [reference]), lineage(reference, [mart], {}, 'COPY')],
    noOwner,
  ],
  ['the table was never ingested', without(base, mart), []],
  ['a logged input is tied to no table', [...base, ...model(churn, [reference]), schema(reference, ['x'])], []],
  [
    'every table is covered, but not a logged input',
    [...unowned, ...model(churn, [reference]), lineage(reference, [mart], {}, 'COPY')],
    noOwner,
    { rules: { ownership: { tables: 'all' } } },
  ],
  [
    'only its sibling was never ingested',
    [...unowned, record(mart, 'siblings', { siblings: [dataset('mart', 'dbt')] })],
    noOwner,
  ],
  ['the model reaches no data', model(churn), []],
];

test.for(cases)('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('ownership', records, policy)).toEqual(expected);
});
