import { describe, expect, test } from 'vitest';
import { PII, column, columnTagged, deployment, incident, mlModel, model, record } from '../../dev/harness/estate.ts';
import { Checklist } from '../../src/commands/doctor/checklist.ts';
import { proveWriteBack } from '../../src/commands/doctor/write-back.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { proposal } from '../../src/datahub/writes/change.ts';
import { AlertRecord } from '../../src/sinks/slack/alert-record.ts';
import { churn, healthy, mart, raw, scratchFile } from '../support/gate.ts';
import { writeHub } from '../support/write-hub.ts';
import { aspectOf, incidentsIn, propertiesOf, urnsOf } from '../support/written.ts';

const blocked = () => [...healthy(Date.now()), columnTagged(raw, 'amount', PII)];
const fixed = columnTagged(raw, 'amount');
const OUR_TAGS = [{ tag: 'urn:li:tag:regate:blocked' }, { tag: 'urn:li:tag:regate:risk:pii' }];

describe.for(['v0.14.1', 'v1.7.0'] as const)('on %s', (release) => {
  const oldEnough = () =>
    blocked().map((each) =>
      each.aspect === 'mlModelProperties' ? { ...each, value: { ...each.value, created: undefined } } : each,
    );

  test.for(['globalTags', 'structuredProperties', 'institutionalMemory'])(
    'a first write of %s does not revive a model that was erased a moment before',
    async (aspect) => {
      const { hub, apply } = await writeHub(release, oldEnough());
      hub.intercept(async ({ body }) => {
        if (body.includes(churn) && body.includes(`"aspectName":"${aspect}"`)) await hub.hardDelete(churn);
        return undefined;
      });
      await apply();
      expect(await urnsOf(hub, 'mlModel')).toEqual([]);
    },
  );

  test('a guard leaves its aspect to the ingestion run that wrote it', async () => {
    const { hub, apply, tagsOn } = await writeHub(release, oldEnough());
    const gms = new Gms({ url: hub.url });
    const run = { runId: 'ingest-1', lastObserved: 1000 };
    const instance = {
      platform: 'urn:li:dataPlatform:mlflow',
      instance: 'urn:li:dataPlatformInstance:(urn:li:dataPlatform:mlflow,eu)',
    };
    await gms.propose([{ ...proposal('UPSERT', churn, 'dataPlatformInstance', instance), systemMetadata: run }]);
    await apply();
    const [stored] = await gms.get('mlModel', [churn], ['dataPlatformInstance']);
    expect(stored?.aspects.get('dataPlatformInstance')).toMatchObject({ value: instance, version: '2', run });
    expect(tagsOn(churn)).toEqual(OUR_TAGS);
  });

  test('our tags come and go beside a tag that is there twice, and both copies stay', async () => {
    const attribution = { time: 5, actor: 'urn:li:corpuser:steward', source: 'urn:li:dataHubAction:propagation' };
    const tags = ['a', 'b'].map((context) => ({ tag: 'urn:li:tag:Gold', context, attribution }));
    const { hub, apply, tagsOn } = await writeHub(release, [...oldEnough(), record(churn, 'globalTags', { tags })]);
    await apply();
    expect(tagsOn(churn)).toEqual([...tags, ...OUR_TAGS]);
    await hub.upsertAll([fixed]);
    await apply();
    expect(tagsOn(churn).filter((each) => !JSON.stringify(each).includes('unverified'))).toEqual(tags);
  });

  test("the hidden value of someone's soft-deleted property is not lost", async () => {
    const team = 'urn:li:structuredProperty:team';
    const { hub, apply, tagsOn } = await writeHub(release, [
      ...oldEnough(),
      record(team, 'propertyDefinition', {
        qualifiedName: 'team',
        valueType: 'urn:li:dataType:datahub.string',
        entityTypes: ['urn:li:entityType:datahub.mlModel'],
      }),
      record(churn, 'structuredProperties', { properties: [{ propertyUrn: team, values: [{ string: 'fraud' }] }] }),
      record(team, 'status', { removed: true }),
    ]);
    const { stderr } = await apply();
    expect(stderr.includes(`would erase any value of the soft-deleted ${team}`)).toBe(release === 'v0.14.1');
    expect(tagsOn(churn)).toEqual(OUR_TAGS);
    await hub.upsertAll([record(team, 'status', { removed: false })]);
    await apply();
    expect(propertiesOf(hub, churn)).toMatchObject({ team: ['fraud'], 'regate.verdict': ['block'] });
  });

  test('clean keeps the definitions unless asked, and properties can be written after either', async () => {
    const { hub, apply, run } = await writeHub(release, oldEnough());
    await apply();
    for (const [flags, left] of [
      [[], 7],
      [['--definitions'], 0],
    ] as const) {
      expect(await run('clean', '--confirm', ...flags)).toMatchObject({ code: 0, stderr: '' });
      expect([propertiesOf(hub, churn), (await urnsOf(hub, 'structuredProperty')).length]).toEqual([{}, left]);
      expect((await apply()).stderr).toBe('');
      expect(propertiesOf(hub, churn)).toMatchObject({ 'regate.verdict': ['block'] });
    }
  });
});

test('a definition that is refused names the privilege of each release, and a soft-deleted one says so', async () => {
  const { hub, apply } = await writeHub('v1.6.0', blocked());
  hub.intercept(({ body }) => (body.includes('"aspectName":"propertyDefinition"') ? 403 : undefined));
  expect((await apply()).stderr).toMatch(/MANAGE_STRUCTURED_PROPERTIES, or on DataHub 1.0 and earlier EDIT_ENTITY/);
  hub.intercept(undefined);
  await apply();
  await hub.upsertAll([record('urn:li:structuredProperty:regate.verdict', 'status', { removed: true })]);
  expect((await apply()).stderr).toMatch(/regate.verdict: It is soft-deleted; restore it/);
});

