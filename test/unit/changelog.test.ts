import { createRequire } from 'node:module';
import avsc from 'avsc';
import fc from 'fast-check';
import snappy from 'snappyjs';
import { describe, expect, test, vi } from 'vitest';
import { type ChangeLog, type Layout, encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { changeLogSchema } from '../../dev/datahub/changelog/layouts.ts';
import { decompressSnappy } from '../../src/changelog/codecs.ts';
import { interpret } from '../../src/changelog/interpret.ts';
import { stopIdleTimers } from '../../src/changelog/kafka-client.ts';
import { NOW, raw } from '../support/gate.ts';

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
  await fc.assert(
    fc.asyncProperty(fc.nat(value.length - 1), fc.nat(255), async (at, byte) => {
      await expect(read(Buffer.from(value).fill(byte, at, at + 1))).resolves.toBeDefined();
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('snappy', () => {
  test('is read without framing, as librdkafka sends it', () => {
    const data = Buffer.from('abc'.repeat(1000));
    expect(decompressSnappy(snappy.compress(data))).toEqual(data);
  });

  test('that claims two gigabytes is refused', () => {
    expect(() => decompressSnappy(Buffer.from([0xff, 0xff, 0xff, 0xff, 0x07, 0]))).toThrow(/too big/);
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
