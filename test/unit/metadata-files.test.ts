import { describe, expect, test } from 'vitest';
import { PII, column, columnTagged, dataset } from '../../dev/harness/estate.ts';
import { readAspects } from '../../src/datahub/files/metadata-files.ts';
import { columnEdgesOf } from '../support/column-edges.ts';
import { NOW, asProposals, catalogOf, churn, healthy, mart, raw, scratchFile } from '../support/gate.ts';

const records = [...healthy(), columnTagged(raw, 'amount', 'urn:li:tag:données')];
const proposals = asProposals(records);
const pretty = JSON.stringify(proposals, null, 2);
const read = (content: string | Buffer) =>
  readAspects([scratchFile('in.json', content)], { prefix: 'regate', now: NOW }).then((log) => log.toFacts());
const patch = (aspectName: string, json: unknown, entityUrn = mart) => ({
  entityUrn,
  changeType: 'PATCH',
  aspectName,
  aspect: { json },
});
const after = async (...more: object[]) => (await read(JSON.stringify([...proposals, ...more]))).entity(mart).facts;

test.for<[string, string | Buffer]>([
  ['JSON Lines with blank lines', `${proposals.map((each) => JSON.stringify(each)).join('\r\n\r\n')}\r\n`],
  ['a BOM and CRLF', `\ufeff${pretty.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${pretty}`, 'utf16le')],
  [
    'aspects as JSON text',
    JSON.stringify(proposals.map((each) => ({ ...each, aspect: { value: JSON.stringify(each.aspect.json) } }))),
  ],
  [
    'other letter cases',
    JSON.stringify(
      proposals.map((each) => ({ ...each, changeType: 'upsert', aspectName: each.aspectName.toUpperCase() })),
    ),
  ],
  [
    'unknown aspects and types',
    JSON.stringify([
      ...proposals,
      { entityUrn: mart, aspectName: 'novel', aspect: {} },
      { entityUrn: 'urn:li:novel:1', aspectName: 'status' },
    ]),
  ],
])('a file with %s reads like a clean one', async ([, content]) => {
  const urns = [raw, mart, churn];
  expect(await (await read(content)).load(urns)).toEqual(await catalogOf(records).load(urns));
});

test('a snapshot names its aspects by their records', async () => {
  const aspects = [
    { 'com.linkedin.pegasus2avro.ml.metadata.MLModelProperties': { name: 'Churn', mlFeatures: null } },
    { 'com.linkedin.pegasus2avro.ml.metadata.TrainingData': { trainingData: [{ dataset: mart }] } },
  ];
  const store = await read(
    JSON.stringify({
      proposedSnapshot: { 'com.linkedin.pegasus2avro.metadata.snapshot.MLModelSnapshot': { urn: churn, aspects } },
    }),
  );
  expect(store.entity(churn).facts).toMatchObject({
    mlModelProperties: { name: 'Churn' },
    mlModelTrainingData: [mart],
  });
});

test('DELETE takes an aspect, or with the key the whole entity', async () => {
  const remove = (aspectName: string) => ({ entityUrn: mart, changeType: 'DELETE', aspectName });
  expect(Object.keys(await after(remove('ownership'))).sort()).toEqual([
    'key',
    'operation',
    'schemaMetadata',
    'upstreamLineage',
  ]);
  expect(await after(remove('datasetKey'))).toEqual({});
});

describe('PATCH', () => {
  test('adds an upstream and a column edge whose ends are in the path', async () => {
    const bucket = dataset('a/b', 's3');
    const escaped = bucket.replace('/', '~1');
    const { upstreamLineage } = await after(
      patch('upstreamLineage', [
        { op: 'add', path: `/upstreams/${escaped}`, value: { dataset: bucket, type: 'COPY' } },
        {
          op: 'add',
          path: `/fineGrainedLineages/NONE/${column(mart, 'spend')}/NONE/${column(escaped, 'x')}`,
          value: { confidenceScore: 1 },
        },
        { op: 'remove', path: `/fineGrainedLineages/NONE/${column(mart, 'contact')}/NONE/${column(raw, 'email')}` },
      ]),
    );
    expect(upstreamLineage).toMatchObject({ upstreams: [bucket, raw], copies: [bucket] });
    expect(columnEdgesOf(upstreamLineage?.columns)).toEqual([
      [mart, 'spend', bucket, 'x'],
      [mart, 'spend', raw, 'amount'],
    ]);
  });

  test('addresses items by the keys that it brings', async () => {
    const keyed = (op: string, source: string, value?: object) =>
      patch('globalTags', {
        arrayPrimaryKeys: { tags: ['attribution\u241fsource', 'tag'] },
        patch: [{ op, path: `/tags/${source}/${PII}`, value }],
      });
    const added = keyed('add', 'urn:li:x:bot', { tag: PII, attribution: { source: 'urn:li:x:bot' } });
    expect((await after(added, keyed('remove', ''))).globalTags).toEqual([PII]);
    expect((await after(added, keyed('remove', 'urn:li:x:bot'))).globalTags).toBeUndefined();
  });

  test('reaches into a column that has no entry yet', async () => {
    const path = `/editableSchemaFieldInfo/spend/globalTags/tags/${PII}`;
    const facts = await after(patch('editableSchemaMetadata', [{ op: 'add', path, value: { tag: PII } }]));
    expect(facts.editableSchemaMetadata).toEqual([{ path: 'spend', labels: [PII] }]);
  });
});

const line = (record: object) => `[\n${JSON.stringify(proposals[0])},\n${JSON.stringify(record)}\n]`;

test.for<[string, string, RegExp]>([
  ['is empty', ' \n', /in\.json is empty/],
  ['is truncated', pretty.slice(0, 300), /in\.json:\d+: not valid JSON: .*cut short/],
  ['has a trailing comma', '[\n{},\n]', /in\.json:3: not valid JSON: value expected/],
  ['lacks a comma', '[\n{}\n{}\n,{}]', /in\.json:3: not valid JSON: comma expected/],
  ['has one bad line', `${JSON.stringify(proposals[0])}\n{"entityUrn":\n`, /in\.json:2: not valid JSON/],
  ['is some other JSON', '{"files":[]}', /in\.json:1: not a DataHub metadata record/],
  ['has a bad URN', line({ entityUrn: 'mart', aspectName: 'status' }), /in\.json:3: "mart" is not a URN/],
  [
    'has a misspelt change type',
    line({ entityUrn: mart, changeType: 'UPSRT' }),
    /:3: unknown changeType UPSRT \(did you mean UPSERT\?\)/,
  ],
  [
    'has tags of the wrong shape',
    line({ entityUrn: mart, aspectName: 'globalTags', aspect: { json: { tags: 'PII' } } }),
    /:3: globalTags\.tags: expected array/,
  ],
  ['has an aspect with no content', line({ entityUrn: mart, aspectName: 'status' }), /:3: status needs its content/],
  [
    'has a patch that moves',
    line(patch('globalTags', [{ op: 'move', path: '/tags' }])),
    /:3: each PATCH operation needs/,
  ],
])('a file that %s is refused with its line and cause', async ([, content, message]) => {
  await expect(read(content)).rejects.toThrow(message);
});
