import { randomUUID } from 'node:crypto';
import avro from 'avsc';
import kafkajs from 'kafkajs';
import snappy from 'snappyjs';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { type DataHubOptions, startDataHub } from '../../dev/datahub/stand-in.ts';

const table = (name: string) => `urn:li:dataset:(urn:li:dataPlatform:hive,${name},PROD)`;
const orders = table('shop.orders');
const model = 'urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)';
const feature = 'urn:li:mlFeature:(shop,spend)';
const stamp = { time: 1, actor: 'urn:li:corpuser:datahub' };
const tags = (...names: string[]) => ({ tags: names.map((name) => ({ tag: `urn:li:tag:${name}` })) });
const operation = (timestampMillis: number, operationType = 'INSERT') => ({
  timestampMillis,
  lastUpdatedTimestamp: 1,
  operationType,
});
const incidentOn = (urn: string) => ({
  type: 'OPERATIONAL',
  entities: [urn],
  status: { state: 'ACTIVE', lastUpdated: stamp },
  created: stamp,
});
const encoded = (urn: string) => encodeURIComponent(urn).replaceAll('(', '%28').replaceAll(')', '%29');

function proposal(entityUrn: string, aspectName: string, value: object, extra: object = {}) {
  const aspect = { contentType: 'application/json', value: JSON.stringify(value).replaceAll('\u241f', '\\u241f') };
  return { entityType: entityUrn.split(':')[2], entityUrn, changeType: 'UPSERT', aspectName, aspect, ...extra };
}