test('where there are no platform resources, doctor says so and the record of alerts is left out', async () => {
  const { hub } = await writeHub('v0.14.1', []);
  const gms = new Gms({ url: hub.url });
  const list = new Checklist('write-back', 30_000);
  await proveWriteBack(list, gms, { prefix: 'regate', kinds: ['tags'] }, true);
  expect(list.results.map(({ id, status }) => `${id} ${status}`)).toEqual([
    'write-back.alertRecord warn',
    'write-back.scratch ok',
    'write-back.tags ok',
    'write-back.erase ok',
  ]);
  expect(await new AlertRecord(gms, 'regate').read()).toBeUndefined();
});

describe('an incident and the models that it blocks', () => {
  const [second, candidate] = [mlModel('second'), mlModel('candidate')];
  const reading = (urn: string, name: string) => model(urn, [column(mart, name)], { created: undefined });
  const serves = (urn: string) => record(urn, 'globalTags', { tags: [{ tag: 'urn:li:tag:mlflow_production' }] });
  const estate = () => [
    ...blocked().filter(({ urn }) => urn !== churn),
    ...[churn, second, candidate].flatMap((urn) => reading(urn, 'spend')),
    serves(churn),
    serves(second),
  ];

  test.for(['v0.14.1', 'v1.6.0'] as const)('on %s it is on the asset alone, and is written once', async (release) => {
    const { hub, apply } = await writeHub(release, estate());
    expect((await apply()).stderr).toBe('');
    expect(await incidentsIn(hub)).toMatchObject([{ entities: [raw], status: { state: 'ACTIVE' } }]);
    expect(JSON.parse((await apply()).stdout).proposals).toEqual([]);
  });

  test('on v1.7 it names those that serve, follows them, and changes no verdict', async () => {
    const { hub, apply } = await writeHub('v1.7.0', estate());
    const rulesFailing = async () =>
      JSON.parse((await apply()).stdout).models.map(({ findings }: { findings: { rule: string }[] }) =>
        findings.map(({ rule }) => rule).join(),
      );
    const activeOn = (urn: string) => aspectOf(hub, urn, 'incidentsSummary').activeIncidentDetails.length;
    expect([await rulesFailing(), await rulesFailing()]).toEqual([
      ['pii', 'pii', 'pii'],
      ['pii', 'pii', 'pii'],
    ]);
    expect(await incidentsIn(hub)).toMatchObject([{ entities: [raw, churn, second] }]);

    await hub.upsertAll(reading(second, 'contact'));
    await apply();
    expect([(await incidentsIn(hub))[0].entities, activeOn(churn), activeOn(second)]).toEqual([[raw, churn], 1, 0]);

    await hub.upsertAll([fixed]);
    expect(await rulesFailing()).toEqual(['', '', '']);
    expect([(await incidentsIn(hub))[0].status.state, activeOn(churn)]).toEqual(['RESOLVED', 0]);

    await hub.upsertAll([incident('theirs', [churn])]);
    expect(await rulesFailing()).toContain('incidents');
  });

  test.for(['check', 'clean'])('%s does not revive an erased model that it names', async (command) => {
    const { hub, apply, run } = await writeHub('v1.7.0', estate());
    await apply();
    await hub.hardDelete(second);
    expect((await (command === 'check' ? apply() : run('clean', '--confirm'))).stderr).toBe('');
    expect(await urnsOf(hub, 'mlModel')).not.toContain(second);
    expect((await incidentsIn(hub)).map(({ entities }) => entities)).toEqual(command === 'check' ? [[raw, churn]] : []);
  });
});

test('a check that is tried again writes its run once, and a verdict that comes back has a run of its own', async () => {
  const { hub, apply } = await writeHub('v1.6.0', blocked());
  hub.intercept(({ body }) => (body.includes('"aspectName":"structuredProperties"') ? 403 : undefined));
  await apply();
  hub.intercept(undefined);
  await apply();
  const runs = await urnsOf(hub, 'dataProcessInstance');
  expect(runs).toHaveLength(1);
  expect(aspectOf(hub, churn, 'institutionalMemory').elements[0].url).toContain(encodeURIComponent(runs[0]!));

  for (const change of [fixed, columnTagged(raw, 'amount', PII), fixed]) {
    await hub.upsertAll([change]);
    await apply();
  }
  expect(await urnsOf(hub, 'dataProcessInstance')).toHaveLength(4);
});

test("declare refuses a secret, and keeps a model's own settings out of the audit log", async () => {
  const customProperties = { PrimaryContainer: "{'Environment': {'TOKEN': 'from-sagemaker'}}" };
  const endpoint = deployment('endpoint');
  const { hub, run, auditText } = await writeHub('v1.6.0', [
    ...healthy(Date.now()),
    record(churn, 'mlModelProperties', { customProperties }),
    record(endpoint, 'mlModelDeploymentProperties', {}),
  ]);
  const file = scratchFile('churn.yaml', 'deploymentSettings: { Environment: { DB_PASSWORD: hunter2 } }');
  const refused = await run('declare', 'churn', '--file', file, '--confirm');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('DB_PASSWORD looks like a secret') });
  expect([refused.stderr.includes('hunter2'), hub.requests.filter(({ write }) => write)]).toEqual([false, []]);

  expect(await run('declare', 'churn', '--deployment', endpoint, '--confirm')).toMatchObject({ code: 0 });
  expect(aspectOf(hub, churn, 'mlModelProperties')).toEqual({ customProperties, deployments: [endpoint] });
  expect(auditText()).toContain('"aspectName":"mlModelProperties"');
  expect(auditText()).not.toContain('from-sagemaker');
});
