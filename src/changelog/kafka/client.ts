import { createRequire } from 'node:module';
import { connect, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { type ISocketFactory, Kafka, type Mechanism, type SASLOptions, logLevel } from 'kafkajs';
import type { Logger } from 'pino';
import { type TlsSettings, secureContexts } from '../../util/tls.ts';
import type { RegistrySettings } from '../registry.ts';
import { registerCodecs } from './codecs.ts';
import { ANSWERS_IN_TLS } from './failure.ts';
import { mskIam } from './msk-iam.ts';

const KEEP_ALIVE_MS = 60_000;
/** How a TLS alert starts. Read as Kafka, it would announce an answer of 352 MB. */
const TLS_ALERT = Buffer.from([0x15, 0x03]);

export type SaslSettings =
  | { mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512'; username: string; password: string }
  | { mechanism: 'AWS_MSK_IAM'; region: string };

export interface KafkaSettings {
  brokers: string[];
  tls?: TlsSettings;
  sasl?: SaslSettings;
  groupId?: string;
  topics: { versioned: string; timeseries: string };
  registry: RegistrySettings;
}

/** Connects nothing yet. Throws if a TLS file cannot be used. */
export function kafkaClient(settings: KafkaSettings, log: Pick<Logger, 'debug'>): Kafka {
  registerCodecs();
  stopIdleTimers();
  return new Kafka({
    clientId: 'regate',
    brokers: settings.brokers,
    socketFactory: settings.tls ? tlsSockets(settings.tls) : plainSockets(),
    sasl: settings.sasl && saslOptions(settings.sasl),
    connectionTimeout: 5000,
    retry: { retries: 2, initialRetryTime: 200 },
    logLevel: logLevel.WARN,
    // What matters comes back as an error or a crash, and is worded there.
    logCreator: () => (entry) => log.debug({ kafkajs: entry.log }, entry.log.message),
  });
}

function plainSockets(): ISocketFactory {
  return ({ host, port, onConnect }) => {
    const socket = connect({ host, port }, onConnect).setKeepAlive(true, KEEP_ALIVE_MS);
    return socket.once('data', (first: Buffer) => {
      if (first.subarray(0, TLS_ALERT.length).equals(TLS_ALERT)) socket.destroy(new Error(ANSWERS_IN_TLS));
    });
  };
}

function tlsSockets(tls: TlsSettings): ISocketFactory {
  const secureContext = secureContexts(tls);
  return ({ host, port, onConnect }) => {
    const options = { host, port, servername: isIP(host) ? undefined : host, secureContext: secureContext() };
    return connectTls(options, onConnect).setKeepAlive(true, KEEP_ALIVE_MS);
  };
}

function saslOptions(sasl: SaslSettings): SASLOptions | Mechanism {
  if (sasl.mechanism === 'AWS_MSK_IAM') return mskIam(sasl.region);
  return { ...sasl, mechanism: sasl.mechanism.toLowerCase() } as SASLOptions;
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

let areIdleTimersStopped = false;

/** Each idle kafkajs 2.2.4 connection re-arms a timer with a negative delay for ever. Enqueueing arms it again. */
export function stopIdleTimers(): void {
  if (areIdleTimersStopped) return;
  areIdleTimersStopped = true;
  const { prototype } = createRequire(import.meta.url)('kafkajs/src/network/requestQueue') as {
    prototype: RequestQueue;
  };
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function scheduleUnlessIdle(): void {
    if (this.pending.length > 0) schedule.call(this);
  };
}
