import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
  job,
  mlModel,
  model,
  modelProperties,
  owned,
  record,
  schema,
  table,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import { outstandingWork } from '../../dev/harness/quiet.ts';
import { stateOf, storedDiffs, storedVerdictOf } from '../../dev/harness/stored.ts';
import { mirroredUrns } from '../../src/store/stored-entities.ts';
import { readersOf } from '../../src/store/verdicts.ts';
import { regate } from '../support/cli.ts';
import { DAY, churn, mart, noLabel, raw, waiver, without } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, expectSilence, headlines, holdAnswer, openStage, verdicts, watching } from '../support/stage.ts';

const logIsRead = async (stage: Awaited<ReturnType<typeof watching>>) =>
  (await outstandingWork(stage.installation)).every((work) => !work.startsWith('the log'));

test('a risk gives one diff, our tags and one alert; its end takes them back', async () => {
  // Writing on a table reads it, and the gate itself must not.
  const config = { writeBack: { mode: 'apply', assetTags: false, incidents: false } };
  const stage = await watching([...base(), tagged(churn, 'urn:li:tag:gold')], { config });
  const requestsWhenWarm = stage.hub.requests.length;
  await stage.hub.upsert(raw, amountIsPii.aspect, amountIsPii.value, { actor: 'urn:li:corpuser:steward' });
  await stage.quiet();

  expect(stage.diffs).toMatchObject([
    { before: null, after: 'pass', cause: { kind: 'first-check' } },
    {
      schemaVersion: 1,
      model: churn,
      before: 'pass',
      after: 'block',
      findings: { added: [{ rule: 'pii', path: [column(raw, 'amount'), column(mart, 'spend'), churn] }], gone: [] },
      cause: {
        kind: 'change',
        changes: [
          {
            urn: raw,
            aspect: 'editableSchemaMetadata',
            actor: 'urn:li:corpuser:steward',
            topic: stage.hub.topics.versioned,
          },
        ],
      },
    },
  ]);
  expect(stage.hub.requests.slice(requestsWhenWarm).filter(({ path }) => path.includes('/dataset'))).toEqual([]);
  expect(await stage.tagsOf(churn)).toEqual(['gold', 'regate:blocked', 'regate:risk:pii']);
  expect(stage.hub.aspect('urn:li:tag:regate:blocked', 'tagProperties')).toMatchObject({ name: 'regate:blocked' });

  await change(stage, amountIsClean);
  expect(stage.diffs[2]).toMatchObject({ after: 'pass', findings: { gone: [{ outcome: 'fixed' }] } });
  expect(await stage.tagsOf(churn)).toEqual(['gold']);
  expect(headlines(stage)).toEqual([
    'Blocked: pii at snowflake:raw#amount, 1 model',
    'Resolved: pii at snowflake:raw#amount, 1 model',
  ]);
  expect(stage.slack.messages[1]?.threadTs).toBe(stage.slack.messages[0]?.ts);

  expect(await storedDiffs(stage.installation)).toEqual(stage.diffs);
  expect(stage.watchers[0]?.errors).toEqual([]);
});

test('prose, an unrelated table, a re-ingestion, a replay, a reindex and a restart cause nothing', async () => {
  const estate = [...base(), amountIsPii, record(raw, 'datasetProperties', { description: 'old' })];
  const stage = await watching(estate);
  const { hub, installation } = stage;
  expect(verdicts(stage)).toEqual(['block']);
  const evaluations = async () => (await storedVerdictOf(installation, churn)).revision;
  const before = { evaluations: await evaluations(), requests: hub.requests.length };

  await expectSilence(stage, () =>
    hub.upsertAll([
      record(raw, 'datasetProperties', { description: 'new' }),
      record(raw, 'editableDatasetProperties', { description: 'edited' }),
      schema(raw, [
        { fieldPath: 'email', description: 'where to write', globalTags: { tags: [{ tag: 'urn:li:tag:non-pii' }] } },
        'amount',
      ]),
      ...table(dataset('unrelated'), ['email']),
      columnTagged(dataset('unrelated'), 'email', PII),
      written(mart, Date.now()),
      ...Array.from({ length: 300 }, (_, i) => record(`urn:li:corpuser:u${i}`, 'corpUserEditableInfo', {})),
    ]),
  );
  await expectSilence(stage, () => hub.upsertAll(estate));
  await expectSilence(stage, () => hub.restoreIndices());
  await expectSilence(stage, () => hub.replayLog());
  expect({ evaluations: await evaluations(), requests: hub.requests.length }).toEqual(before);
  expect((await Readable.from(mirroredUrns(await stateOf(installation))).toArray()).flat()).not.toContain(
    'urn:li:corpuser:u1',
  );

  await expectSilence(stage, async () => {
    expect(await stage.watchers[0]?.stop()).toBe(0);
    await stage.watch();
  });
  expect(await evaluations()).toBe(before.evaluations);
});

