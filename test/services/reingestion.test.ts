import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Message } from '../../dev/datahub/changelog/producer.ts';
import { PII, TEAM, column, columnTagged, dataset, record, schema, tagged } from '../../dev/harness/estate.ts';
import { interpret } from '../../src/changelog/interpret.ts';
import { WriterSchemas } from '../../src/changelog/registry.ts';
import { assembleEntity } from '../../src/core/facts/entity.ts';
import { project } from '../../src/core/facts/project.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { fetchSnapshots } from '../../src/datahub/gms/snapshots.ts';
import { applyChanges } from '../../src/store/changes.ts';
import { invalidatedUrns } from '../../src/store/fetches.ts';
import { State } from '../../src/store/state.ts';
import { readEntities } from '../../src/store/stored-entities.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { TIMEOUT, runs } from '../support/properties/runs.ts';
import { openStage } from '../support/stage.ts';

const projection = () => ({ prefix: 'regate', now: Date.now() });

/** A mirror whose events and fetches happen only when the test says so. */
async function mirror() {
  const { hub, installation } = await openStage([], { partitions: 1 });
  const state = await State.open(installation.redis, 'regate');
  const gms = new Gms({ url: hub.url, requestsPerSecond: 10_000 });
  const fetcher = new Fetcher(state, gms);
  const schemas = new WriterSchemas({ url: hub.registryUrl });
  let time = Date.now();
  const stamped = (urn: string, aspect: string, value: object) =>
    record(urn, aspect, { ...value, lastModified: { time: ++time, actor: TEAM } });
  return {
    hub,
    state,
    gms,
    fetcher,
    write: ({ urn, aspect, value }: ReturnType<typeof record>) =>
      hub.holdingEvents(() =>
        hub.upsertAll([aspect === 'globalTags' ? record(urn, aspect, value) : stamped(urn, aspect, value)]),
      ),
    apply: async (messages: Message[]) => {
      const changes = [];
      for (const { value } of messages) {
        const message = { topic: 't', partition: 0, offset: '0', key: null, value };
        changes.push((await interpret(message, schemas, projection())).change);
      }
      await applyChanges(
        state,
        changes.filter((change) => !!change),
      );
    },
    doubts: async () => (await invalidatedUrns(state)).length,
    entity: async (urn: string) => (await readEntities(state, [urn]))[0]!,
  };
}

const orders = dataset('orders');

test('a table that is ingested again is neither changed nor fetched, unless an event before was lost', async () => {
  const { write, apply, fetcher, doubts, entity } = await mirror();
  await write(schema(orders, ['a']));
  await fetcher.load([orders]);
  const before = await entity(orders);
  for (let i = 0; i < 3; i++) await apply(await write(schema(orders, ['a'])));
  const after = await entity(orders);
  expect([after.edition, await doubts()]).toEqual([before.edition, 0]);
  expect(after.entity.recordedAt.get('schemaMetadata')).toBeGreaterThan(
    before.entity.recordedAt.get('schemaMetadata')!,
  );

  await write(schema(orders, ['b']));
  await apply(await write(schema(orders, ['b'])));
  await fetcher.refetchInvalidated();
  expect((await entity(orders)).entity.facts.schemaMetadata).toMatchObject([{ path: 'b' }]);
});

test('a restamp shows up a rollback whose event was lost, while one that is replayed causes no fetch', async () => {
  const { hub, write, apply, fetcher, doubts, entity } = await mirror();
  await write(schema(orders, ['a']));
  const replayed = await write(schema(orders, ['a']));
  await write(schema(orders, ['b']));
  await fetcher.load([orders]);
  await apply(replayed);
  expect(await doubts()).toBe(0);

  await hub.withoutEvents(() => hub.rollback(orders, 'schemaMetadata'));
  await apply(await write(schema(orders, ['a'])));
  await fetcher.refetchInvalidated();
  expect((await entity(orders)).entity.facts.schemaMetadata).toMatchObject([{ path: 'a' }]);
});

