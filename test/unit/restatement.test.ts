import avsc from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lineageOf, notesOn, ownershipOf, schemaOf, termsOf } from '../../dev/bench/aspects.ts';
import { buildWarehouse } from '../../dev/bench/warehouse.ts';
import { type ChangeLog, encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { changeLogSchema } from '../../dev/datahub/changelog/layouts.ts';
import { Random } from '../../dev/harness/random.ts';
import { interpret } from '../../src/changelog/interpret.ts';
import { STAMPED_ASPECTS } from '../../src/changelog/restatement.ts';
import { project } from '../../src/core/facts/project.ts';
import { NOW, raw } from '../support/gate.ts';
import { runs } from '../support/properties/runs.ts';

const projection = { prefix: 'regate', now: NOW };
const type = avsc.Type.forSchema(changeLogSchema('D') as avsc.Schema);
const owners = (time: number, owner = 'urn:li:corpuser:a') => ({ owners: [{ owner }], lastModified: { time } });

async function restated(more: Partial<ChangeLog>) {
  const record: ChangeLog = {
    entityType: 'dataset',
    entityUrn: raw,
    changeType: 'UPSERT',
    aspectName: 'ownership',
    aspect: owners(NOW),
    previousAspectValue: owners(NOW - 5000),
    systemMetadata: { version: '8' },
    previousSystemMetadata: { version: '7' },
    created: { time: NOW, actor: 'urn:li:corpuser:ingestion' },
    ...more,
  };
  const message = { topic: 't', partition: 0, offset: '1', key: null, value: encodeChangeLog(record, 'D') };
  return (await interpret(message, { cached: () => type, fetch: async () => type }, projection)).change!.restates;
}

const same = { previousAspectValue: owners(NOW), previousSystemMetadata: { version: '8' } };

test.for<[string, Partial<ChangeLog>, string?]>([
  ['a new stamp', {}, '7'],
  ['lineage that is sent again', { ...same, changeType: 'RESTATE' }, '8'],
  ['a rollback', same],
  ['another owner of the same length', { aspect: owners(NOW, 'urn:li:corpuser:b') }],
  ['a first write', { previousAspectValue: undefined, previousSystemMetadata: undefined }],
  ['a delete', { changeType: 'DELETE', systemMetadata: undefined }],
  ['a release without versions', { systemMetadata: {}, previousSystemMetadata: {} }],
  ['a skipped version', { systemMetadata: { version: '9' } }],
  ['an aspect whose time is a fact', { aspectName: 'datasetProperties' }],
  [
    'a name that looks like a stamp',
    { aspect: owners(NOW, 'urn:li:corpuser:"time":1'), previousAspectValue: owners(NOW, 'urn:li:corpuser:"time":2') },
  ],
])('what is restated by %s', async ([, more, version]) => {
  expect(await restated(more)).toBe(version);
});

test('each stamped aspect is one fact, in the slot of its name, whatever its stamps say', () => {
  const { tables } = buildWarehouse(1, new Random('stamps'));
  const at = (time: number) =>
    tables
      .flatMap((table) => [
        schemaOf(table, time),
        lineageOf(table, time),
        notesOn(table, time, new Set(table.columns)),
        ownershipOf(table, time, 1),
        termsOf(table, time),
      ])
      .flatMap(({ urn, aspect, value }) => project(urn, aspect, value, projection));
  expect(at(NOW)).toEqual(at(1));
  expect(new Set(at(NOW).map(({ slot }) => slot))).toEqual(new Set(STAMPED_ASPECTS));
});

test('a record counts as restated only if its facts are the same', async () => {
  const name = fc.string({ unit: fc.constantFrom('"time":', '"', '\\', '1', '2', 'é'), maxLength: 3 });
  const aspect = fc.tuple(fc.integer({ min: 8, max: 120 }), name).map(([time, owner]) => owners(time, owner));
  await fc.assert(
    fc.asyncProperty(aspect, aspect, async (before, after) => {
      const [was, is] = [before, after].map((value) => project(raw, 'ownership', value, projection));
      if (await restated({ previousAspectValue: before, aspect: after })) expect(is).toEqual(was);
    }),
    runs(1000),
  );
});
