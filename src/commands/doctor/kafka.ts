import kafkajs, { type Admin } from 'kafkajs';
import { decode, peek } from '../../changelog/decode.ts';
import { type KafkaSettings, kafkaClient } from '../../changelog/kafka/client.ts';
import { kafkaFailure } from '../../changelog/kafka/failure.ts';
import { WriterSchemas } from '../../changelog/registry.ts';
import { DAY, formatDuration } from '../../core/support/duration.ts';
import { withoutCredentials } from '../../core/support/errors.ts';
import { didYouMean, listSome, plural } from '../../core/support/text.ts';
import { type Check, type Checklist, type Outcome, failure, warning } from './checklist.ts';
import { KafkaProbe } from './kafka-probe.ts';
import { SAMPLE, describeEvents } from './recent-events.ts';

const KINDS = ['versioned', 'timeseries'] as const;

export async function checkKafka(list: Checklist, settings: KafkaSettings, prefix: string): Promise<void> {
  const { registry, topics } = settings;
  const client = (await list.settle(() => kafkaClient(settings, { debug: () => {} })))?.settings;
  if (!client) return;
  const [admin, probe, schemas] = [client.admin(), new KafkaProbe(client), new WriterSchemas(registry)];
  const run = (name: string, check: Check): Promise<boolean> =>
    list.run(name, () =>
      Promise.resolve()
        .then(check)
        .catch((error: unknown) => Promise.reject(kafkaFailure(settings, error))),
    );

  try {
    const hasRegistry = await list.run('registry', async () => {
      if (await schemas.verify(topics.versioned))
        return `The schema registry answers at ${withoutCredentials(registry.url)}.`;
      return registry.isGlue
        ? 'AWS Glue is not asked; its records are read by the known layouts.'
        : 'GMS has no schema registry and none is named, so records are read by the known layouts.';
    });
    const isUp = await run('brokers', async () => {
      await admin.connect();
      const addresses = (await admin.describeCluster()).brokers.map(({ host, port }) => `${host}:${port}`);
      return `Kafka answers, and names ${plural(addresses.length, 'broker')}: ${listSome(addresses)}.`;
    });
    if (!isUp) return list.skip([...KINDS.flatMap((kind) => [kind, `${kind}-events`]), 'group'], 'source.brokers');

    for (const kind of KINDS) {
      const isThere = await run(kind, () => describeTopic(admin, topics[kind], kind));
      if (isThere && hasRegistry) await run(`${kind}-events`, () => decodeRecent(admin, probe, schemas, topics[kind]));
      else list.skip([`${kind}-events`], isThere ? 'source.registry' : `source.${kind}`);
    }
    await run('group', () => checkGroup(admin, probe, settings.groupId, prefix));
  } finally {
    // Not waited for, since it waits for requests that may never be answered.
    void Promise.allSettled([admin.disconnect(), probe.close()]);
  }
}

async function describeTopic(admin: Admin, topic: string, kind: string): Promise<string | Outcome> {
  const existing = await admin.listTopics();
  if (!existing.includes(topic)) {
    return failure(
      `Kafka shows no topic ${topic}${didYouMean(topic, existing)}; check METADATA_CHANGE_LOG_${kind.toUpperCase()}_TOPIC_NAME, and that this client has Describe and Read on it.`,
    );
  }
  // Reaches each partition's leader, under the address that it advertises.
  const has = `${topic} has ${plural((await admin.fetchTopicOffsets(topic)).length, 'partition')}`;
  const configNames = ['retention.ms', 'cleanup.policy'];
  const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configNames }];
  const described = await admin.describeConfigs({ resources, includeSynonyms: false }).catch(() => undefined);
  const [retention, cleanup] = configNames.map(
    (name) => described?.resources[0]?.configEntries.find(({ configName }) => configName === name)?.configValue,
  );
  if (retention === undefined) return `${has}. Its retention is hidden from a client without DescribeConfigs.`;
  if (cleanup?.includes('compact'))
    return warning(
      `${has} and is compacted, which drops changes that a watcher has yet to read; set cleanup.policy to delete.`,
    );
  const ms = Number(retention);
  const keeps = `${has} and keeps events for ${ms < 0 ? 'ever' : formatDuration(ms)}`;
  return ms >= 0 && ms < DAY
    ? warning(`${keeps}, so a watcher that is away for longer has to rebuild; raise retention.ms to a day or more.`)
    : `${keeps}.`;
}

async function decodeRecent(
  admin: Admin,
  probe: KafkaProbe,
  schemas: WriterSchemas,
  topic: string,
): Promise<string | Outcome> {
  const all = await admin.fetchTopicOffsets(topic);
  const filled = all.filter(({ low, high }) => low !== high);
  // Even an empty topic is read, which tries the permission.
  const starts = (filled.length > 0 ? filled : all).slice(0, SAMPLE.partitions).map(({ partition, low, high }) => {
    const recent = BigInt(high) - BigInt(SAMPLE.events);
    return { partition, offset: recent > BigInt(low) ? recent : BigInt(low) };
  });
  const { values, codecs } = await probe.read(topic, starts);
  return describeEvents(
    topic,
    values.map((value) => () => {
      peek(value);
      return decode(value as Buffer, schemas);
    }),
    codecs.length > 0 ? `, compressed with ${codecs.join(' and ')}` : ', not compressed',
  );
}

async function checkGroup(
  admin: Admin,
  probe: KafkaProbe,
  groupId: string | undefined,
  prefix: string,
): Promise<string | Outcome> {
  await probe.mayJoin(groupId ?? `${prefix}-doctor`);
  if (groupId === undefined) return `This client may use consumer groups whose names start with ${prefix}-.`;
  const { groups } = await admin.describeGroups([groupId]);
  const strangers = groups
    .flatMap(({ members }) => members.map(({ clientId }) => clientId))
    .filter((id) => id !== 'regate');
  return strangers.length > 0
    ? failure(
        `The group ${groupId} is also used by ${listSome(strangers)}; set kafka.groupId to one of the watcher's own.`,
      )
    : `This client may use the consumer group ${groupId}.`;
}
