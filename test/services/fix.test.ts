import { expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  lineage,
  model,
  owned,
  record,
  schema,
  table,
} from '../../dev/harness/estate.ts';
import { type FixOptions, fix } from '../../src/commands/fix/fix.ts';
import { fixText } from '../../src/commands/fix/text.ts';
import { editableCatalog } from '../support/editable-catalog.ts';
import { churn, healthy, mart, raw, scratchFile, waiver, without } from '../support/gate.ts';
import { aspectOf } from '../support/written.ts';

const [ADA, LEFT] = ['urn:li:corpuser:ada', 'urn:li:corpuser:left'];
const people = [record(ADA, 'corpUserInfo', { active: true }), record(LEFT, 'corpUserInfo', { active: false })];
const fixing = (options: Omit<FixOptions, 'models'>) => fix({ models: ['churn'], ...options }, () => {});

test('it adds the named owner beside those there, once confirmed, and the model passes', async () => {
  const roles = ['steward', 'expert'].map((role) => ({
    owner: LEFT,
    type: 'CUSTOM',
    typeUrn: `urn:li:ownershipType:${role}`,
  }));
  const { hub, run, sent, reportOf, audit, options } = await editableCatalog([
    ...without(healthy(Date.now()), churn, 'ownership'),
    ...people,
    record(mart, 'ownership', { owners: roles }),
  ]);
  expect((await fixing({ ...options, confirm: true })).steps.map(({ kind, subject }) => [kind, subject])).toEqual([
    ['no-owner', mart],
    ['no-owner', churn],
  ]);
  const dryRun = await fixing({ ...options, owner: 'ada', subjects: ['snowflake:mart'] });
  expect(fixText(dryRun)).toMatch(/^Would: snowflake:mart: add the owner ada\nThis was a dry run/);
  expect(sent()).toEqual([]);

  const applied = await run('fix', '--all', '--owner', 'ada', '--confirm', '--format', 'json');
  expect(applied).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse(applied.stdout)).toMatchObject({ schemaVersion: 1, steps: [], proposals: sent() });
  expect(aspectOf(hub, mart, 'ownership').owners).toMatchObject([...roles, { owner: ADA }]);
  expect((await reportOf('churn')).verdict).toBe('pass');
  expect(audit().map(({ by, kind, outcome, target }) => [by, kind, outcome, target])).toEqual([
    ['fix', 'owner', 'dry-run', mart],
    ['fix', 'owner', 'done', mart],
    ['fix', 'owner', 'done', churn],
  ]);
});

test('a table that only its sibling describes is not created for an owner', async () => {
  const dbt = dataset('mart', 'dbt');
  const { hub, options } = await editableCatalog([
    ...model(churn, [column(dbt, 'spend')]),
    ...people,
    schema(dbt, ['spend']),
    record(dbt, 'siblings', { siblings: [mart], primary: true }),
  ]);
  await fixing({ ...options, owner: ADA, confirm: true });
  expect(aspectOf(hub, dbt, 'ownership').owners).toMatchObject([{ owner: ADA }]);
  expect(aspectOf(hub, mart, 'datasetKey')).toBeUndefined();
});

test('it refuses an owner who cannot be told, and reports a write that fails', async () => {
  const { hub, options, sent, run } = await editableCatalog([
    ...healthy(Date.now()),
    ...people,
    record('urn:li:corpGroup:ada', 'corpGroupInfo', { admins: [], members: [], groups: [] }),
    owned(churn),
  ]);
  const cases: [Partial<FixOptions>, string][] = [
    [{ owner: 'nobody' }, 'There is no user or group nobody'],
    [{ owner: 'left' }, 'no longer active'],
    [{ owner: 'ada' }, `could mean ${ADA} or urn:li:corpGroup:ada`],
    [{ owner: mart }, 'not the URN of a user or a group'],
    [{ owner: ADA, subjects: ['mlflow:chrun'] }, 'did you mean mlflow:churn'],
    [{ models: [] }, 'Name a model'],
  ];
  for (const [wrong, message] of cases)
    await expect(fixing({ ...options, confirm: true, ...wrong })).rejects.toThrow(message);
  expect(sent()).toEqual([]);

  hub.intercept(({ path }) => (path.includes('ingestProposal') ? 403 : undefined));
  const { code, stdout } = await run('fix', 'churn', '--owner', ADA, '--subject', churn, '--confirm');
  expect([code, stdout]).toEqual([
    2,
    expect.stringMatching(/^Failed: mlflow:churn: .*by hand:\n {2}ownership\/no-owner/s),
  ]);
});

test('it copies a PII label to the columns that inherit it, keeps their other words, and the block stands', async () => {
  const staged = dataset('staged');
  const TERM = 'urn:li:glossaryTerm:PHI';
  const email = { fieldPath: 'email', glossaryTerms: { terms: [{ urn: TERM }], auditStamp: { time: 0, actor: ADA } } };
  const { hub, options, reportOf, beforeWriteOf } = await editableCatalog([
    ...table(raw, ['amount', email]),
    columnTagged(raw, 'email', PII, 'urn:li:tag:gold'),
    ...table(staged, ['address', 'hash', 'unused']),
    lineage(
      staged,
      [raw],
      Object.fromEntries(['address', 'hash', 'unused'].map((name) => [name, [column(raw, 'email')]])),
    ),
    columnTagged(staged, 'hash', 'urn:li:tag:non-pii'),
    ...table(mart, ['contact', 'bucket', 'spend']),
    lineage(mart, [raw, staged], {
      contact: [column(staged, 'address')],
      bucket: [column(staged, 'hash')],
      spend: [column(raw, 'amount')],
    }),
    ...model(churn, [mart]),
  ]);
  const policy = scratchFile(
    'policy.json',
    JSON.stringify({
      waivers: [
        waiver({ rule: 'pii', model: { name: 'churn' }, subject: column(raw, 'email'), expires: '2099-01-01' }),
      ],
    }),
  );
  expect((await fixing({ ...options, policy })).proposals).toEqual([]);

  const theirs = { fieldPath: 'contact', description: 'Où écrire', globalTags: { tags: [{ tag: 'urn:li:tag:gold' }] } };
  beforeWriteOf('editableSchemaMetadata', () =>
    hub.upsert(mart, 'editableSchemaMetadata', { editableSchemaFieldInfo: [theirs] }),
  );
  const { steps, writeBack } = await fixing({ ...options, confirm: true });
  const edited = (urn: string) => aspectOf(hub, urn, 'editableSchemaMetadata').editableSchemaFieldInfo;
  const glossaryTerms = { terms: [{ urn: TERM }] };
  expect(edited(staged)).toMatchObject([
    { fieldPath: 'hash', globalTags: { tags: [{ tag: 'urn:li:tag:non-pii' }] } },
    { fieldPath: 'address', globalTags: { tags: [{ tag: PII }] }, glossaryTerms },
  ]);
  expect(edited(mart)).toMatchObject([
    { ...theirs, globalTags: { tags: [{ tag: 'urn:li:tag:gold' }, { tag: PII }] }, glossaryTerms },
  ]);

  expect(writeBack.decisions[0]?.summary).toContain('label address as PII, after snowflake:raw#email');

  const finding = { rule: 'pii', subject: column(raw, 'email') };
  expect(steps).toMatchObject([{ ...finding, models: [churn] }]);
  expect(await reportOf('churn')).toMatchObject({ verdict: 'block', findings: [finding] });
  expect((await fixing({ ...options, confirm: true })).proposals).toEqual([]);
});
