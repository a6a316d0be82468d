import { serve } from '../services/http-server.ts';
import { encodeChangeLog } from './changelog/encode.ts';
import { EventLog } from './changelog/event-log.ts';
import type { Layout } from './changelog/layouts.ts';
import { type Message, type Topics, startProducer } from './changelog/producer.ts';
import { type AfterHandling, FrontDoor, type Interceptor, type LoggedRequest } from './front-door.ts';
import { Gms, type Publish } from './gms.ts';
import { isTimeseries } from './model/aspects.ts';
import type { ChangeLog } from './model/records.ts';
import { typeNameIn } from './model/urn.ts';
import type { Denials } from './privileges.ts';
import type { Quirks } from './quirks.ts';
import { type Release, checkAgainstRelease, layoutOf } from './releases.ts';
import { eventFeedRoute } from './routes/event-feed.ts';
import { openApiReadRoutes } from './routes/openapi-reads.ts';
import { openApiWriteRoutes } from './routes/openapi-writes.ts';
import { restliReadRoutes } from './routes/restli-reads.ts';
import { timeseriesRoute } from './routes/restli-timeseries.ts';
import { restliWriteRoutes } from './routes/restli-writes.ts';
import { registryPath, registryRoutes } from './routes/schema-registry.ts';
import { statusRoutes } from './routes/server-status.ts';
import { deleteAspect, deleteEntity, restateEverything, rollBack } from './storage/maintenance.ts';
import { type Admitted, admit, commit } from './storage/writes.ts';

export type { Layout, Quirks, Release };

export interface DataHubOptions {
  /** Without brokers, events are served only by the HTTP feed. */
  brokers?: string[];
  /** Appended to both default topic names, so that several stand-ins can share a broker. */
  topicSuffix?: string;
  partitions?: number;
  /** Turns authentication on. */
  token?: string;
  indexLagMs?: number;
  layout?: Layout;
  release?: Release;
  /** Everything is served under this path, such as `/api/gms`. */
  basePath?: string;
  /** GMS's `siblings.enabled`: pairs each dbt node with its table. It is on by default, as in DataHub. */
  siblingHook?: boolean;
  quirks?: Quirks;
  /** That of an earlier stand-in, to be the same DataHub. */
  clientId?: string;
  /** As behind the UI's proxy: with a `token`, no route is served without it, not even the schema registry's. */
  behindUi?: boolean;
  /** As in quickstarts up to v1.1.0: GMS has no schema registry, and `registryUrl` is another server. */
  separateRegistry?: boolean;
}

export interface AspectRecord {
  urn: string;
  aspect: string;
  value: object;
}

/** The methods that write are validated like HTTP writes, and resolve once Kafka has acknowledged their events. */
export interface StandInDataHub {
  url: string;
  registryUrl: string;
  topics: Topics;
  upsert(urn: string, aspectName: string, value: object, options?: { actor?: string }): Promise<void>;
  /** Commits record by record, as an ingestion run does, and stops at the first one refused. `at` backdates the run. */
  upsertAll(records: AspectRecord[], options?: { at?: number }): Promise<void>;
  hardDelete(urn: string): Promise<void>;
  deleteAspect(urn: string, aspectName: string): Promise<void>;
  rollback(urn: string, aspectName: string): Promise<void>;
  restoreIndices(): Promise<void>;
  /** The current value, or for a timeseries aspect the newest point indexed so far. */
  aspect(urn: string, aspectName: string): unknown;
  /** Resolves once asynchronous writes, indexes and hooks have caught up with what was written before the call. */
  indexed(): Promise<void>;
  /** Publishes every message so far again, in order and byte for byte, and returns how many. */
  replayLog(): Promise<number>;
  /** Writes made meanwhile commit and are indexed, but their events never reach Kafka. */
  withoutEvents(writes: () => Promise<void>): Promise<void>;
  /** The same, and gives the messages that were held back, for the caller to send when it likes. */
  holdingEvents(writes: () => Promise<void>): Promise<Message[]>;
  /** An upgrade: new messages take this layout, and the registry serves it under the reused id. */
  setLayout(layout: Layout): void;
  /** An upgrade of the whole server, with the layout of that release. */
  setRelease(release: Release): void;
  /** Takes these from every caller, and gives back what was taken before. */
  deny(denials: Denials): void;
  /** Switches these on or off, and leaves the others as they are. */
  setQuirks(quirks: Quirks): void;
  /** What the HTTP feed serves from. */
  eventLog: EventLog;
  requests: LoggedRequest[];
  /** Runs before each request is handled. It may wait, or return an HTTP status or a reply to fail with. */
  intercept(hook: Interceptor | undefined): void;
  /** Runs between computing an answer and sending it, so that the answer can go stale. */
  afterHandling(hook: AfterHandling | undefined): void;
  stop(): Promise<void>;
}

const admin = 'urn:li:corpuser:datahub';

