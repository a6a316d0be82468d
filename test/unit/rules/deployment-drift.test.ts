import { expect, test } from 'vitest';
import { column, deployment, model, record } from '../../../dev/harness/estate.ts';
import { diffReports } from '../../../src/core/gate/diff.ts';
import { parsePythonLiteral } from '../../../src/core/support/python-literal.ts';
import { type Case, churn, gate, healthy, mart, observed, remarksOf, without } from '../../support/gate.ts';

const ARN = 'arn:aws:sagemaker:eu-west-1:1:endpoint/churn-live';
const endpoint = deployment('Churn-Live');
const variant = (name: string, { image = 'churn:1', count = 1, year = 2025, weight = '1.0' } = {}) =>
  `{'VariantName': '${name}', 'DeployedImages': [{'SpecifiedImage': '${image}', 'ResolutionTime': datetime.datetime(${year}, 1, 1, 0, 0, tzinfo=tzlocal())}], 'DesiredWeight': ${weight}, 'CurrentWeight': ${count}, 'CurrentInstanceCount': ${count}, 'DesiredInstanceCount': ${count}}`;
const variants = (...all: string[]) => ({ ProductionVariants: `[${all.join(', ')}]` });
const described = (settings: object = {}, status = 'IN_SERVICE', more = {}) =>
  record(endpoint, 'mlModelDeploymentProperties', {
    status,
    customProperties: {
      EndpointArn: ARN,
      InstanceType: 'ml.m5.large',
      DataCaptureConfig: "{'EnableCapture': True}",
      ...variants(variant('real-time')),
      ...settings,
    },
    ...more,
  });
const servedBy = (link: string, customProperties = {}) =>
  model(churn, [column(mart, 'spend')], { deployments: [link], customProperties });
const base = [...healthy(), described(), ...servedBy(deployment(ARN))];
const goes = (from: object, to: object) => [...healthy(), described(from), ...servedBy(endpoint), described(to)];
const declaring = (settings: object) => ({ models: { match: 'churn', deployment: settings } });
const LARGER = { InstanceType: 'ml.m5.xlarge' };

const CHANGED = 'medium changed sagemaker:Churn-Live';
const DIFFERS = 'medium differs-from-declared sagemaker:Churn-Live';

const fires: Case[] = [
  ['a setting changes behind an ARN link', [...base, described(LARGER)], [CHANGED]],
  [
    'an image changes inside a Python literal',
    goes({}, variants(variant('real-time', { image: 'churn:2' }))),
    [CHANGED],
  ],
  ['a variant is added', goes({}, variants(variant('real-time'), variant('canary'))), [CHANGED]],
  ['a setting is taken away', goes({}, { InstanceType: undefined }), [CHANGED]],
  ['a setting inside JSON changes', goes({ spec: '{"cpu": [1, 2]}' }, { spec: '{"cpu": [1, 4]}' }), [CHANGED]],
  ['a literal that was cut short changes', goes({ spec: "{'a': 1" }, { spec: "{'a': 2" }), [CHANGED]],
  ['a version goes from 1.1 to 1.10', goes({ runtime: '1.1' }, { runtime: '1.10' }), [CHANGED]],
  ['a time limit changes', goes({ maxWaitTime: '30' }, { maxWaitTime: '60' }), [CHANGED]],
  ['a scaling limit changes', goes({ MaxInstanceCount: '3' }, { MaxInstanceCount: '6' }), [CHANGED]],
  ['its version changes', [...base, described({}, 'IN_SERVICE', { version: { versionTag: '2' } })], [CHANGED]],
  [
    "the model's container changes",
    [...base, ...servedBy(deployment(ARN), { PrimaryContainer: "{'Image': 'x'}" })],
    [CHANGED],
  ],
  ['it changes during a later rollout', [...base, described(LARGER, 'UPDATING')], [CHANGED]],
  [
    'the endpoint is ingested after the model',
    [...healthy(), ...servedBy(endpoint), described(), described(LARGER)],
    [CHANGED],
  ],
  ['the policy declares another value', base, [DIFFERS], declaring(LARGER)],
  [
    'the model declares another value',
    [...base, ...servedBy(endpoint, { 'regate.deployment': JSON.stringify(LARGER) })],
    [DIFFERS],
  ],
  ['a declared setting is absent', base, [DIFFERS], declaring({ KmsKeyId: 'k' })],
  ['a volatile setting is declared', base, [DIFFERS], declaring({ DesiredInstanceCount: 2 })],
  [
    'one variant of two departs',
    goes({}, variants(variant('a'), variant('b', { image: 'x' }))),
    [DIFFERS],
    declaring({ SpecifiedImage: 'churn:1' }),
  ],
  ...[
    ['KeepVariantStatusLog', 'a', 'b'],
    ['LastDeploymentConfigName', 'a', 'b'],
    ['KeepLastDeploymentConfig', 'a', 'b'],
    ['StatusPath', '/a', '/b'],
    ['ReplicasPerZone', '1', '2'],
    ['DateOfData', '2025-01-01', '2026-01-01'],
    ['ImageDate', 'nightly-2025-01-01', 'nightly-2026-01-01'],
    ['MaxTime', '1000000000ns', '2000000000ns'],
    ['Capture', 'true', 'false'],
    ['Pool', 'is-True', 'is-true'],
    ['Flag', 'TrueNorth', 'trueNorth'],
    ['Runtime', '2.1.0', '2.1'],
    ['Rate', '1.05', '15'],
  ].map(([key = '', from, to]): Case => [
    `${key} goes from ${from} to ${to}`,
    goes({ [key]: from }, { [key]: to }),
    [CHANGED],
  ]),
  ['a time gives way to a setting', goes({ StartAt: '2025-01-01' }, { StartAt: 'boot' }), [CHANGED]],
];