test('a change made while the watcher is dead is found when it returns', async () => {
  const stage = await watching();
  await stage.watchers[0]?.stop('SIGKILL');
  await stage.hub.upsertAll([amountIsPii]);
  await stage.watch();
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  expect(headlines(stage)).toHaveLength(1);
});

test("a change that arrives while the model's job is running is not lost", async () => {
  const stage = await watching();
  // The new owner is the last thing that the job loads, long after it has read `raw`.
  const { held, release } = holdAnswer(stage, ({ body }) => body.includes('urn:li:corpuser:new-owner'));
  await stage.hub.upsertAll([owned(churn, 'urn:li:corpuser:new-owner')]);
  await held;
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => logIsRead(stage)).toBe(true);
  expect(verdicts(stage)).toEqual(['pass']);

  release();
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
});

test('a change to a table whose first load is in flight is not lost', async () => {
  const next = dataset('next');
  const stage = await watching([...base(), ...table(next, ['x'])]);
  const { held, release } = holdAnswer(stage, ({ body }) => body.includes(next));
  await stage.hub.upsertAll([modelProperties(churn, [next])]);
  await held;
  await stage.hub.upsertAll([deprecated(next)]);
  await expect.poll(() => logIsRead(stage)).toBe(true);

  release();
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
});

test('the first start misses neither what search has not indexed nor what changes during the scan', async () => {
  const stage = await openStage([], { indexLagMs: 600_000 });
  await stage.hub.upsertAll([...base(), ...table(dataset('origin'), ['x']), deprecated(dataset('origin'))]);
  const { held, release } = holdAnswer(stage, ({ path }) => path.includes('/entity/dataJob?'));
  await stage.watch();
  await held;
  await stage.hub.upsertAll([job(dataJob('load'), [dataset('origin')], [raw]), ...model(mlModel('late'))]);
  release();
  await stage.quiet();

  expect(Object.fromEntries(stage.diffs.map(({ model: urn, after }) => [urn, after]))).toEqual({
    [churn]: 'block',
    [mlModel('late')]: 'unknown',
  });
  expect(stage.diffs).toHaveLength(2);
});

test('the first start finds what is no longer in the log', async () => {
  const stage = await openStage([]);
  const origin = dataset('origin');
  await stage.hub.withoutEvents(() =>
    stage.hub.upsertAll([
      ...without(base(), mart, 'operation'),
      written(mart, Date.now() - 90 * DAY),
      written(mart, Date.now(), 'ALTER'),
      ...table(origin, ['x']),
      deprecated(origin),
      job(dataJob('load'), [origin], [raw]),
      tagged(column(raw, 'amount'), PII),
    ]),
  );
  await stage.hub.indexed();
  await stage.watch();
  await stage.quiet();
  expect(stage.diffs[0]?.findings.added.map(({ kind }) => kind)).toEqual(['column', 'deprecated', 'dormant']);
});

test('a serving version is found behind a newer one, which is all that search shows, on any page', async () => {
  const groups = ['urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)'];
  const version = (n: number) => [
    modelProperties(mlModel(`churn_${n}`), [mart], { groups }),
    record(mlModel(`churn_${n}`), 'versionProperties', {
      versionSet: 'urn:li:versionSet:(churn,mlModel)',
      version: {},
      sortId: `${n}`,
      aliases: n === 1590 ? [{ versionTag: 'champion' }] : [],
    }),
  ];
  const stage = await openStage([]);
  await stage.hub.withoutEvents(() =>
    stage.hub.upsertAll([
      ...without(base(), churn),
      ...Array.from({ length: 600 }, (_, i) => version(1000 + i)).flat(),
    ]),
  );
  await stage.hub.indexed();
  await stage.watch();
  await stage.quiet();

  const inScope = [mlModel('churn_1590'), mlModel('churn_1599')];
  const { stdout } = await regate(['check', '--all', '--format', 'json'], { DATAHUB_GMS_URL: stage.hub.url });
  expect(stage.diffs.map(({ model: urn }) => urn).sort()).toEqual(inScope);
  expect(JSON.parse(stdout).models).toMatchObject(inScope.map((urn) => ({ urn })));
});

test('a table goes stale with no event at all, and a write clears it', async () => {
  const policy = { rules: { freshness: { grace: 0, overrides: [{ match: 'mart', maxAge: '1h' }] } } };
  const stage = await watching(without(base(), mart, 'operation'), { policy, config: { writeBack: { mode: 'off' } } });
  await stage.hub.upsertAll([written(mart, Date.now() - 3_600_000 + 8000)]);
  const ends = () =>
    Promise.all(stage.installation.topics.slice(1).map((topic) => stage.installation.admin.fetchTopicOffsets(topic)));
  const logEnds = await ends();

  await expect.poll(() => verdicts(stage)).toEqual(['warn', 'pass', 'block']);
  expect(stage.diffs[2]).toMatchObject({
    cause: { kind: 'time', changes: [] },
    findings: { added: [{ kind: 'stale', subject: mart }] },
  });
  expect(await ends()).toEqual(logEnds);

  await change(stage, written(mart, Date.now()));
  expect(verdicts(stage).at(-1)).toBe('pass');
});

