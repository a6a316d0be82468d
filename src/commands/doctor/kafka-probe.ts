import kafkajs, { type Cluster, type Kafka } from 'kafkajs';

const LARGEST_FETCH_BYTES = 6 * 2 ** 20;

interface FetchReply {
  responses: { partitions: { messages: { offset: string; value: Buffer | null; isControlRecord?: boolean }[] }[] }[];
}

/** Reads and asks without a consumer group, which kafkajs offers only inside. Its version is pinned. */
export class KafkaProbe {
  readonly #cluster: Cluster;

  constructor(client: Kafka) {
    const symbol = Object.getOwnPropertySymbols(client).find(({ description }) =>
      description?.endsWith('createCluster'),
    );
    const create = Reflect.get(client, symbol ?? '') as (options: object) => Cluster;
    this.#cluster = create({ allowAutoTopicCreation: false });
  }

  /** The values from each offset on, and the codecs that they came in. */
  async read(
    topic: string,
    starts: readonly { partition: number; offset: bigint }[],
  ): Promise<{ values: (Buffer | null)[]; codecs: string[] }> {
    await this.#cluster.connect();
    await this.#cluster.addTargetTopic(topic);
    await this.#cluster.refreshMetadata();
    const values: (Buffer | null)[] = [];
    const codecs = await codecsUsedBy(async () => {
      for (const { partition, offset } of starts) {
        const [nodeId = ''] = Object.keys(this.#cluster.findLeaderForPartitions(topic, [partition]));
        const leader = await this.#cluster.findBroker({ nodeId });
        const partitions = [{ partition, fetchOffset: `${offset}`, maxBytes: LARGEST_FETCH_BYTES }];
        const reply = (await leader.fetch({ maxWaitTime: 0, topics: [{ topic, partitions }] })) as FetchReply;
        for (const message of reply.responses[0]?.partitions[0]?.messages ?? [])
          if (BigInt(message.offset) >= offset && !message.isControlRecord) values.push(message.value);
      }
    });
    return { values, codecs };
  }

  /** A heartbeat needs the same permission as joining. That of a stranger is turned down, and changes nothing. */
  async mayJoin(groupId: string): Promise<void> {
    await this.#cluster.connect();
    await this.#cluster.refreshMetadata();
    const coordinator = await this.#cluster.findGroupCoordinator({ groupId });
    const { heartbeat } = coordinator as unknown as { heartbeat: (request: object) => Promise<unknown> };
    await heartbeat
      .call(coordinator, { groupId, groupGenerationId: -1, memberId: 'regate-doctor' })
      .catch((error: { type?: string }) => {
        // Each of these is said only to a client that has the permission.
        if (!/UNKNOWN_MEMBER_ID|LOAD_IN_PROGRESS|NOT_COORDINATOR/.test(error.type ?? '')) throw error;
      });
  }

  close(): Promise<void> {
    return this.#cluster.disconnect();
  }
}

/** A record no longer shows how its batch was compressed, so the decompressors are watched. */
async function codecsUsedBy(read: () => Promise<void>): Promise<string[]> {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  const registered = { ...codecs };
  const used = new Set<string>();
  const names = [
    [types.GZIP, 'gzip'],
    [types.Snappy, 'snappy'],
    [types.LZ4, 'lz4'],
    [types.ZSTD, 'zstd'],
  ] as const;
  for (const [type, name] of names) {
    codecs[type] = (): unknown => {
      used.add(name);
      return registered[type]();
    };
  }
  await read().finally(() => Object.assign(codecs, registered));
  return [...used].sort();
}