const isQuiet: Case[] = [
  [
    'one ingestion writes the new version before its endpoint',
    [...healthy(), ...observed(1, described()), ...observed(2, ...servedBy(endpoint), described(LARGER))],
    [],
  ],
  ['nothing changes', [...base, described()], []],
  ['it autoscales and is resolved again', goes({}, variants(variant('real-time', { count: 5, year: 2026 }))), []],
  [
    'only its state and times change',
    goes(
      { LastModifiedTime: '2025-01-01 00:00:00+00:00', updated_at: '1750000000' },
      {
        LastModifiedTime: '2026-01-01 00:00:00+00:00',
        updated_at: '1760000000',
        EndpointStatus: 'Failed',
        FailureReason: 'x',
        LastDeploymentConfig: "{'A': 1}",
        replicas: '2',
      },
    ),
    [],
  ],
  [
    'its variants are listed in another order',
    goes(variants(variant('a'), variant('b', { image: 'x' })), variants(variant('b', { image: 'x' }), variant('a'))),
    [],
  ],
  ['a value is printed otherwise', goes({ on: 'True', size: '1.0' }, { on: 'true', size: '1' }), []],
  ['the change is undone', [...base, described(LARGER), described()], []],
  [
    'it changed before it served this version',
    [...healthy(), described(), described(LARGER), ...servedBy(endpoint)],
    [],
  ],
  [
    'it was first seen during its rollout',
    [...healthy(), described({}, 'UPDATING'), ...servedBy(endpoint), described(LARGER)],
    [],
  ],
  [
    'the key is ignored',
    [...base, described(LARGER)],
    [],
    { rules: { 'deployment-drift': { ignore: 'instancetype' } } },
  ],
  [
    'the section is ignored',
    goes({}, variants()),
    [],
    { rules: { 'deployment-drift': { ignore: 'ProductionVariants' } } },
  ],
  ['the new value is declared', [...base, described({ ...LARGER, other: 'x' })], [], declaring(LARGER)],
  [
    'nested settings are declared',
    base,
    [],
    declaring({ DataCaptureConfig: { EnableCapture: true }, DesiredWeight: 1 }),
  ],
  [
    'the policy wins over the model',
    [...base, ...servedBy(endpoint, { 'regate.deployment': '?' })],
    [],
    declaring({ InstanceType: 'ml.m5.large' }),
  ],
  ['the endpoint is deleted', [...base, described(LARGER), record(endpoint, 'status', { removed: true })], []],
  [
    'a bare timestamp with a fraction changes',
    goes({ timestamp: '1750000000.25' }, { timestamp: '1760000000.75' }),
    [],
  ],
  ['a time is added', goes({}, { CreationTime: '2026-01-01' }), []],
  ['a time is taken away', goes({ CreationTime: '2026-01-01' }, {}), []],
  [
    'a value gains spaces, or a long number its decimal',
    goes({ zone: 'a', size: '10' }, { zone: ' a ', size: '10.0' }),
    [],
  ],
];