test('a new policy re-gates every model, and its waiver lapses with no event', async () => {
  const stage = await watching([...base(), amountIsPii]);
  await stage.watchers[0]?.stop();
  const { token, apiUrl } = stage.slack;
  await stage.watch({
    config: { slack: { token, apiUrl, channel: '#ml-alerts', remindBefore: 'never' } },
    policy: { waivers: [waiver({ rule: 'pii', expires: new Date(Date.now() + 15_000).toISOString() })] },
  });
  await expect
    .poll(() => stage.diffs.map(({ after, cause }) => `${after} ${cause.kind}`))
    .toEqual(['block first-check', 'pass policy', 'block time']);
  await stage.quiet();
  expect(headlines(stage).map((text) => text?.split(':')[0])).toEqual(['Blocked', 'Waived', 'Blocked']);
});

test('rollbacks, deletes and a re-created table are followed, and their replay is silent', async () => {
  const stage = await watching([...base(), amountIsClean]);
  const { hub } = stage;
  const after = async (action: Promise<unknown>) => {
    await action;
    await stage.quiet();
    return verdicts(stage).at(-1);
  };

  expect(await after(hub.upsertAll([amountIsPii]))).toBe('block');
  expect(await after(hub.rollback(raw, 'editableSchemaMetadata'))).toBe('pass');
  expect(await after(hub.upsertAll([deprecated(raw)]))).toBe('block');
  expect(await after(hub.deleteAspect(raw, 'deprecation'))).toBe('pass');
  expect(await after(hub.upsertAll([record(raw, 'status', { removed: true })]))).toBe('block');
  expect(await after(hub.upsertAll([record(raw, 'status', { removed: false })]))).toBe('pass');
  expect(await after(hub.hardDelete(raw))).toBe('unknown');
  expect(await stage.tagsOf(churn)).toEqual(['regate:unverified']);
  expect(await after(hub.upsertAll([...table(raw, ['amount']), amountIsClean]))).toBe('pass');
  await expectSilence(stage, () => hub.replayLog());
});

test('a deleted model leaves with a last diff and is not revived', async () => {
  const stage = await watching([...base(), amountIsPii]);
  await stage.hub.hardDelete(churn);
  await stage.quiet();
  expect(stage.diffs[1]).toMatchObject({
    before: 'block',
    after: null,
    findings: { gone: [{ outcome: 'out-of-scope' }] },
  });
  expect(headlines(stage)[1]).toMatch(/^No longer watched/);
  expect(stage.hub.aspect(churn, 'mlModelKey')).toBeUndefined();
  expect(await readersOf(await stateOf(stage.installation), [raw])).toEqual([]);
});

test('a reindex brings to light a change whose event was lost', async () => {
  const stage = await watching();
  await stage.hub.withoutEvents(() => stage.hub.upsertAll([amountIsPii]));
  await stage.hub.restoreIndices();
  await stage.quiet();
  expect(stage.diffs[1]).toMatchObject({ after: 'block', cause: { changes: [{ changeType: 'RESTATE' }] } });
});

test('a run that starts to point at a model, and a column that returns with its old label, are noticed', async () => {
  const run = 'urn:li:dataProcessInstance:training';
  const stage = await watching([
    ...table(raw, ['amount']),
    tagged(column(raw, 'email'), PII),
    ...model(churn, undefined, noLabel),
  ]);
  await change(
    stage,
    record(run, 'dataProcessInstanceInput', { inputs: [raw] }),
    record(run, 'dataProcessInstanceOutput', { outputs: [churn] }),
  );
  expect(verdicts(stage)).toEqual(['unknown', 'warn']);
  // The model is not gated between the new column and its label.
  const { held, release } = holdAnswer(stage, ({ body }) => body.includes('email'));
  await stage.hub.upsertAll([schema(raw, ['amount', 'email'])]);
  await held;
  await stage.hub.upsertAll(model(mlModel('bystander'), undefined, noLabel));
  await expect.poll(() => stage.diffs.some((diff) => diff.model === mlModel('bystander'))).toBe(true);
  release();
  await stage.quiet();
  expect(stage.diffs.filter((diff) => diff.model === churn).slice(2)).toMatchObject([
    { findings: { added: [{ kind: 'possible', subject: column(raw, 'email') }] } },
  ]);
});
