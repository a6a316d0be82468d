import { describe, expect, test } from 'vitest';
import { mlModel, model, record, tagged } from '../../../dev/harness/estate.ts';
import { loadPolicy } from '../../../src/config/policy/load.ts';
import { diffReports } from '../../../src/core/gate/diff.ts';
import { directionOf } from '../../../src/core/rules/helpers/metric-directions.ts';
import {
  type Case,
  churn,
  evaluate,
  gate,
  healthy,
  mart,
  remarksOf,
  scratchFile,
  without,
} from '../../support/gate.ts';

const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
const [oldest, older, newer] = ['churn_1', 'churn_2', 'churn_9'].map(mlModel) as [string, string, string];
const ORDER = [oldest, older, churn, newer];
const endpoint = 'urn:li:mlModelDeployment:(urn:li:dataPlatform:mlflow,endpoint,PROD)';
const run = 'urn:li:dataProcessInstance:run';

type Metrics = Record<string, string | number>;
const listed = (metrics: Metrics) => Object.entries(metrics).map(([name, value]) => ({ name, value: `${value}` }));
const version = (urn: string, metrics: Metrics, alias?: string, more = {}) => [
  ...model(urn, [mart], { groups: [group], trainingMetrics: listed(metrics), ...more }),
  record(urn, 'versionProperties', { sortId: `${ORDER.indexOf(urn)}`, aliases: alias ? [{ versionTag: alias }] : [] }),
];
const base = healthy();
const against = (serving: Metrics, own: Metrics) => [
  ...base,
  ...version(older, serving, 'champion'),
  ...version(churn, own),
];
const worse = [...base, ...version(older, { auc: 0.9 }), ...version(churn, { auc: 0.8 })];
const stage = (urn: string, name: string) => tagged(urn, `urn:li:tag:mlflow_${name}`);
/** As DataHub's MLflow connector writes versions: with no stage, and without their aliases. */
const ingested = [...worse, stage(older, 'none'), stage(churn, 'none')];
const declaredServing = (value: string) =>
  version(older, { auc: 0.9 }, undefined, { customProperties: { 'regate.serving': value } });
const deployed = { deployments: [endpoint] };
/** Its own alias says nothing, so only the other version can settle which of them serves. */
const challenger = (...serving: ReturnType<typeof record>[]) => [
  ...base,
  ...serving,
  ...version(churn, { auc: 0.8 }, 'green'),
];
const ran = (urn: string, time: number, auc: number) => [
  record(urn, 'dataProcessInstanceProperties', { name: 'run', created: { time } }),
  record(urn, 'mlTrainingRunProperties', { trainingMetrics: listed({ auc }) }),
];
const trainedTwice = [
  ...against({ auc: 0.9 }, {}),
  ...version(churn, {}, undefined, { trainingJobs: [run, `${run}b`] }),
];
const options = (performance: object) => ({ rules: { performance } });
const metrics = (named: object) => options({ metrics: named });

const REGRESSION = 'high regression mlflow:churn';
const BOUND = 'high bound mlflow:churn';
const gap = (kind: string) => `gap ${kind} mlflow:churn`;

const isUp = record(endpoint, 'mlModelDeploymentProperties', { status: 'in_service' });