const cannotTell: Case[] = [
  ['the endpoint was never ingested', without(base, endpoint), [`gap unresolved-deployment sagemaker:${ARN}`]],
  [
    'it has a status and no more',
    [...healthy(), ...servedBy(endpoint), record(endpoint, 'status', { removed: false })],
    ['gap unresolved-deployment sagemaker:Churn-Live'],
  ],
  ...['large', '{}', '[1]'].map((text): Case => [
    `the declaration is ${text}`,
    [...base, ...servedBy(endpoint, { 'regate.deployment': text })],
    ['gap bad-declaration mlflow:churn'],
  ]),
];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('deployment-drift', records, policy)).toEqual(expected);
});

test('it is skipped until there is something to compare', async () => {
  const statusOf = async (records: typeof base) => (await gate(records)).rules['deployment-drift'];
  expect(await statusOf(healthy())).toBe('skipped');
  expect(await statusOf([...healthy(), described({}, 'CREATING'), ...servedBy(endpoint)])).toBe('skipped');
  expect(await statusOf(base)).toBe('pass');
});

test('a finding gives old and new values, but never those that may be secret', async () => {
  const { findings } = await gate(
    goes({ api_token: 'hunter1', Spec: "{'Environment': {'DB': 'hunter1'}}" }, { ...LARGER, api_token: 'hunter2' }),
  );
  expect(findings[0]?.message).toMatch(
    /: InstanceType is "ml.m5.xlarge" in place of "ml.m5.large"; Spec.Environment.DB differs; api_token differs\.$/,
  );
});

test.for([
  'password',
  'passwd',
  'ClientSecret',
  'credentials',
  'ApiKey',
  'api_key',
  'PrivateKey',
  'private-key',
  'AccessKey',
  'access_key',
  'env',
])('the value of %s is kept out of the message', async (key) => {
  const { findings } = await gate(goes({ [key]: 'hunter1' }, { [key]: 'hunter2' }));
  expect(findings).toHaveLength(1);
  expect(JSON.stringify(findings)).not.toContain('hunter');
});

test('a long value is shown by its end, where an image has its tag', async () => {
  const image = (tag: number) => ({ Image: `${'x'.repeat(500)}:${tag}` });
  const { findings } = await gate(goes(image(1), image(2)));
  expect(findings[0]?.message).toMatch(/Image is "…x{118}:2" in place of "…x{118}:1"/);
});

test('a finding that goes with its endpoint is not fixed', async () => {
  const change = diffReports(churn, await gate([...base, described(LARGER)]), await gate(without(base, endpoint)));
  expect(change?.findings.gone).toMatchObject([
    { outcome: 'no-longer-checkable', path: [endpoint, deployment(ARN), churn] },
  ]);
});

test.for<[string, unknown]>([
  [`{'a': [1, -2.5e3, (True, None),], "b": {}}`, { a: [1, -2500, [true, null]], b: {} }],
  [String.raw`['it\'s', "\"\x41\u00e9\n\\", u'x, y: {z}']`, ["it's", '"Aé\n\\', 'x, y: {z}']],
  [
    `[datetime.datetime(2015, 1, 1, tzinfo=tzoffset('(', 0)), nan]`,
    ["datetime.datetime(2015,1,1,tzinfo=tzoffset('(',0))", 'nan'],
  ],
  [`{'__proto__': 1}`, JSON.parse('{"__proto__": 1}')],
  ...['plain', "['open]", '[1 2]', '[1]]', '{1}', '[,]', '[f(]', '['.repeat(100_000)].map((text): [string, unknown] => [
    text,
    undefined,
  ]),
])('the Python literal %#', ([text, value]) => {
  expect(parsePythonLiteral(text)).toEqual(value);
});