async function start(options: DataHubOptions = {}) {
  const hub = await startDataHub({ indexLagMs: 0, ...options });
  onTestFinished(() => hub.stop());
  async function call(path: string, body?: object, headers: Record<string, string> = {}) {
    const response = await fetch(hub.url + path, {
      headers: { 'x-restli-protocol-version': '2.0.0', ...headers },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    const text = await response.text();
    return {
      status: response.status,
      json: text && response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined,
    };
  }
  const ingest = (...proposals: object[]) => call('/aspects?action=ingestProposalBatch', { proposals, async: 'false' });
  return { hub, call, ingest };
}

test('the sibling hook pairs a dbt source with its table and a table with its dbt model, and nothing else', async () => {
  const { hub } = await start({ siblingHook: true });
  const dbt = (name: string) => `urn:li:dataset:(urn:li:dataPlatform:dbt,${name},PROD)`;
  const derive = (urn: string, ...from: string[]) =>
    hub.upsert(urn, 'upstreamLineage', {
      upstreams: from.map((dataset) => ({ dataset, type: 'COPY', auditStamp: stamp })),
    });
  await derive(dbt('source'), orders);
  await derive(dbt('model'), orders);
  await derive(table('built'), dbt('model'), orders);
  await derive(table('mixed'), dbt('model'), dbt('source'));
  await hub.indexed();
  await hub.upsert(dbt('source'), 'subTypes', { typeNames: ['Source'] });
  await hub.indexed();

  const urns = [dbt('source'), orders, dbt('model'), table('built'), table('mixed')];
  expect(urns.map((urn) => hub.aspect(urn, 'siblings'))).toEqual([
    { siblings: [orders], primary: true },
    { siblings: [dbt('source')], primary: false },
    { siblings: [table('built')], primary: true },
    { siblings: [dbt('model')], primary: false },
    undefined,
  ]);
});

describe('reads', () => {
  test('v3 leaves a missing entity out, Rest.li invents it, and misspelt aspects return everything', async () => {
    const { hub, call } = await start();
    await hub.upsert(orders, 'status', { removed: true });
    const batchGet = async (aspect: string) =>
      (
        await call(
          '/openapi/v3/entity/dataset/batchGet',
          [table('missing'), orders].map((urn) => ({ urn, [aspect]: {} })),
        )
      ).json;

    expect(await batchGet('status')).toEqual([{ urn: orders, status: { value: { removed: true } } }]);
    expect(await batchGet('ownership')).toEqual([]);
    expect(Object.keys((await batchGet('statuss'))[0])).toEqual([
      'urn',
      'datasetKey',
      'browsePathsV2',
      'dataPlatformInstance',
      'status',
    ]);
    expect(Object.keys((await call(`/entitiesV2/${encoded(table('missing'))}`)).json.aspects)).toEqual(['datasetKey']);
  });

  test('twenty versions are kept, and version 0 is the newest', async () => {
    const { hub, call } = await start();
    for (let n = 1; n <= 25; n++) await hub.upsert(orders, 'datasetProperties', { name: `${n}` });
    const name = async (version: number) =>
      (await call(`/openapi/v3/entity/dataset/${encoded(orders)}/datasetProperties?version=${version}`)).json?.value
        .name;

    expect(await Promise.all([0, 25, 26, 6, 5].map(name))).toEqual(['25', '25', undefined, '6', undefined]);
    expect((await call(`/aspects/${encoded(orders)}?aspect=datasetProperties&version=-1`)).json).toEqual({
      version: 24,
      aspect: { 'com.linkedin.dataset.DatasetProperties': { name: '24' } },
    });
  });

  test('scroll lags, pages by ten and hides soft-deleted entities', async () => {
    const { hub, call } = await start({ indexLagMs: 1_500 });
    await hub.upsertAll(
      Array.from({ length: 11 }, (_, n) => ({ urn: table(`t${n}`), aspect: 'status', value: { removed: n === 0 } })),
    );
    const scroll = async (query = '') => (await call(`/openapi/v3/entity/dataset?${query}`)).json;
    expect((await scroll()).entities).toEqual([]);

    await hub.indexed();
    const first = await scroll();
    expect(first.entities).toHaveLength(10);
    expect(await scroll(`scrollId=${encodeURIComponent(first.scrollId)}`)).toEqual({ entities: [], totalCount: 10 });
    expect((await scroll('includeSoftDelete=true&count=50')).entities).toHaveLength(11);
  });

  test('edges outlive a soft delete but not a hard one, and the type filter needs its brackets', async () => {
    const { hub, call } = await start();
    await hub.upsert(feature, 'mlFeatureProperties', { sources: [orders] });
    await hub.upsert(feature, 'status', { removed: true });
    await hub.upsert('urn:li:incident:late', 'incidentInfo', incidentOn(orders));
    const incoming = async (filter: string) => {
      await hub.indexed();
      const { json } = await call(`/openapi/v3/relationship/dataset/${encoded(orders)}?direction=INCOMING&${filter}`);
      return json.results.map((edge: { source: { urn: string } }) => edge.source.urn);
    };

    expect(await incoming('relationshipType%5B%5D=DerivedFrom')).toEqual([feature]);
    expect(await incoming('relationshipType=DerivedFrom')).toEqual(['urn:li:incident:late', feature]);
    expect(hub.aspect(orders, 'incidentsSummary')).toMatchObject({
      activeIncidentDetails: [{ urn: 'urn:li:incident:late' }],
    });
    await hub.hardDelete(orders);
    expect(await incoming('')).toEqual([]);
  });

  test('timeseries honour limit, sort and filter, but not latestValue', async () => {
    const { hub, call } = await start();
    const points = [operation(1), operation(3, 'ALTER'), operation(2), operation(2)];
    await hub.upsertAll(points.map((value) => ({ urn: orders, aspect: 'operation', value })));
    await hub.indexed();
    const times = async (query: object) => {
      const { json } = await call('/aspects?action=getTimeseriesAspectValues', {
        urn: orders,
        entity: 'dataset',
        aspect: 'operation',
        ...query,
      });
      return json.value.values.map(
        (point: { aspect: { value: string } }) => JSON.parse(point.aspect.value).timestampMillis,
      );
    };

    expect(await times({ latestValue: true })).toEqual([3, 2, 1]);
    expect(await times({ limit: 2, sort: { field: 'timestampMillis', order: 'ASCENDING' } })).toEqual([1, 2]);
    expect(
      await times({ limit: 1, filter: { or: [{ and: [{ field: 'operationType', values: ['INSERT'] }] }] } }),
    ).toEqual([2]);
    expect(
      (await call('/openapi/v3/entity/dataset/batchGet', [{ urn: orders, operation: {} }])).json[0].operation.value,
    ).toEqual(points[1]);
  });

  test('a token guards all but the status and registry routes', async () => {
    const { call } = await start({ token: 'secret' });
    expect(await call('/openapi/v3/entity/mlModel')).toEqual({ status: 401, json: undefined });
    for (const path of ['/config', '/health', '/schema-registry/api/schemas/ids/19'])
      expect((await call(path)).status).toBe(200);
    expect((await call('/openapi/v3/entity/mlModel', undefined, { authorization: 'Bearer secret' })).status).toBe(200);
    expect((await call('/nowhere', undefined, { authorization: 'Bearer secret' })).status).toBe(404);
  });

  test('hooks can fail a request, or let its answer go stale', async () => {
    const { hub, call, ingest } = await start();
    await hub.upsert(orders, 'status', { removed: false });
    hub.intercept(({ method }) => (method === 'POST' ? 503 : undefined));
    hub.afterHandling(({ method }) => (method === 'GET' ? hub.hardDelete(orders) : undefined));

    await ingest(proposal(orders, 'status', { removed: true }));
    expect((await call(`/openapi/v3/entity/dataset/${encoded(orders)}/status`)).json).toEqual({
      value: { removed: false },
    });
    expect(hub.aspect(orders, 'status')).toBeUndefined();
    expect(hub.requests).toMatchObject([
      { write: true, status: 503 },
      { write: false, status: 200 },
    ]);
  });
});

describe('writes', () => {
  test.each([
    ['does not match the urn', proposal(orders, 'status', {}, { entityType: 'mlModel' })],
    ['Unknown aspect', proposal('urn:li:incident:late', 'status', {})],
    [
      'not a valid destination',
      proposal(feature, 'mlFeatureProperties', { sources: [`urn:li:schemaField:(${orders},total)`] }),
    ],
    ['Invalid format for aspect', proposal('urn:li:incident:late', 'incidentInfo', incidentOn(model))],
    ['required fields are missing', proposal(orders, 'deprecation', { deprecated: true })],
    [
      'has no definition',
      proposal(model, 'structuredProperties', {
        properties: [{ propertyUrn: 'urn:li:structuredProperty:x', values: [] }],
      }),
    ],
    ['Expected version 4, actual version -1', proposal(orders, 'status', {}, { headers: { 'If-Version-Match': '4' } })],
    ['already exists', proposal(model, 'globalTags', tags('b'), { changeType: 'CREATE' })],
  ])('one refused proposal sinks its batch: %s (%#)', async (message, refused) => {
    const { hub, ingest } = await start();
    expect(await ingest(proposal(model, 'globalTags', tags('a')), refused)).toMatchObject({
      status: 422,
      json: { message: expect.stringContaining(message) },
    });
    expect(hub.aspect(model, 'mlModelKey')).toBeUndefined();
  });

  test('Rest.li skips a bad URN with a 200, creates unknown entities and garbles unescaped text', async () => {
    const { hub, ingest } = await start();
    const badUrn = orders.replace('PROD', 'LIVE');
    expect(
      (await ingest(proposal(badUrn, 'status', {}), proposal(orders, 'datasetProperties', { name: 'café' }))).status,
    ).toBe(200);
    expect(hub.aspect(badUrn, 'status')).toBeUndefined();
    expect(hub.aspect(orders, 'datasetKey')).toMatchObject({ name: 'shop.orders' });
    expect(hub.aspect(orders, 'datasetProperties')).toEqual({ name: 'caf\ufffd' });
  });

  test('v3 batches default to async and single aspects to create-only', async () => {
    const { hub, call } = await start();
    const stale = [
      { urn: model, status: { value: {}, headers: { 'If-Version-Match': '9' } }, globalTags: { value: tags('a') } },
    ];
    expect((await call('/openapi/v3/entity/mlModel?async=false', stale)).status).toBe(412);
    expect((await call('/openapi/v3/entity/mlModel', stale)).status).toBe(202);
    await hub.indexed();
    expect([hub.aspect(model, 'status'), hub.aspect(model, 'globalTags')]).toEqual([undefined, tags('a')]);
    expect((await call(`/openapi/v3/entity/mlModel/${encoded(model)}/globalTags`, { value: tags('b') })).status).toBe(
      400,
    );
  });

  test('a generic patch ignores preconditions, and a template patch ignores attribution', async () => {
    const { hub, ingest } = await start();
    await hub.upsert(model, 'globalTags', tags('a/b', 'c'));
    const ours = { tag: 'urn:li:tag:a/b', attribution: { ...stamp, source: 'urn:li:corpuser:gate' } };
    const patch = (body: object, headers = {}) =>
      ingest(proposal(model, 'globalTags', body, { changeType: 'PATCH', headers }));
    const add = { op: 'add', path: '/tags/urn:li:corpuser:gate/urn:li:tag:a~1b', value: ours };
    const removals = ['a~1b', 'absent'].map((name) => ({ op: 'remove', path: `/tags/urn:li:tag:${name}` }));

    await patch(
      { arrayPrimaryKeys: { tags: ['attribution\u241fsource', 'tag'] }, patch: [add] },
      { 'If-Version-Match': '9' },
    );
    expect(hub.aspect(model, 'globalTags')).toEqual({ tags: [...tags('a/b', 'c').tags, ours] });
    expect((await patch(removals, { 'If-Version-Match': '9' })).status).toBe(422);
    await patch(removals);
    expect(hub.aspect(model, 'globalTags')).toEqual(tags('c'));
    expect((await ingest(proposal(model, 'institutionalMemory', [], { changeType: 'PATCH' }))).status).toBe(500);
  });
});

describe('the change log', () => {
  /** A stand-in on one partition, with a reader that decodes by whatever its registry serves. */
  async function follow(options: DataHubOptions = {}) {
    const brokers = inject('brokers');
    const { hub, call } = await start({ brokers, topicSuffix: `_${randomUUID()}`, partitions: 1, ...options });
    kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = () => ({ decompress: readXerialSnappy });
    const consumer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).consumer({
      groupId: randomUUID(),
      maxWaitTimeInMs: 100,
    });
    onTestFinished(() => consumer.disconnect());
    const unread: { topic: string; key: string; value: Buffer }[] = [];
    await consumer.subscribe({ topics: Object.values(hub.topics), fromBeginning: true });
    await consumer.run({
      eachMessage: async ({ topic, message }) =>
        void unread.push({ topic, key: String(message.key), value: message.value! }),
    });

    async function next(count: number) {
      await expect.poll(() => unread.length).toBe(count);
      return Promise.all(
        unread.splice(0).map(async ({ value, ...message }) => {
          const id = value.readInt32BE(1);
          const { json } = await call(`/schema-registry/api/schemas/ids/${id}`);
          const event = avro.Type.forSchema(JSON.parse(json.schema)).fromBuffer(value.subarray(5));
          const [now, before] = [event.aspect, event.previousAspectValue].map(
            (aspect) => aspect && JSON.parse(aspect.value.toString()),
          );
          return {
            ...message,
            id,
            event,
            row: [event.changeType, event.aspectName, now, before, event.systemMetadata?.version],
          };
        }),
      );
    }
    return { hub, next };
  }

  async function readXerialSnappy(batch: Buffer) {
    expect(batch.toString('latin1', 0, 7)).toBe('\x82SNAPPY');
    const blocks = [];
    for (let at = 16; at < batch.length; at += 4 + batch.readUInt32BE(at)) {
      blocks.push(snappy.uncompress(batch.subarray(at + 4, at + 4 + batch.readUInt32BE(at))));
    }
    return Buffer.concat(blocks);
  }

  test('each operation emits what GMS emits', async () => {
    const { hub, next } = await follow();
    const key = { featureNamespace: 'shop', name: 'spend' };
    const lineage = { sources: [orders], description: 'é'.repeat(40_000) };
    await hub.upsert(feature, 'globalTags', tags('a'));
    await hub.upsert(feature, 'globalTags', tags('a'));
    await hub.upsert(feature, 'globalTags', tags('b'));
    await hub.rollback(feature, 'globalTags');
    await hub.deleteAspect(feature, 'globalTags');
    await hub.withoutEvents(() => hub.upsert(feature, 'mlFeatureProperties', lineage));
    await hub.upsert(feature, 'mlFeatureProperties', lineage);
    await hub.hardDelete(feature);

    const events = await next(8);
    expect(events.map(({ row }) => row)).toEqual([
      ['UPSERT', 'mlFeatureKey', key, null, '1'],
      ['UPSERT', 'browsePathsV2', expect.anything(), null, '1'],
      ['UPSERT', 'globalTags', tags('a'), null, '1'],
      ['UPSERT', 'globalTags', tags('b'), tags('a'), '2'],
      ['UPSERT', 'globalTags', tags('a'), tags('a'), '1'],
      ['DELETE', 'globalTags', null, tags('a'), undefined],
      ['RESTATE', 'mlFeatureProperties', lineage, lineage, '1'],
      ['DELETE', 'mlFeatureKey', null, key, undefined],
    ]);
    expect(events[0]).toMatchObject({ topic: hub.topics.versioned, key: feature, id: 19 });
    expect(await hub.replayLog()).toBe(8);
    expect(await next(8)).toEqual(events);
  });

  test('timeseries have a topic of their own, and a reindex restates the rest', async () => {
    const { hub, next } = await follow({ layout: 'A' });
    await hub.upsert(orders, 'operation', operation(1));
    expect((await next(4)).filter(({ topic }) => topic === hub.topics.timeseries)).toMatchObject([
      { id: 3, row: ['UPSERT', 'operation', operation(1), null, undefined] },
    ]);

    await hub.restoreIndices();
    const restated = {
      changeType: 'RESTATE',
      previousAspectValue: null,
      systemMetadata: { properties: { forceIndexing: 'true' } },
    };
    for (const message of await next(3)) expect(message).toMatchObject({ id: 2, event: restated });
  });

  test('an upgrade changes the layout but not the schema id', async () => {
    const { hub, next } = await follow({ layout: 'C' });
    await hub.upsert('urn:li:tag:a', 'tagKey', { name: 'a' });
    const [before] = await next(1);
    hub.setLayout('D');
    await hub.upsert('urn:li:tag:b', 'tagKey', { name: 'b' });
    const [after] = await next(1);

    expect([before?.id, after?.id]).toEqual([19, 19]);
    expect([before?.event.systemMetadata.schemaVersion, after?.event.systemMetadata.schemaVersion]).toEqual([
      undefined,
      1,
    ]);
  });
});