const fires: Case[] = [
  [
    'its own deployment does not resolve',
    [...against({ auc: 0.9 }, {}), ...version(churn, { auc: 0.8 }, undefined, deployed)],
    [REGRESSION],
  ],
  [
    'it is a challenger, whatever the other alias',
    [...base, ...version(older, { auc: 0.9 }, 'blue'), ...version(churn, { auc: 0.8 }, 'challenger')],
    [REGRESSION],
  ],
  ['the policy spells one metric in two ways', worse, [BOUND], metrics({ auc: { min: 0.85 }, AUC: { tolerance: 1 } })],
  ['a score falls', against({ auc: 0.9 }, { auc: 0.8 }), [REGRESSION]],
  ['a loss rises', against({ val_loss: 0.2 }, { val_loss: 0.3 }), [REGRESSION]],
  ['a negated loss falls', against({ neg_log_loss: -0.2 }, { neg_log_loss: -0.3 }), [REGRESSION]],
  ['the names differ in case', against({ AUC: 0.9 }, { Auc: '8e-1' }), [REGRESSION]],
  ['one of two falls', against({ auc: 0.9, f1: 0.5 }, { auc: 0.8, f1: 0.9 }), [REGRESSION]],
  ['it falls by just over one per cent', against({ auc: 0.5 }, { auc: 0.494 }), [REGRESSION]],
  [
    'it falls beyond its own tolerance',
    against({ auc: 0.9 }, { auc: 0.898 }),
    [REGRESSION],
    metrics({ AUC: { tolerance: 0.001 } }),
  ],
  ['nothing is tolerated', against({ auc: 0.9 }, { auc: 0.8999 }), [REGRESSION], options({ tolerance: 0 })],
  [
    'the policy gives the direction',
    against({ cost: 5 }, { cost: 9 }),
    [REGRESSION],
    metrics({ cost: { better: 'lower' } }),
  ],
  [
    'the policy turns the direction around',
    against({ auc: 0.5 }, { auc: 0.9 }),
    [REGRESSION],
    metrics({ auc: { better: 'lower' } }),
  ],
  [
    'an unnamed one falls beside a named one',
    against({ auc: 0.9, f1: 0.9 }, { auc: 0.9, f1: 0.5 }),
    [REGRESSION],
    metrics({ auc: {} }),
  ],
  ['the serving version has the Production stage', [...worse, stage(older, 'production')], [REGRESSION]],
  ...['true', 'True', '"true"'].map((value): Case => [
    `the serving version has the tag regate.serving=${value}`,
    [...ingested, ...declaredServing(value)],
    [REGRESSION],
  ]),
  ['only one in Staging is serving', [...worse, stage(older, 'staging')], [REGRESSION]],
  [
    'the serving version has a deployment',
    [...worse, ...version(older, { auc: 0.9 }, undefined, deployed)],
    [REGRESSION],
  ],
  [
    'the serving version is not the previous one',
    [...worse, ...version(oldest, { auc: 0.9 }, 'prod'), ...version(older, { auc: 0.1 })],
    [REGRESSION],
  ],
  ['it is the challenger', [...against({ auc: 0.9 }, {}), ...version(churn, { auc: 0.8 }, 'challenger')], [REGRESSION]],
  ['it is in Staging', [...worse, stage(older, 'production'), stage(churn, 'staging')], [REGRESSION]],
  ...['CREATING', 'FAILED', 'OUT_OF_SERVICE', 'DELETING'].map((status): Case => [
    `its own endpoint is ${status}`,
    [
      ...against({ auc: 0.9 }, {}),
      ...version(churn, { auc: 0.8 }, undefined, deployed),
      record(endpoint, 'mlModelDeploymentProperties', { status }),
    ],
    [REGRESSION],
  ]),
  [
    "the team's word for production is its own",
    [...base, ...version(older, { auc: 0.9 }, 'blue'), ...version(churn, { auc: 0.8 }, 'next')],
    [REGRESSION],
    options({ productionAliases: 'blue' }),
  ],
  [
    'the metrics are on the run',
    [
      ...against({ auc: 0.9 }, {}),
      ...version(churn, {}, undefined, { trainingJobs: [run] }),
      record(run, 'mlTrainingRunProperties', { trainingMetrics: listed({ auc: 0.8 }) }),
    ],
    [REGRESSION],
  ],
  [
    'the only version is below a minimum',
    [...base, ...version(churn, { lift: 1 })],
    [BOUND],
    metrics({ lift: { min: 2 } }),
  ],
  [
    'the serving version is above a maximum',
    [...base, ...version(churn, { rmse: 3 }, 'champion')],
    [BOUND],
    metrics({ rmse: { max: 2 } }),
  ],
  ['it is both', against({ auc: 0.9 }, { auc: 0.5 }), [BOUND, REGRESSION], metrics({ auc: { min: 0.6 } })],
  [
    'an override for its group sets the bound',
    worse,
    [BOUND],
    options({
      metrics: { auc: { min: 0.1 } },
      overrides: { match: { group: 'churn' }, metrics: { auc: { min: 0.85 } } },
    }),
  ],
  ...['production', 'prod', 'live', 'current', 'serving'].map((alias): Case => [
    `it challenges the alias ${alias}`,
    challenger(...version(older, { auc: 0.9 }, alias)),
    [REGRESSION],
  ]),
  ...['IN_SERVICE', undefined].map((status): Case => [
    `it challenges an endpoint whose status is ${status}`,
    challenger(
      ...version(older, { auc: 0.9 }, undefined, deployed),
      record(endpoint, 'mlModelDeploymentProperties', { status }),
    ),
    [REGRESSION],
  ]),
  ...['10.5', '.85', '1e1', '1E+10', ' 2 '].map((value): Case => [
    `a loss rises to "${value}"`,
    against({ loss: 0.2 }, { loss: value }),
    [REGRESSION],
  ]),
  ['a tiny loss doubles', against({ loss: 1e-9 }, { loss: 2e-9 }), [REGRESSION]],
  ['the last run is the worse one', [...trainedTwice, ...ran(run, 2, 0.8), ...ran(`${run}b`, 1, 0.9)], [REGRESSION]],
  [
    'other metrics are compared, as the policy may spell out',
    against({ auc: 0.9 }, { auc: 0.8 }),
    [REGRESSION],
    options({ otherMetrics: 'compare' }),
  ],
  ...['challenger-2', 'candidate', 'staging', 'shadow', 'canary', 'latest', 'next', 'dev', 'test'].map(
    (alias): Case => [
      `its alias ${alias} names a candidate`,
      [...base, ...version(older, { auc: 0.9 }, 'blue'), ...version(churn, { auc: 0.8 }, alias)],
      [REGRESSION],
    ],
  ),
  [
    'a worse candidate stands between it and the champion',
    [...worse, ...version(oldest, { auc: 0.9 }, 'champion'), ...version(older, { auc: 0.1 }, 'next')],
    [REGRESSION],
  ],
  [
    'the newer of two in production has the earlier name',
    [
      ...worse,
      ...version(oldest, { auc: 0.9 }),
      ...version(older, { auc: 0.1 }, 'prod'),
      record(oldest, 'versionProperties', { sortId: '1b', aliases: [{ versionTag: 'live' }] }),
    ],
    [REGRESSION],
  ],
  [
    'it breaks a bound, whichever version serves',
    challenger(...version(older, { auc: 0.9 }, 'blue')),
    [BOUND, gap('unknown-serving-version')],
    metrics({ auc: { min: 0.85 } }),
  ],
];