/** Starts an empty, in-memory stand-in for DataHub's GMS v1.6 and its internal schema registry. */
export async function startDataHub(options: DataHubOptions = {}): Promise<StandInDataHub> {
  const { brokers, topicSuffix = '', partitions = 3, token, indexLagMs = 300 } = options;
  const { release = 'v1.6.0', basePath = '' } = options;
  let { layout = layoutOf(release) } = options;
  const topics = {
    versioned: `MetadataChangeLog_Versioned_v1${topicSuffix}`,
    timeseries: `MetadataChangeLog_Timeseries_v1${topicSuffix}`,
  };

  const producer = brokers && (await startProducer(brokers, topics, partitions));
  const published: Message[][] = [];
  const eventLog = new EventLog(topics, partitions);
  const messageOf = (event: ChangeLog): Message => ({
    topic: isTimeseries(event.aspectName) ? topics.timeseries : topics.versioned,
    key: event.entityUrn,
    value: encodeChangeLog(event, layout),
  });
  const publish: Publish = async (events) => {
    for (const event of events) eventLog.append(event);
    if (!producer) return;
    const messages = events.map(messageOf);
    published.push(messages);
    await producer.send(messages);
  };

  const gms = new Gms(publish, indexLagMs, release);
  gms.pairsSiblings = options.siblingHook ?? true;
  gms.clientId = options.clientId ?? gms.clientId;
  gms.quirks = { ...options.quirks };
  const registry = registryRoutes(topics, () => layout);
  const registryDoor = new FrontDoor(registry, undefined, '');
  const registryServer = options.separateRegistry
    ? await serve((request) => registryDoor.handle({ ...request, path: registryPath + request.path }))
    : undefined;
  const routes = [
    ...statusRoutes(gms),
    eventFeedRoute(gms, eventLog, () => layout),
    ...(registryServer ? [] : registry),
    ...openApiReadRoutes(gms),
    ...openApiWriteRoutes(gms),
    ...restliReadRoutes(gms),
    ...restliWriteRoutes(gms),
    timeseriesRoute(gms),
  ];
  const door = new FrontDoor(
    options.behindUi ? routes.map((route) => ({ ...route, open: undefined })) : routes,
    token,
    basePath,
  );
  const server = await serve((request) => door.handle(request));
  let diversions = 0;
  const divert = async (writes: () => Promise<void>, elsewhere: Publish): Promise<void> => {
    diversions++;
    gms.publish = elsewhere;
    try {
      await writes();
    } finally {
      if (--diversions === 0) gms.publish = publish;
    }
  };

  return {
    url: server.url + basePath,
    registryUrl: registryServer?.url ?? `${server.url}${basePath}${registryPath}/`,
    topics,
    eventLog,
    requests: door.requests,
    upsert: async (urn, aspect, value, { actor = admin } = {}) =>
      gms.write([upsertOf({ urn, aspect, value }, gms.release)], actor),
    async upsertAll(records, { at } = {}) {
      const events: ChangeLog[] = [];
      try {
        for (const record of records)
          events.push(
            ...commit(
              gms.table,
              [upsertOf(record, gms.release)],
              { time: at ?? Date.now(), actor: admin },
              gms.release,
            ),
          );
      } finally {
        await gms.announce(events);
      }
    },
    hardDelete: async (urn) => gms.announce(deleteEntity(gms.table, urn, admin)),
    deleteAspect: async (urn, aspect) => gms.announce(deleteAspect(gms.table, urn, aspect)),
    rollback: async (urn, aspect) => gms.announce(rollBack(gms.table, urn, aspect)),
    restoreIndices: () => gms.announce(restateEverything(gms.table)),
    aspect: (urn, aspect) => structuredClone(gms.read(urn, aspect)?.value),
    indexed: () => gms.caughtUp(),
    async replayLog() {
      const count = eventLog.replay();
      await producer?.send(published.flat());
      return count;
    },
    withoutEvents: (writes) => divert(writes, async () => {}),
    async holdingEvents(writes) {
      const held: Message[] = [];
      await divert(writes, async (events) => {
        for (const event of events) held.push(messageOf(event));
      });
      return held;
    },
    setLayout(next) {
      layout = next;
    },
    setRelease(next) {
      gms.release = next;
      layout = layoutOf(next);
    },
    deny(denials) {
      gms.privileges.denied = denials;
    },
    setQuirks(quirks) {
      Object.assign(gms.quirks, quirks);
    },
    intercept(hook) {
      door.interceptor = hook;
    },
    afterHandling(hook) {
      door.afterHandling = hook;
    },
    async stop() {
      await Promise.all([server.stop(), registryServer?.stop()]);
      eventLog.close();
      gms.stop();
      await producer?.stop();
    },
  };
}

function upsertOf({ urn, aspect, value }: AspectRecord, release: Release): Admitted {
  // Through JSON, as over HTTP: undefined fields vanish, and the caller keeps no hold on what is stored.
  const sent: unknown = JSON.parse(JSON.stringify(value));
  checkAgainstRelease(release, urn, aspect, sent);
  return admit({ entityType: typeNameIn(urn) ?? '', urn, aspect, changeType: 'UPSERT', value: sent });
}
