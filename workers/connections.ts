import type { Logger } from 'pino';
import type { ChangeSource } from '../src/changelog/source.ts';
import type { WatchSettings } from '../src/config/config.ts';
import { digestOf } from '../src/core/support/digest.ts';
import { reasonOf } from '../src/core/support/errors.ts';
import { Gms } from '../src/datahub/gms/client.ts';
import { GmsError } from '../src/datahub/gms/http.ts';
import { type CatalogIdentity, identify } from '../src/datahub/gms/identity.ts';
import { connectRedis } from '../src/store/redis.ts';
import { State } from '../src/store/state.ts';
import { bindToCatalog, isVerified, noteVerified } from '../src/store/stored-identity.ts';
import { pause } from '../src/util/loop.ts';

const CHECK_CATALOG_EVERY_MS = 60_000;
const RETRY_AFTER_MS = 1000;

/**
 * A wrong address should stop the watcher at once. But one that has worked with this state before is an outage,
 * and a process that restarts during it must go on delivering and gating what it can. Returns what answered, if all did.
 */
export async function verifyConnections(
  settings: WatchSettings,
  source: ChangeSource | undefined,
  log: Logger,
): Promise<CatalogIdentity | undefined> {
  try {
    await new Gms(settings.gms).verify();
    const name = await source?.open();
    // The feed's name is only its address.
    return { ...(await identify(settings.gms)), log: settings.source === 'http' ? undefined : name };
  } catch (error) {
    // A broker that is down can look like one that wants another protocol, so only GMS's refusals are told apart.
    const isOutage = !(error instanceof GmsError) || error.isTransient;
    if (!isOutage || !(await haveWorked(settings, source !== undefined).catch(() => false))) throw error;
    log.error(`${reasonOf(error)} It has answered before, so the watcher starts and waits for it.`);
    return undefined;
  }
}

interface Binding {
  settings: WatchSettings;
  /** Absent if this process started during an outage. */
  identity?: CatalogIdentity;
  isConsumer: boolean;
  sameCatalog?: string;
}

/**
 * Rejects unless the state is of this DataHub. Where nothing could be seen but an address that was accepted with this
 * state before, that stands, and `keepToCatalog` looks again.
 */
export async function acceptCatalog(state: State, { settings, identity, ...options }: Binding): Promise<void> {
  if (
    !identity ||
    (!identity.serverId && !identity.log && (await isVerified(state, addressesOf(settings, options.isConsumer))))
  )
    return;
  await bindToCatalog(state, identity, options);
  const addresses = [addressesOf(settings, false), addressesOf(settings, options.isConsumer)];
  await noteVerified(state, addresses);
}

/** An address can come to lead to another DataHub while the watcher runs, as a forwarded port does. */
export async function keepToCatalog(state: State, { settings, identity }: Binding, signal: AbortSignal): Promise<void> {
  for (let hasAnswered = identity !== undefined; ;) {
    await pause(hasAnswered ? CHECK_CATALOG_EVERY_MS : RETRY_AFTER_MS, signal);
    const seen = await identify(settings.gms, signal).catch(() => undefined);
    if (signal.aborted) return;
    hasAnswered ||= seen !== undefined;
    if (seen?.serverId) await bindToCatalog(state, seen, { isConsumer: false });
  }
}

async function haveWorked(settings: WatchSettings, withSource: boolean): Promise<boolean> {
  if (!settings.redis.connection) return false;
  const redis = await connectRedis(settings.redis.connection, { warn: () => {}, error: () => {} });
  try {
    const state = await State.find(redis, settings.prefix);
    return state !== undefined && (await isVerified(state, addressesOf(settings, withSource)));
  } finally {
    redis.disconnect();
  }
}

function addressesOf({ gms, source, kafka }: WatchSettings, withSource: boolean): string {
  return digestOf([
    gms.url,
    withSource && [source, kafka.brokers, kafka.topics, Boolean(kafka.tls), kafka.sasl?.mechanism, kafka.registry?.url],
  ]).slice(0, 16);
}