const isQuiet: Case[] = [
  [
    'it serves on an endpoint of its own',
    [...against({ auc: 0.9 }, {}), isUp, ...version(churn, { auc: 0.8 }, undefined, deployed)],
    [],
  ],
  ['it is better', against({ auc: 0.8, rmse: 2 }, { auc: 0.9, rmse: 1 }), []],
  ['it falls by one per cent', against({ auc: 0.5 }, { auc: 0.495 }), []],
  [
    'it falls by exactly its tolerance',
    against({ auc: 0.91 }, { auc: 0.9 }),
    [],
    metrics({ auc: { tolerance: 0.01 } }),
  ],
  ['it falls within a percentage', against({ auc: 0.9 }, { auc: 0.8 }), [], options({ tolerance: '12.5%' })],
  ['the better version is not serving', worse, []],
  ['no version is known to serve, and it is no worse', [...ingested, ...version(churn, { auc: 0.9 })], []],
  ['no version is known to serve, and it has other metrics', [...ingested, ...version(churn, { f1: 0.1 })], []],
  [
    'no version is known to serve, and only a newer one is better',
    [...ingested, ...version(older, { auc: 0.8 }), ...version(newer, { auc: 0.9 })],
    [],
    { scope: { versions: 'all' } },
  ],
  ['it alone has an alias', [...ingested, ...version(churn, { auc: 0.8 }, 'blue')], []],
  ['the better version is archived', [...against({ auc: 0.9 }, { auc: 0.8 }), stage(older, 'archived')], []],
  [
    'it is the serving version itself',
    [...base, ...version(older, { auc: 0.9 }, 'previous'), ...version(churn, { auc: 0.8 }, 'champion')],
    [],
  ],
  [
    'the serving version is newer',
    [...base, ...version(newer, { auc: 0.9 }, 'champion'), ...version(churn, { auc: 0.8 }, 'previous')],
    [],
  ],
  [
    'the newer of two in production is no better',
    [...against({ auc: 0.8 }, { auc: 0.8 }), ...version(oldest, { auc: 0.9 }, 'live')],
    [],
  ],
  ['an unnamed metric has no known direction', against({ m: 9 }, { m: 1 }), []],
  ['one of two unnamed metrics is gone', against({ auc: 0.9, f1: 0.9 }, { auc: 0.9 }), []],
  [
    'the unnamed one is gone beside a named one',
    against({ lift: 1, f1: 0.9 }, { lift: 1 }),
    [],
    metrics({ lift: { better: 'higher' } }),
  ],
  ['other metrics are ignored', against({ auc: 0.9 }, { auc: 0.8 }), [], options({ otherMetrics: 'ignore' })],
  ['it is on its bounds', against({ lift: 9 }, { lift: 2 }), [], metrics({ lift: { min: 2, max: 2 } })],
  ['it has only a maximum, and no direction', against({ lift: 9 }, { lift: 2 }), [], metrics({ lift: { max: 2 } })],
  [
    'a named metric is missing with nothing to compare',
    [...base, ...version(churn, {})],
    [],
    metrics({ auc: { better: 'higher' } }),
  ],
  [
    "the model's own metric corrects the run's",
    [
      ...against({ auc: 0.9 }, {}),
      ...version(churn, { auc: 0.9 }, undefined, { trainingJobs: [run] }),
      record(run, 'mlTrainingRunProperties', { trainingMetrics: listed({ auc: 0.1 }) }),
    ],
    [],
  ],
  ['a loss stays at 0', against({ loss: 0 }, { loss: 0 }), []],
  ['the last run is the better one', [...trainedTwice, ...ran(run, 1, 0.8), ...ran(`${run}b`, 2, 0.9)], []],
  [
    'a run has no start, and another no metrics',
    [...trainedTwice, ...ran(run, 1, 0.9).slice(1), ...ran(`${run}b`, 2, 0.1).slice(0, 1)],
    [],
  ],
  ['it has only a minimum, and no direction', against({ lift: 9 }, { lift: 2 }), [], metrics({ lift: { min: 2 } })],
  ['the model has no properties', without(base, churn, 'mlModelProperties'), []],
];

