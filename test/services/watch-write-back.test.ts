import { expect, test } from 'vitest';
import {
  PII,
  TEAM,
  column,
  dataset,
  deprecated,
  lineage,
  mlModel,
  model,
  record,
  schema,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { skipWait, stateOf } from '../../dev/harness/stored.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { churn, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, expectSilence, holdAnswer, openStage, reportOf, verdicts, watching } from '../support/stage.ts';
import { aspectOf, auditOf, incidentsIn, propertiesOf, runsIn, urnsOf } from '../support/written.ts';

const second = mlModel('second');
const reads = (urn: string, name: string) => model(urn, [column(mart, name)]);
const writing = (more: object = {}) => ({ config: { writeBack: { mode: 'apply', ...more }, slack: undefined } });
const only = (kind: string) =>
  writing({
    tags: false,
    assetTags: false,
    properties: false,
    incidents: false,
    link: false,
    runs: false,
    [kind]: true,
  });
const stamp = { time: 1, actor: 'urn:li:corpuser:steward' };
const runbook = { url: 'https://wiki.example/churn', description: 'Runbook', createStamp: stamp };
const documented = (description: string) => record(churn, 'editableMlModelProperties', { description });
const states = async (stage: Stage) => (await incidentsIn(stage.hub)).map(({ status }) => status.state);

test('a risk is written in every kind, and its end takes each back and leaves what people wrote', async () => {
  const stage = await watching(
    [...base(), documented('Our notes.'), record(churn, 'institutionalMemory', { elements: [runbook] })],
    {
      config: { ...writing({ dossier: true }).config, datahub: { uiUrl: 'https://hub.example' } },
      policy: { rules: { 'model-card': { parts: 'description' } } },
    },
  );
  const { hub } = stage;
  await change(stage, amountIsPii);

  const blockedAt = stage.diffs[1]!.time;
  expect(propertiesOf(hub, churn)).toEqual({
    'regate.verdict': ['block'],
    'regate.failingRules': ['pii'],
    'regate.findings': [1],
    'regate.gaps': [0],
    'regate.changedAt': [blockedAt],
    'regate.policyHash': [expect.stringMatching(/^[\da-f]{16}$/)],
    'regate.fingerprint': [expect.any(String)],
  });
  expect(aspectOf(hub, 'urn:li:structuredProperty:regate.verdict', 'structuredPropertySettings')).toEqual({
    showInSearchFilters: true,
  });
  expect(await stage.tagsOf(raw)).toEqual(['regate:risk:pii']);
  expect(await incidentsIn(hub)).toMatchObject([
    {
      urn: expect.stringMatching(/^urn:li:incident:regate-/),
      entities: [raw],
      priority: 0,
      status: { state: 'ACTIVE' },
      assignees: [{ actor: TEAM }],
      description: expect.stringMatching(
        /Path: `snowflake:raw#amount` → `snowflake:mart#spend` → `mlflow:churn`.*Owner: data-platform/s,
      ),
    },
  ]);
  const runs = (await runsIn(hub)).map((urn) => ({
    urn,
    ...aspectOf(hub, urn, 'dataProcessInstanceProperties'),
  }));
  const run = runs.find(({ created }) => created.time === Date.parse(blockedAt));
  expect([runs.length, run?.customProperties]).toMatchObject([
    2,
    { before: 'pass', after: 'block', 'new finding 01': expect.stringContaining('pii/column') },
  ]);
  expect(aspectOf(hub, run.urn, 'dataProcessInstanceInput')).toEqual({ inputs: [churn] });
  expect(aspectOf(hub, churn, 'institutionalMemory').elements).toMatchObject([
    runbook,
    { url: expect.stringContaining(`https://hub.example/dataProcessInstance/${encodeURIComponent(run.urn)}`) },
  ]);
  expect(aspectOf(hub, churn, 'editableMlModelProperties').description).toMatch(
    /^Our notes\.\n\n\*\*Report by regate \(block.*labelled PII/s,
  );

  await expectSilence(stage, () => hub.replayLog());
  await change(stage, amountIsClean);
  expect(verdicts(stage)).toEqual(['pass', 'block', 'pass']);
  expect([await stage.tagsOf(raw), await states(stage), aspectOf(hub, churn, 'institutionalMemory')]).toEqual([
    [],
    ['RESOLVED'],
    { elements: [runbook] },
  ]);
  expect(propertiesOf(hub, churn)).not.toHaveProperty(['regate.failingRules']);
  expect(aspectOf(hub, churn, 'editableMlModelProperties').description).toMatch(
    /^Our notes\.\n\n\*\*Report by regate \(pass/,
  );

  // Our own block is no description.
  await change(
    stage,
    documented(aspectOf(hub, churn, 'editableMlModelProperties').description.replace('Our notes.', '')),
  );
  expect((await reportOf(stage, churn)).rules['model-card']).toBe('fail');
  expect(stage.watchers[0]?.errors).toEqual([]);
});

test('an asset is tagged, and its one incident open, for as long as any model claims it', async () => {
  const stage = await watching([...base(), ...reads(second, 'spend'), amountIsPii], writing());
  const written = async () => [await stage.tagsOf(raw), await states(stage)];
  expect(await written()).toEqual([['regate:risk:pii'], ['ACTIVE']]);
  await change(stage, ...reads(second, 'contact'));
  expect(await written()).toEqual([['regate:risk:pii'], ['ACTIVE']]);
  await change(stage, record(churn, 'status', { removed: true }));
  expect([...(await written()), await stage.tagsOf(churn), propertiesOf(stage.hub, churn)]).toEqual([
    [],
    ['RESOLVED'],
    [],
    {},
  ]);
});

test('an asset loses its tag when it is deleted and has it again when restored, although the claim on it never changed', async () => {
  const stage = await watching([...base(), deprecated(raw)], {
    ...only('assetTags'),
    policy: { rules: { deprecation: { severity: 'high' } } },
  });
  expect(await stage.tagsOf(raw)).toEqual(['regate:risk:deprecation']);
  await change(stage, record(raw, 'status', { removed: true }));
  expect(await stage.tagsOf(raw)).toEqual([]);
  await change(stage, record(raw, 'status', { removed: false }));
  expect(await stage.tagsOf(raw)).toEqual(['regate:risk:deprecation']);
});

test('a table that is at fault before it is ingested is tagged once it exists', async () => {
  const late = dataset('late');
  const stage = await watching(
    [...model(second, [column(late, 'email')]), tagged(column(late, 'email'), PII)],
    only('assetTags'),
  );
  expect((await reportOf(stage, second)).verdict).toBe('block');
  expect(await urnsOf(stage.hub, 'dataset')).not.toContain(late);
  await change(stage, record(late, 'datasetProperties', { description: 'Sign-ups.' }));
  expect(await stage.tagsOf(late)).toEqual(['regate:risk:pii']);
});

test('an incident that a person resolved stays so until the findings grow, and one whose evidence goes stays open', async () => {
  const stage = await watching([...base(), ...reads(second, 'spend'), amountIsPii], only('incidents'));
  const edit = async (state: string) => {
    const [{ urn, ...info }] = await incidentsIn(stage.hub);
    const description = `Looking into it.\n\n${info.description.replace('Looking into it.\n\n', '')}`;
    await change(
      stage,
      record(urn, 'incidentInfo', {
        ...info,
        description,
        assignees: [],
        priority: 3,
        status: { state, lastUpdated: stamp },
      }),
    );
  };
  await edit('RESOLVED');
  await change(stage, ...reads(second, 'contact'));
  expect(await states(stage)).toEqual(['RESOLVED']);

  await change(stage, ...reads(second, 'spend'));
  expect(await incidentsIn(stage.hub)).toMatchObject([
    {
      status: { state: 'ACTIVE' },
      assignees: [],
      priority: 3,
      description: expect.stringMatching(/^Looking into it\..*2 models/s),
    },
  ]);

  await change(stage, lineage(mart, []));
  expect(await incidentsIn(stage.hub)).toMatchObject([
    { status: { state: 'ACTIVE' }, description: expect.stringContaining('That is not a fix') },
  ]);
  await change(stage, amountIsClean, ...base());
  expect(await states(stage)).toEqual(['RESOLVED']);

  await edit('ACTIVE');
  expect(await states(stage)).toEqual(['ACTIVE']);
});

test('after a wipe, an incident whose evidence has gone stays open until its model can be checked', async () => {
  const stage = await watching([...base(), amountIsPii], only('incidents'));
  await change(stage, ...model(churn));
  await stage.watchers[0]?.stop();
  const { redis } = stage.installation;
  await redis.flushall();
  await stage.watch(only('incidents'));
  const [{ urn }] = await incidentsIn(stage.hub);
  const nextLook = async () => (await new DueSet(await stateOf({ redis }), 'writes:due').times()).get(urn) ?? 0;
  await expect.poll(async () => (await nextLook()) - Date.now()).toBeGreaterThan(40_000);
  expect(await states(stage)).toEqual(['ACTIVE']);

  await stage.hub.upsertAll([amountIsClean, ...base()]);
  await expect.poll(() => verdicts(stage).at(-1)).toBe('pass');
  await skipWait({ redis }, 'writes:due');
  await expect.poll(() => states(stage)).toEqual(['RESOLVED']);
});

test('our tag is taken off an asset that no model reads, when a rollback has brought it back', async () => {
  const unread = dataset('unread');
  const records = [
    ...base(),
    ...table(unread, ['id']),
    tagged(unread, 'urn:li:tag:regate:risk:pii', 'urn:li:tag:gold'),
  ];
  const stage = await watching(records, only('assetTags'));
  const tags = () => JSON.stringify(stage.hub.aspect(unread, 'globalTags'));
  await expect.poll(tags).not.toContain('regate:risk');
  await stage.quiet();
  await stage.watchers[0]?.stop();
  await stage.installation.redis.flushall();
  await stage.hub.indexed();
  await stage.watch(only('assetTags'));
  await stage.quiet();

  await stage.hub.rollback(unread, 'globalTags');
  expect(tags()).toContain('regate:risk');
  await expect.poll(tags).not.toContain('regate:risk');
  expect(tags()).toContain('gold');
});

test('whatever ingestion wipes comes back, with no diff', async () => {
  const stage = await watching([...base(), amountIsPii], writing({ dossier: true }));
  const { hub } = stage;
  const written = async () => [
    await stage.tagsOf(raw),
    propertiesOf(hub, churn),
    aspectOf(hub, churn, 'institutionalMemory').elements.length,
    aspectOf(hub, churn, 'editableMlModelProperties'),
    await states(stage),
  ];
  const before = await written();
  await hub.hardDelete((await incidentsIn(hub))[0].urn);
  await change(
    stage,
    tagged(raw),
    record(churn, 'structuredProperties', { properties: [] }),
    record(churn, 'institutionalMemory', { elements: [] }),
    documented(''),
  );
  expect([await written(), verdicts(stage)]).toEqual([before, ['block']]);
});

test('what a person writes between our read and our write survives', async () => {
  const stage = await watching([...base(), documented('First.')], only('dossier'));
  await stage.hub.upsertAll([amountIsPii]);
  stage.hub.intercept(async ({ path }) => {
    if (!path.includes('ingestProposal')) return undefined;
    stage.hub.intercept(undefined);
    await stage.hub.upsertAll([
      documented(`${aspectOf(stage.hub, churn, 'editableMlModelProperties').description}\n\nSecond.`),
    ]);
    return undefined;
  });
  await stage.quiet();
  expect(aspectOf(stage.hub, churn, 'editableMlModelProperties').description).toMatch(
    /^First\.\n\n.*\(block.*End of the regate report.*\n\nSecond\.$/s,
  );
  expect(stage.watchers[0]?.errors).toEqual([]);
});

test('a model that is erased just before our write is not revived, nor is a table by its incident', async () => {
  const stage = await watching([...base(), ...reads(second, 'spend')], writing({ properties: false }));
  stage.hub.intercept(async ({ path, body }) => {
    if (
      path.includes('ingestProposal') &&
      body.includes(`"entityUrn":"${second}"`) &&
      stage.hub.aspect(second, 'ownership')
    )
      await stage.hub.hardDelete(second);
    return undefined;
  });
  await change(stage, amountIsPii);
  expect(await urnsOf(stage.hub, 'mlModel')).toEqual([churn]);

  await stage.hub.indexed();
  await stage.hub.hardDelete(raw);
  await stage.quiet();
  await stage.hub.indexed();
  expect(await urnsOf(stage.hub, 'dataset')).not.toContain(raw);
});

test('an incident whose table was erased is resolved once the table is back without the risk', async () => {
  const stage = await watching([...base(), amountIsPii], only('incidents'));
  await stage.hub.indexed();
  await stage.hub.hardDelete(raw);
  await change(stage, record(churn, 'status', { removed: true }));
  expect(await states(stage)).toEqual(['ACTIVE']);

  await change(stage, ...table(raw, ['amount', 'email']));
  const due = new DueSet(await stateOf(stage.installation), 'writes:due');
  const { members } = await due.claim(10, 0, { waitedMs: -60_000 });
  await due.mark(members, 0);
  await stage.quiet();
  expect(await states(stage)).toEqual(['RESOLVED']);
});

test('many models are written in few requests, and one that GMS refuses holds up no other', async () => {
  const models = Array.from({ length: 60 }, (_, i) => mlModel(`many_${i}`));
  const [refused = '', ...others] = models;
  const stage = await watching([...base(), ...models.flatMap((urn) => reads(urn, 'spend'))], writing());
  stage.hub.requests.length = 0;
  await change(stage, amountIsPii);
  for (const urn of models) expect(await stage.tagsOf(urn)).toContain('regate:blocked');
  expect(stage.hub.requests.filter(({ write }) => write).length).toBeLessThan(models.length);

  stage.hub.intercept(({ path, body }) =>
    path.includes('ingestProposal') && body.includes(`"entityUrn":"${refused}"`) ? 403 : undefined,
  );
  await stage.hub.upsertAll([amountIsClean]);
  await expect.poll(async () => (await Promise.all(others.map((urn) => stage.tagsOf(urn)))).flat()).toEqual([]);
  expect(await stage.tagsOf(refused)).toContain('regate:blocked');
  await expect.poll(() => stage.watchers[0]!.errors.join()).toMatch(/Cannot write tags.*403/);
});

test('a write that GMS answers and skips is noticed, audited and made again', async () => {
  const stage = await watching(base(), only('tags'));
  const { held, release } = holdAnswer(
    stage,
    ({ path, body }) => path.includes('ingestProposal') && body.includes('"globalTags"'),
  );
  await stage.hub.upsertAll([amountIsPii]);
  await held;
  await stage.hub.withoutEvents(() => stage.hub.deleteAspect(churn, 'globalTags'));
  release();
  await stage.quiet();
  expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:risk:pii']);
  expect(await auditOf(stage)).toMatchObject([
    { outcome: 'failed', reason: expect.stringContaining('did not apply it') },
    { outcome: 'done', by: 'watch', target: churn },
  ]);
});

test('a kind that DataHub refuses holds up no other', async () => {
  const stage = await openStage([...base(), amountIsPii]);
  stage.hub.intercept(({ body }) => (body.includes('"aspectName":"propertyDefinition"') ? 403 : undefined));
  const watcher = await stage.watch(writing());
  await expect
    .poll(() => watcher.errors)
    .toEqual([expect.stringMatching(/^Cannot write properties.*lacks a privilege/)]);
  await expect
    .poll(async () => [await stage.tagsOf(churn), await states(stage)])
    .toEqual([['regate:blocked', 'regate:risk:pii'], ['ACTIVE']]);
});

test('the policy limits what is written, takes back what it no longer allows, and each skip is audited once', async () => {
  const [other, origin] = [dataset('other'), dataset('origin')];
  const estate = [
    ...base(),
    amountIsPii,
    ...table(other, ['x']),
    ...table(origin, ['x']),
    deprecated(other),
    ...model(second, [other]),
  ];
  const stage = await watching(estate, writing());
  await stage.watchers[0]?.stop();
  await stage.watch({ ...writing(), policy: { writeBack: { exclude: 'second', entityTypes: 'mlModel' } } });
  await stage.quiet();
  await change(stage, schema(raw, ['amount', 'email', 'more']), tagged(churn));

  expect(await Promise.all([churn, raw, second, other].map((urn) => stage.tagsOf(urn)))).toEqual([
    ['regate:blocked', 'regate:risk:pii'],
    [],
    [],
    [],
  ]);
  expect(await states(stage)).toEqual(['RESOLVED', 'RESOLVED']);
  expect((await incidentsIn(stage.hub)).map(({ status }) => status.stage)).not.toContain('FIXED');
  const skips = (await auditOf(stage))
    .filter(({ outcome }) => outcome === 'skipped')
    .map(({ kind, target }) => `${kind} ${target}`);
  expect(skips.sort()).toEqual([`all ${second}`, `assetTags ${raw}`, `incidents ${raw}`]);
});

test('after a wipe, what no model claims any more is taken back, and nothing else is written again', async () => {
  const other = dataset('other');
  const stage = await watching(
    [...base(), amountIsPii, ...table(other, ['x']), deprecated(other), ...model(second, [other])],
    writing({ runs: false }),
  );
  await stage.watchers[0]?.stop();
  await stage.installation.redis.flushall();
  await stage.hub.withoutEvents(() => stage.hub.upsertAll(reads(second, 'contact')));
  await stage.hub.indexed();
  const since = stage.hub.requests.length;
  await stage.watch(writing({ runs: false }));
  await stage.quiet();

  await expect.poll(() => stage.tagsOf(other)).toEqual([]);
  const incidents = await incidentsIn(stage.hub);
  expect(Object.fromEntries(incidents.map(({ entities, status }) => [entities[0], status.state]))).toEqual({
    [raw]: 'ACTIVE',
    [other]: 'RESOLVED',
  });
  expect(
    stage.hub.requests.slice(since).filter(({ write, body }) => write && (body.includes(churn) || body.includes(raw))),
  ).toEqual([]);
});

test("one installation takes another's tags and incidents for no evidence", async () => {
  const stage = await watching([...base(), amountIsPii], writing());
  const trial = await stage.watch({ config: { ...writing().config, prefix: 'trial' } });
  await expect
    .poll(async () => [await stage.tagsOf(raw), await states(stage)])
    .toEqual([
      ['regate:risk:pii', 'trial:risk:pii'],
      ['ACTIVE', 'ACTIVE'],
    ]);
  await stage.hub.upsertAll([amountIsClean]);
  await expect.poll(async () => [await stage.tagsOf(raw), await states(stage)]).toEqual([[], ['RESOLVED', 'RESOLVED']]);
  expect([stage.watchers[0]!, trial].map(({ diffs }) => diffs.map(({ after }) => after))).toEqual([
    ['block', 'pass'],
    ['block', 'pass'],
  ]);
});

test('a schema sent a thousand times with new stamps moves nothing, the time of the last change included', async () => {
  const stage = await watching([...base(), amountIsPii]);
  const before = propertiesOf(stage.hub, churn);
  const again = (time: number) =>
    record(raw, 'schemaMetadata', { ...schema(raw, ['amount', 'email']).value, lastModified: { ...stamp, time } });
  await expectSilence(stage, () => stage.hub.upsertAll(Array.from({ length: 1000 }, (_, i) => again(i))));
  expect(propertiesOf(stage.hub, churn)).toEqual(before);
});

test('a dry run is brief and is never replayed, and flaps within the wait leave no run', async () => {
  const stage = await watching(base(), { config: { writeBack: { mode: 'dry-run' }, slack: undefined } });
  const { hub } = stage;
  const flap = async (...records: ReturnType<typeof record>[]) => {
    for (const each of records) {
      const count = stage.diffs.length;
      await hub.upsertAll([each]);
      await expect.poll(() => stage.diffs.length).toBe(count + 1);
    }
  };
  await flap(amountIsPii, amountIsClean, amountIsPii);
  await stage.quiet();
  const audit = await auditOf(stage);
  expect(audit).toContainEqual(expect.objectContaining({ kind: 'runs', outcome: 'dry-run', model: churn }));
  expect(audit.filter(({ proposals }) => proposals)).toEqual([]);

  await stage.watchers[0]?.stop();
  await stage.watch({ config: { ...writing().config, waits: { worse: '100ms', better: '1h' } } });
  const names = async () => (await runsIn(hub)).map((urn) => aspectOf(hub, urn, 'dataProcessInstanceProperties').name);
  await expect.poll(() => propertiesOf(hub, churn)['regate.verdict']).toEqual(['block']);
  await flap(amountIsClean, amountIsPii, amountIsClean, amountIsPii);
  await stage.quiet();
  expect(await names()).toEqual(['regate: mlflow:churn new → block']);

  await flap(amountIsClean, deprecated(raw));
  await stage.quiet();
  const all = (await runsIn(hub)).map((urn) => aspectOf(hub, urn, 'dataProcessInstanceProperties').customProperties);
  expect(all).toHaveLength(2);
  expect(all.find(({ before }) => before === 'block')).toMatchObject({
    after: 'block',
    'new finding 01': expect.stringContaining('deprecation/'),
    'ended finding 01': expect.stringMatching(/^fixed: .*pii/),
  });
});