test('a schema with half a surrogate pair is applied, and its table fetched', async () => {
  const { state, write, fetcher, doubts } = await mirror();
  await write(schema(orders, ['a']));
  await fetcher.load([orders]);
  const updates = project(orders, 'schemaMetadata', schema(orders, ['a', '\ud800']).value, projection());
  expect(await applyChanges(state, [{ urn: orders, version: '2', time: Date.now(), updates }])).toBe('applied');
  expect(await doubts()).toBe(1);
});

test('for new columns only those are fetched, and for a new type nothing', async () => {
  const { hub, write, apply, fetcher, doubts, entity } = await mirror();
  await write(schema(orders, ['a']));
  for (const name of ['b', 'c']) await write(tagged(column(orders, name), PII));
  await fetcher.load([orders]);
  await apply(await write(schema(orders, [{ fieldPath: 'a', nativeDataType: 'TEXT' }])));
  expect(await doubts()).toBe(0);

  await apply(await write(schema(orders, ['a', 'b'])));
  await apply(await write(schema(orders, ['a', 'b', 'c'])));
  hub.requests.length = 0;
  await fetcher.refetchInvalidated();
  expect(hub.requests.map(({ path }) => /schemafield/i.test(path))).toEqual([true]);
  expect([...(await entity(orders)).entity.columnFacts.keys()].sort()).toEqual(['b', 'c']);
  expect(await doubts()).toBe(0);
});

test('the mirror ends as GMS is, however restamps, rollbacks, fetches and replays interleave', TIMEOUT, async () => {
  const { hub, gms, write, apply, fetcher, entity } = await mirror();
  const name = fc.constantFrom('a', 'b', 'c');
  const aspect = fc.constantFrom('schemaMetadata', 'editableSchemaMetadata');
  const kind = fc.constantFrom(
    ...([
      'schema',
      'notes',
      'tag',
      'restamp',
      'restamp',
      'restamp',
      'rollback',
      'delete',
      'apply',
      'fetch',
      'replay',
    ] as const),
  );
  const step = fc.record({ kind, name, aspect, names: fc.uniqueArray(name, { minLength: 1 }) });
  let tables = 0;

  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 25 }), async (steps) => {
      const urn = dataset(`table_${tables++}`);
      const log = [...(await write(schema(urn, ['a']))), ...(await write(tagged(column(urn, 'c'), PII)))];
      let applied = log.length;
      await fetcher.load([urn]);
      const read = (count: number) => apply(log.slice(applied, (applied = Math.min(applied + count, log.length))));

      for (const { kind, name, aspect, names } of steps) {
        const value = hub.aspect(urn, aspect) as object | undefined;
        const actions = {
          schema: () => write(schema(urn, names)),
          notes: () => write(columnTagged(urn, name, PII)),
          tag: () => write(tagged(column(urn, name), ...names.map((tag) => `urn:li:tag:${tag}`))),
          restamp: () => value && write(record(urn, aspect, value)),
          rollback: () => hub.holdingEvents(() => hub.rollback(urn, aspect)),
          delete: () => hub.holdingEvents(() => hub.deleteAspect(urn, aspect)),
          apply: () => read(names.length),
          fetch: () => void fetcher.refetchInvalidated().catch(() => {}),
          replay: () => void (applied = 0),
        };
        log.push(...((await actions[kind]()) ?? []));
      }
      await read(Infinity);
      await expect.poll(async () => (await fetcher.refetchInvalidated()).isDrained).toBe(true);

      const updates = (await fetchSnapshots(gms, [urn], projection())).get(urn)!;
      const expected = assembleEntity(
        urn,
        JSON.parse(JSON.stringify(updates.filter(({ fact }) => fact).map(({ slot, fact }) => [slot, fact]))),
      );
      const { facts, columnFacts } = (await entity(urn)).entity;
      expect(facts).toEqual(expected.facts);
      for (const { path } of facts.schemaMetadata ?? [])
        expect(columnFacts.get(path)).toEqual(expected.columnFacts.get(path));
    }),
    runs(60),
  );
});