const cannotTell: Case[] = [
  ["it is worse than the one before, and MLflow's aliases are lost", ingested, [gap('unknown-serving-version')]],
  [
    'an older version that may serve has its metrics on its run',
    [
      ...ingested,
      ...version(older, {}, undefined, { trainingJobs: [run] }),
      record(run, 'mlTrainingRunProperties', { trainingMetrics: listed({ auc: 0.9 }) }),
    ],
    [gap('unknown-serving-version')],
  ],
  ['regate.serving is false', [...ingested, ...declaredServing('false')], [gap('unknown-serving-version')]],
  [
    'neither alias says which version serves',
    [...base, ...version(older, { auc: 0.9 }, 'a'), ...version(churn, { auc: 0.8 }, 'b')],
    [gap('unknown-serving-version')],
  ],
  [
    'both versions list one endpoint',
    [
      ...base,
      isUp,
      ...version(older, { auc: 0.9 }, undefined, deployed),
      ...version(churn, { auc: 0.8 }, undefined, deployed),
    ],
    [gap('unknown-serving-version')],
  ],
  ['a named metric is missing', against({ auc: 0.9 }, { f1: 1 }), [gap('missing-metric')], metrics({ auc: {} })],
  ['the serving version lacks it', against({}, { auc: 0.9 }), [gap('missing-metric')], metrics({ auc: {} })],
  [
    'a bounded metric is missing',
    [...base, ...version(churn, {})],
    [gap('missing-metric')],
    metrics({ auc: { min: 0.5 } }),
  ],
  ['it has no metric in common with the serving version', against({ auc: 0.9 }, {}), [gap('missing-metric')]],
  ...['nan', 'inf', '0,8', '80%', '0x1', '1e999'].map((value): Case => [
    `a value is ${value}`,
    against({ auc: 0.9 }, { auc: value }),
    [gap('unparsable-metric')],
  ]),
  [
    'a named metric has no known direction',
    against({ lift: 2 }, { lift: 1 }),
    [gap('unknown-direction')],
    metrics({ lift: {} }),
  ],
];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('performance', records, policy)).toEqual(expected);
});

