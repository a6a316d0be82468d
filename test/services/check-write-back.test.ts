import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import {
  INGESTED_AT,
  PII,
  column,
  columnTagged,
  lineage,
  mlModel,
  model,
  record,
  tagged,
} from '../../dev/harness/estate.ts';
import { regate } from '../support/cli.ts';
import { asProposals, churn, healthy, mart, raw, scratchFile, scratchFolder } from '../support/gate.ts';
import { aspectOf, incidentsIn, propertiesOf, urnsOf } from '../support/written.ts';

const second = mlModel('second');
const blocked = () => [
  ...healthy(Date.now()),
  columnTagged(raw, 'amount', PII),
  ...model(second, [column(mart, 'spend')]),
  tagged(raw, 'urn:li:tag:gold'),
];
const APPLY = ['--write-back', 'apply', '--confirm', '--format', 'json'];

async function catalog(records = blocked()) {
  const hub = await startDataHub({ indexLagMs: 20 });
  onTestFinished(() => hub.stop());
  await hub.upsertAll(records, { at: INGESTED_AT });
  const folder = scratchFolder();
  const config = scratchFile('regate.yaml', 'writeBack: { dossier: true, auditLog: audit.jsonl }', folder);
  const run = async (...args: string[]) => {
    await hub.indexed();
    const since = hub.requests.length;
    const result = await regate([...args, '--config', config], { DATAHUB_GMS_URL: hub.url });
    return { ...result, writes: hub.requests.slice(since).filter(({ write }) => write) };
  };
  const audit = () =>
    readFileSync(join(folder, 'audit.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ outcome }) => outcome !== 'started');
  const tagsOf = (urn: string) =>
    aspectOf(hub, urn, 'globalTags')?.tags.map(({ tag }: { tag: string }) => tag.replace('urn:li:tag:', ''));
  return { hub, run, audit, tagsOf };
}

/** Without what follows from the moment of the check. */
const timeless = (proposals: object[]) =>
  proposals
    .map((each) => JSON.stringify(each).replace(/\d{13}|\d{4}-\d\d-\d\dT[\d:.]+Z|regate-[\da-f]{24}/g, ''))
    .sort();

test('a dry run writes nothing and shows what applying then sends, which a second time is nothing', async () => {
  const { run, audit } = await catalog();
  expect(await run('check', '--all', '--write-back', 'apply')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--confirm'),
    writes: [],
  });
  const dryRun = await run('check', '--all', '--write-back', 'dry-run', '--format', 'json');
  expect(dryRun).toMatchObject({ code: 1, writes: [] });

  const applied = await run('check', '--all', ...APPLY);
  const sent = applied.writes.flatMap(({ body }) => JSON.parse(body).proposals);
  expect(timeless(sent)).toEqual(timeless(JSON.parse(dryRun.stdout).proposals));
  expect(timeless(sent)).toEqual(timeless(JSON.parse(applied.stdout).proposals));
  expect(await run('check', '--all', ...APPLY)).toMatchObject({ code: 1, stderr: '', writes: [] });

  const kinds = (outcome: string) =>
    [
      ...new Set(
        audit()
          .filter((entry) => entry.outcome === outcome)
          .map(({ kind }): string => kind),
      ),
    ].sort();
  expect(kinds('done')).toEqual(['assetTags', 'dossier', 'incidents', 'link', 'properties', 'runs', 'tags']);
  expect(kinds('dry-run')).toEqual(kinds('done'));
});

test('a dry run from files needs no server, and leaves out what the files already hold', async () => {
  const from = scratchFile(
    'in.json',
    JSON.stringify(
      asProposals([...blocked(), tagged(churn, 'urn:li:tag:regate:blocked', 'urn:li:tag:regate:risk:freshness')]),
    ),
  );
  const check = (...args: string[]) =>
    regate(['check', 'churn', '--from', from, '--write-back', 'dry-run', ...args], { HOME: scratchFolder() });
  const { proposals } = JSON.parse((await check('--format', 'json')).stdout);
  const onChurn = proposals.filter(
    ({ entityUrn, aspectName }: Record<string, string>) => entityUrn === churn && aspectName === 'globalTags',
  );
  expect(onChurn.flatMap(({ aspect }: { aspect: { value: string } }) => JSON.parse(aspect.value))).toMatchObject([
    { op: 'add', path: '/tags/urn:li:tag:regate:risk:pii' },
    { op: 'remove', path: '/tags/urn:li:tag:regate:risk:freshness' },
  ]);
  expect((await check()).stdout).toContain('raise an incident on snowflake:raw');
});

test('a check of some models takes nothing off shared assets; one of all does, unless the evidence has gone', async () => {
  const { hub, run, tagsOf } = await catalog();
  const shared = async () => [tagsOf(raw), (await incidentsIn(hub)).map(({ status }) => status.state)];
  await run('check', '--all', ...APPLY);
  await hub.upsertAll(model(second, [column(mart, 'contact')]));
  await run('check', 'second', ...APPLY);
  expect([tagsOf(second), ...(await shared())]).toEqual([[], ['gold', 'regate:risk:pii'], ['ACTIVE']]);

  await hub.upsertAll([lineage(mart, [raw])]);
  await run('check', '--all', ...APPLY);
  expect(await shared()).toEqual([['gold'], ['ACTIVE']]);
  await hub.upsertAll([...healthy(Date.now()).filter(({ urn }) => urn === mart), ...model(churn)]);
  await run('check', '--all', ...APPLY);
  expect(await shared()).toEqual([['gold'], ['ACTIVE']]);
  await hub.upsertAll([...healthy(Date.now()), columnTagged(raw, 'amount')]);
  await run('check', '--all', ...APPLY);
  expect(await shared()).toEqual([['gold'], ['RESOLVED']]);
});

test('a write that fails is said, and leaves the exit code to the verdict', async () => {
  const { hub, run } = await catalog(healthy(Date.now()));
  hub.intercept(({ path }) => (path.includes('ingestProposal') ? 403 : undefined));
  expect(await run('check', 'churn', ...APPLY)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/Failed: mlflow:churn: .*lacks a privilege/),
  });
});

