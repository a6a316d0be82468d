import { createRequire } from 'node:module';
import avsc from 'avsc';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { type ChangeLog, type Layout, encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { changeLogSchema } from '../../dev/datahub/changelog/layouts.ts';
import { interpret } from '../../src/changelog/interpret.ts';
import { stopIdleTimers } from '../../src/changelog/kafka/client.ts';
import { WriterSchemas } from '../../src/changelog/registry.ts';
import { glueFramed } from '../support/fuzz/inputs.ts';
import { NOW, raw } from '../support/gate.ts';
import { TIMEOUT, runs } from '../support/properties/runs.ts';

const LAYOUTS = ['A', 'B', 'C', 'D'] as const;
const stamp = { time: NOW, actor: 'urn:li:corpuser:steward' };
const systemMetadata = { version: '12', schemaVersion: 1, aspectCreated: stamp, aspectModified: stamp };
const minimal: ChangeLog = {
  entityType: 'dataset',
  entityUrn: raw,
  changeType: 'UPSERT',
  aspectName: 'status',
  aspect: { removed: true },
  systemMetadata: { version: '12' },
  created: stamp,
};
const full: ChangeLog = {
  ...minimal,
  systemMetadata,
  previousSystemMetadata: systemMetadata,
  previousAspectValue: { removed: false },
  headers: { a: 'b' },
};

function read(
  value: Buffer,
  served: Layout = 'D',
  fetch = async () => avsc.Type.forSchema(changeLogSchema(served) as avsc.Schema),
) {
  const message = { topic: 't', partition: 0, offset: '1', key: Buffer.from(raw), value };
  return interpret(message, { cached: () => undefined, fetch }, { prefix: 'regate', now: NOW });
}

test.for(LAYOUTS.flatMap((written) => LAYOUTS.map((served) => [written, served] as const)))(
  'layout %s is read while the registry serves %s',
  async ([written, served]) => {
    for (const record of [minimal, full]) {
      expect((await read(encodeChangeLog(record, written), served)).change).toMatchObject({
        version: written === 'A' ? undefined : '12',
        time: NOW,
        origin: { actor: stamp.actor },
        updates: [{ holder: raw, slot: 'status', fact: 'removed' }],
      });
    }
  },
);

test('a delete is doubtful, also when change data capture puts the old value in it', async () => {
  for (const aspect of [undefined, { removed: true }]) {
    expect((await read(encodeChangeLog({ ...minimal, changeType: 'DELETE', aspect }, 'D'))).change?.updates).toBe(
      'doubtful',
    );
  }
});

test('what no rule reads is dropped without asking the registry', async () => {
  const unreachable = () => Promise.reject(new Error('asked'));
  expect(await read(encodeChangeLog({ ...minimal, aspectName: 'browsePathsV2' }, 'D'), 'D', unreachable)).toEqual({});
  await expect(read(encodeChangeLog(minimal, 'D'), 'D', unreachable)).rejects.toThrow('asked');
});

test('a record cut short anywhere is set aside, and its entity refetched', async () => {
  const value = encodeChangeLog(full, 'D');
  for (let length = 0; length < value.length; length += 3) {
    expect(await read(value.subarray(0, length))).toMatchObject({
      setAside: { offset: '1' },
      change: { urn: raw, updates: 'doubtful' },
    });
  }
});

test('a map that claims 10^14 entries is set aside', async () => {
  const value = encodeChangeLog({ ...minimal, headers: { marker: '' } }, 'D');
  const endless = Buffer.concat([
    value.subarray(0, value.indexOf('marker') - 2),
    avsc.Type.forSchema('long').toBuffer(1e14),
  ]);
  expect((await read(endless)).setAside).toBeDefined();
});

test('no damaged byte makes the consumer throw', async () => {
  const value = encodeChangeLog(full, 'D');
  const type = avsc.Type.forSchema(changeLogSchema('D') as avsc.Schema);
  await fc.assert(
    fc.asyncProperty(fc.nat(value.length - 1), fc.nat(255), async (at, byte) => {
      await expect(read(Buffer.from(value).fill(byte, at, at + 1), 'D', async () => type)).resolves.toBeDefined();
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('AWS Glue', () => {
  const avro = (record: ChangeLog, layout: Layout) => encodeChangeLog(record, layout).subarray(5);
  const readGlue = (value: Buffer) => read(value, 'D', () => Promise.reject(new Error('asked a registry')));

  test.for(LAYOUTS)('layout %s means the same as in a Confluent frame, compressed or not', async (layout) => {
    for (const record of [minimal, full]) {
      const expected = await read(encodeChangeLog(record, layout), layout);
      expect(expected.change?.updates).toHaveLength(1);
      for (const isCompressed of [false, true])
        expect(await readGlue(glueFramed(avro(record, layout), isCompressed))).toEqual(expected);
    }
  });

  test.for<[string, () => Buffer, RegExp]>([
    ['an unknown compression', () => glueFramed(avro(full, 'D')).fill(9, 1, 2), /compression, 9, is not supported/],
    ['too much to inflate', () => glueFramed(Buffer.alloc(33 * 2 ** 20), true), /more than 32 MiB/],
    [
      'a field more',
      () => glueFramed(Buffer.concat([avro(full, 'D'), Buffer.from([0])])),
      /no known .* upgrade regate/,
    ],
  ])('a record with %s is set aside, and its entity refetched', async ([, value, reason]) => {
    expect(await readGlue(value())).toMatchObject({
      setAside: { reason: expect.stringMatching(reason) },
      change: { urn: raw, updates: 'doubtful' },
    });
  });

  test('a layout with a new field anywhere is read rightly or set aside', TIMEOUT, async () => {
    const kinds = [
      ['string', '7'],
      ['long', 1],
      ['boolean', true],
      [{ type: 'map', values: 'string' }, {}],
    ] as const;
    const aspect = { value: Buffer.from('{"removed":true}'), contentType: 'application/json' };
    const orAbsent = <T>(value: T) => fc.constantFrom(value, null);
    const metadata = fc.record({
      version: fc.constantFrom('1', '12', null),
      schemaVersion: orAbsent(1),
      aspectCreated: orAbsent({ ...stamp, time: 1 }),
      aspectModified: orAbsent({ ...stamp, time: 2 }),
    });
    const records = fc.record({
      systemMetadata: fc.option(metadata),
      previousSystemMetadata: fc.option(metadata, { freq: 2 }),
      headers: orAbsent({}),
      previousAspectValue: orAbsent(aspect),
      created: orAbsent(stamp),
    });

    const onceMisread = {
      systemMetadata: {
        version: null,
        schemaVersion: null,
        aspectCreated: { ...stamp, time: 1 },
        aspectModified: { ...stamp, time: 2 },
      },
      previousSystemMetadata: null,
      headers: null,
      previousAspectValue: null,
      created: stamp,
    };

    let setAside = 0;
    const additions = kinds.flatMap((kind) => [false, true].map((isInMetadata) => [isInMetadata, ...kind] as const));
    for (const [isInMetadata, kind, sample] of additions) {
      for (let position = isInMetadata ? 0 : 6; position <= (isInMetadata ? 11 : 12); position++) {
        const schema = changeLogSchema('D') as { fields: object[] };
        const fields = isInMetadata ? (schema.fields[7] as { type: (typeof schema)[] }).type[1]!.fields : schema.fields;
        fields.splice(position, 0, { name: 'added', type: ['null', kind], default: null });
        const type = avsc.Type.forSchema(schema as avsc.Schema);
        const property = fc.asyncProperty(records, orAbsent(sample), async (record, added) => {
          const systemMetadata = record.systemMetadata && { ...record.systemMetadata, added };
          const { change } = await readGlue(
            glueFramed(type.toBuffer({ ...minimal, ...record, aspect, systemMetadata, added })),
          );
          if (change?.updates === 'doubtful') {
            setAside++;
            return;
          }
          // Without the schema, new digits just where an absent version would stand are the same bytes as a version.
          const version = record.systemMetadata?.version ?? undefined;
          expect(version === undefined && added === '7' ? [undefined, '7'] : [version]).toContain(change?.version);
          expect(change).toMatchObject({
            time: record.created?.time,
            updates: [{ fact: 'removed' }],
          });
        });
        await fc.assert(property, { ...runs(15), examples: [[onceMisread, sample]] });
      }
    }
    expect(setAside).toBeGreaterThan(0);
  });

  test('leaves no registry to verify', async () => {
    const schemas = new WriterSchemas({ url: 'http://unused', isGlue: true });
    const asked = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('asked'));
    await schemas.verify('topic');
    expect(asked).not.toHaveBeenCalled();
    asked.mockRestore();
  });
});

test('an idle kafkajs connection arms no timer, and one with a throttled request still does', () => {
  vi.useFakeTimers();
  const RequestQueue = createRequire(import.meta.url)('kafkajs/src/network/requestQueue');
  const timersAfterCheck = (pending: object[]) => {
    vi.clearAllTimers();
    Object.assign(new RequestQueue({}), { pending }).scheduleCheckPendingRequests();
    return vi.getTimerCount();
  };
  expect(timersAfterCheck([])).toBe(1);
  stopIdleTimers();
  expect([timersAfterCheck([]), timersAfterCheck([{}])]).toEqual([0, 1]);
  vi.useRealTimers();
});