test('it is skipped with nothing to compare, and passes only after comparing', async () => {
  expect((await gate(worse)).rules.performance).toBe('skipped');
  expect((await gate(against({ m: 1 }, { m: 1 }))).rules.performance).toBe('skipped');
  expect((await gate(against({ auc: 1 }, { auc: 1 }))).rules.performance).toBe('pass');
});

test('with no version known to serve, it is unknown if worse than the one before, and otherwise skipped', async () => {
  expect((await gate(ingested)).rules.performance).toBe('unknown');
  expect((await gate([...ingested, ...version(churn, { auc: 0.9 })])).rules.performance).toBe('skipped');
});

test('with no version known to serve, a poor one in between does not hide a better one before it', async () => {
  const { gaps } = await gate([...ingested, ...version(newer, { auc: 0.8 }), stage(newer, 'none')], undefined, {
    urn: newer,
  });
  expect(gaps.filter(({ rule }) => rule === 'performance')).toMatchObject([
    { kind: 'unknown-serving-version', message: expect.stringMatching(/^auc is 0.8, against 0.9 for [^;]*$/) },
  ]);
});

test('a version with regate.serving stays in scope when a newer one comes', async () => {
  expect((await gate(ingested, undefined, { urn: older })).serving).toBeNull();
  expect((await gate([...ingested, ...declaredServing('true')], undefined, { urn: older })).serving).toBe(true);
});

test.for<[number, number, string]>([
  [0.923698334532175, 0.561234567890123, '0.5612, against 0.9237'],
  [0.900000321987, 0.900000112345, '0.90000011, against 0.90000032'],
  [0.9, 1.23456789e-7, '1.2e-7, against 0.9'],
])('%s and %s are given with no more digits than tell them apart', async ([serving, own, words]) => {
  const { findings } = await gate(against({ auc: serving }, { auc: own }), options({ tolerance: 0 }));
  expect(findings[0]?.message).toContain(`auc is ${words} for`);
});

test('the serving version is not compared with itself', async () => {
  expect((await gate([...base, ...version(churn, { auc: 1 }, 'next')])).rules.performance).toBe('skipped');
});

test('a regression is not fixed while one of its metrics is no longer logged', async () => {
  const serving = { auc: 0.9, f1: 0.9 };
  const change = diffReports(
    churn,
    await gate(against(serving, { auc: 0.5, f1: 0.5 })),
    await gate(against(serving, { auc: 0.9 })),
  );
  expect(change?.findings.gone).toMatchObject([{ outcome: 'not-applicable' }]);
});

test('a tolerance is a number that is not negative, or a percentage', async () => {
  const load = (tolerance: unknown) => loadPolicy(scratchFile('policy.yaml', JSON.stringify(options({ tolerance }))));
  for (const good of [0, 0.5, '2%', '0.25 %']) await expect(load(good)).resolves.toBeDefined();
  for (const bad of [-1, '-1%', '2%%', '2x%', '2', ['2%']]) await expect(load(bad)).rejects.toThrow(/a percentage/);
});

test('a finding gives both values and names the serving version', async () => {
  expect((await gate(against({ auc: 0.9 }, { auc: 0.5 }), metrics({ auc: { min: 0.6 } }))).findings).toMatchObject([
    { message: 'auc is 0.5, below the minimum of 0.6.', path: [churn] },
    { message: 'auc is 0.5, against 0.9 for the serving version mlflow:churn_2 (tolerance 1%).' },
  ]);
});

test.for<[string, typeof base, string]>([
  ['it gets better', version(churn, { auc: 0.9, f1: 'nan', loss: 1 }), 'fixed'],
  [
    'it stops being a number, like another before it',
    version(churn, { auc: 'nan', f1: 'nan', loss: 1 }),
    'no-longer-checkable',
  ],
  ['it is no longer logged', version(churn, { f1: 'nan', loss: 1 }), 'not-applicable'],
  ['the version is promoted', version(churn, { auc: 0.5, loss: 1 }, 'champion'), 'not-applicable'],
])('what became of a regression when %s', async ([, later, outcome]) => {
  const before = against({ auc: 0.9, f1: 1, loss: 1 }, { auc: 0.5, f1: 'nan', loss: 1 });
  const policy = metrics({ loss: { max: 2 } });
  expect(
    diffReports(churn, await gate(before, policy), await gate([...before, ...later], policy))?.findings.gone,
  ).toMatchObject([{ outcome }]);
});