test('a target that the token may not read holds up no other, in a check or in clean', async () => {
  const { hub, run, tagsOf } = await catalog();
  hub.deny({ urns: [second] });
  expect(await run('check', churn, second, ...APPLY)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Failed: mlflow:second: .*VIEW_ENTITY_PAGE/),
  });
  expect([tagsOf(churn), tagsOf(raw)]).toEqual([
    ['regate:blocked', 'regate:risk:pii'],
    ['gold', 'regate:risk:pii'],
  ]);

  hub.deny({ urns: [raw] });
  expect(await run('clean', '--confirm')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/Failed: snowflake:raw: .*VIEW_ENTITY_PAGE/),
  });
  expect(tagsOf(churn)).toEqual([]);
});

test('clean removes all that was written, and nothing of anyone else', async () => {
  const declaration = 'urn:li:structuredProperty:regate.inputs';
  const theirs = [
    record(declaration, 'propertyDefinition', {
      qualifiedName: 'regate.inputs',
      valueType: 'urn:li:dataType:datahub.string',
      entityTypes: [],
    }),
    record(churn, 'structuredProperties', {
      properties: [{ propertyUrn: declaration, values: [{ string: 'snowflake:mart#spend' }] }],
    }),
    record(churn, 'editableMlModelProperties', { description: 'Our notes.' }),
    record('urn:li:tag:regate:pilot', 'tagProperties', { name: 'pilot' }),
    record('urn:li:dataProcessInstance:regate-trial-0123456789abcdef01234567', 'dataProcessInstanceInput', {
      inputs: [],
    }),
  ];
  const { hub, run, tagsOf } = await catalog([...blocked(), ...theirs]);
  const everything = () =>
    Promise.all(['tag', 'structuredProperty', 'incident', 'dataProcessInstance'].map((type) => urnsOf(hub, type)));
  const before = await everything();
  await run('check', '--all', ...APPLY);
  await hub.upsertAll([record(second, 'status', { removed: true })]);

  expect(await run('clean')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Would: incident regate-'),
    writes: [],
  });
  expect(await run('clean', '--confirm', '--definitions')).toMatchObject({ code: 0, stderr: '' });
  expect(await everything()).toEqual(before);
  expect([tagsOf(churn), tagsOf(second), tagsOf(raw), propertiesOf(hub, churn), propertiesOf(hub, second)]).toEqual([
    [],
    [],
    ['gold'],
    { 'regate.inputs': ['snowflake:mart#spend'] },
    {},
  ]);
  expect(
    [churn, second].map((urn) => [
      aspectOf(hub, urn, 'editableMlModelProperties'),
      aspectOf(hub, urn, 'institutionalMemory').elements,
    ]),
  ).toEqual([
    [{ description: 'Our notes.' }, []],
    [{}, []],
  ]);
  expect(aspectOf(hub, raw, 'incidentsSummary').activeIncidentDetails).toEqual([]);
  expect((await run('clean', '--confirm')).stdout).toContain('nothing to write');
});
