import { z } from 'zod';
import { sortedUnique } from '../../core/support/collections.ts';
import { encodeUrn } from '../../core/urn/urn.ts';
import { GmsError, GmsHttp, type GmsSettings, addressOf } from './http.ts';

/** What tells one DataHub from another. No one sign is enough, since addresses change and databases are copied. */
export const catalogIdentity = z.object({
  /** Those at which it has answered, the latest last. */
  addresses: z.array(z.string()).min(1),
  /** The random id that GMS stores for its telemetry. It has none where telemetry has always been off. */
  serverId: z.string().optional(),
  /** Its Kafka cluster and topics. */
  log: z.string().optional(),
});
export type CatalogIdentity = z.output<typeof catalogIdentity>;

const SERVER_ID_PATH = `/aspects/${encodeUrn('urn:li:telemetry:clientId')}?aspect=telemetryClientId&version=0`;
const serverIdAnswer = z.object({ aspect: z.record(z.string(), z.object({ clientId: z.string() })) });

/** Without an id if GMS has none, which some releases answer with a 500, or will not show it. Rejects if GMS is down. */
export async function identify(settings: GmsSettings, signal?: AbortSignal): Promise<CatalogIdentity> {
  const answer = await new GmsHttp(settings, signal)
    .read(SERVER_ID_PATH, undefined, ({ status }) => status !== 500)
    .catch((error: unknown) => {
      if (!(error instanceof GmsError) || (error.isTransient && error.status !== 500)) throw error;
    });
  const [stored] = Object.values(serverIdAnswer.safeParse(answer).data?.aspect ?? {});
  return { addresses: [addressOf(settings)], serverId: stored?.clientId };
}

/** `unsure` where a DataHub that has moved looks just like another one. */
export function compareCatalogs(a: CatalogIdentity, b: CatalogIdentity): 'same' | 'other' | 'unsure' {
  if (a.serverId && b.serverId && a.serverId !== b.serverId) return 'other';
  const hasSameId = Boolean(a.serverId && b.serverId);
  const hasSameAddress = a.addresses.some((address) => b.addresses.includes(address));
  const hasOtherLog = Boolean(a.log && b.log && a.log !== b.log);
  return (hasOtherLog ? hasSameId && hasSameAddress : hasSameId || hasSameAddress) ? 'same' : 'unsure';
}

/** One DataHub, as it was known and has been seen since. */
export function mergeIdentities(known: CatalogIdentity, seen: CatalogIdentity): CatalogIdentity {
  const earlier = sortedUnique(known.addresses).filter((address) => !seen.addresses.includes(address));
  return {
    addresses: [...earlier, ...seen.addresses],
    serverId: seen.serverId ?? known.serverId,
    log: seen.log ?? known.log,
  };
}

/** Completes "X is of ..." for two that are not known to be the same. */
export function describeMismatch(known: CatalogIdentity, seen: CatalogIdentity): string {
  const [before, now] = [known.addresses.at(-1), seen.addresses.at(-1)];
  const other = before === now ? 'the one that answers there now' : `the one at ${now}`;
  const difference =
    compareCatalogs(known, seen) === 'other'
      ? `${other} has another server id`
      : known.log && seen.log && known.log !== seen.log
        ? `${other} has another Kafka cluster or other topics`
        : `nothing shows that ${other} is the same`;
  return `the DataHub at ${before}, and ${difference}`;
}