test('a version in production does not read the others', async () => {
  expect((await evaluate([...worse, stage(churn, 'production')])).reads).not.toContain(older);
});

test.for<[string | undefined, string]>([
  [
    'higher',
    'accuracy val_acc roc_auc auROC training_f1_score F1 r2_score precision_at_k mAP map@5 ndcg@10 neg_mean_squared_error',
  ],
  ['lower', 'loss eval-logloss RMSE mean_absolute_error test_mape brier_score false_positive_rate perplexity'],
  [undefined, 'm score lr auc_std loss_weight best_f1_threshold accuracy_loss heatmap terror training_time'],
])('the direction %s', ([direction, names]) => {
  for (const name of names.split(' ')) expect([name, directionOf(name)]).toEqual([name, direction]);
});

describe('scores on the training set', () => {
  const falls = (name: string, from: number, to: number) => [{ [name]: from }, { [name]: to }] as const;

  test.for<[library: string, training: string, heldOut: string]>([
    ['scikit-learn', 'training_accuracy_score', 'accuracy_score_X_test'],
    ['scikit-learn, after fitting', 'f1_score_X_train', 'f1_score_X_test'],
    ["an estimator's own score", 'LogisticRegression_score-2_X_train', 'LogisticRegression_score_X_test'],
    ['a search', 'training_score', 'best_cv_score'],
    ['a grid search', 'mean_train_roc_auc', 'mean_test_roc_auc'],
    ['XGBoost', 'train-auc', 'eval-auc'],
    ["XGBoost's numbered sets", 'validation_0-auc', 'validation_1-auc'],
    ['LightGBM', 'training-auc', 'valid_1-auc'],
    ['CatBoost', 'learn_AUC', 'validation_AUC'],
    ['Keras', 'accuracy', 'val_accuracy'],
    ['Lightning', 'train/acc_epoch', 'val/acc'],
    ['SageMaker', 'train:auc', 'validation:auc'],
    ['Spark', 'trainAccuracy', 'testAccuracy'],
    ['statsmodels', 'in_sample_r2', 'out_of_sample_r2'],
  ])('make no regression under the names of %s', async ([, training, heldOut]) => {
    const serving = { [training]: 0.99, [heldOut]: 0.8 };
    expect(await remarksOf('performance', against(serving, { [training]: 0.9, [heldOut]: 0.85 }))).toEqual([]);
    const { findings } = await gate(against(serving, { [training]: 0.9, [heldOut]: 0.7 }));
    expect(findings).toMatchObject([{ kind: 'regression', items: [heldOut.toLowerCase()] }]);
  });

  test("LightGBM's l2 is an error on a validation set, and a setting elsewhere", async () => {
    const all = (value: number) => ({ 'training-l2': value, 'valid_0-l2': value, lambda_l2: value });
    expect((await gate(against(all(1), all(2)))).findings).toMatchObject([{ items: ['valid_0-l2'] }]);
  });

  test("Transformers' loss beside eval_loss is one", async () => {
    const records = against(
      { loss: 0.1, train_loss: 0.1, eval_loss: 0.5 },
      { loss: 0.3, train_loss: 0.3, eval_loss: 0.4 },
    );
    expect(await remarksOf('performance', records)).toEqual([]);
  });

  test.for(['accuracy', 'validation_0-auc', 'post_training_auc', 'constraint_recall', 'train_test_split_auc'])(
    '%s alone is not one',
    async (name) => {
      expect(await remarksOf('performance', against(...falls(name, 0.9, 0.8)))).toEqual([REGRESSION]);
    },
  );

  test('are no evidence for a pass, and a bound still holds for them', async () => {
    const records = against(...falls('training_f1_score', 0.9, 0.6));
    expect((await gate(records)).rules['performance']).toBe('skipped');
    const policy = { rules: { performance: { metrics: { training_f1_score: { min: 0.7 } } } } };
    expect(await remarksOf('performance', records, policy)).toEqual(['high bound mlflow:churn']);
  });

  test('a regression leads with the held-out metric', async () => {
    const all = (value: number) => ({ auc: value, cv_recall: value, test_f1: value });
    const { findings } = await gate(against(all(0.9), all(0.8)));
    expect(findings[0]?.message).toMatch(/^test_f1 is .*; cv_recall is .*; auc is /);
  });
});
