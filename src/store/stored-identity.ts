import { digestOf } from '../core/support/digest.ts';
import { SetupError } from '../core/support/errors.ts';
import { type CatalogIdentity, compareCatalogs, describeMismatch, mergeIdentities } from '../datahub/gms/identity.ts';
import type { State } from './state.ts';

/** Undefined for a new state, and for one from a release that did not note its DataHub. */
export async function readIdentity(state: State): Promise<CatalogIdentity | undefined> {
  const { catalog } = await state.fields('meta', ['catalog']);
  return catalog === undefined ? undefined : (JSON.parse(catalog) as CatalogIdentity);
}

/**
 * Staging and production may share a prefix, and an Alertmanager or MLflow, where they must not undo each other's work.
 * It outlasts a wipe, and a new address too where the other signs tell a DataHub from its copy.
 */
export async function installationOf(state: State): Promise<string> {
  const { addresses = [], serverId, log } = (await readIdentity(state)) ?? {};
  return `${state.name}-${digestOf([serverId && log ? '' : addresses.at(-1), serverId, log]).slice(0, 6)}`;
}

/** Gives a state that has no DataHub this one, and returns the one that it has. */
export async function initIdentity(state: State, identity: CatalogIdentity): Promise<CatalogIdentity> {
  const [, stored] = await state.run<[number, string]>([
    ['HSETNX', state.key('meta'), 'catalog', JSON.stringify(identity)],
    ['HGET', state.key('meta'), 'catalog'],
  ]);
  return JSON.parse(stored) as CatalogIdentity;
}

interface BindOptions {
  /** Only a consumer sees the change log, without which a copy of the database passes for the original. */
  isConsumer: boolean;
  /** The code from an earlier refusal, by which the operator says that it is the same DataHub. */
  sameCatalog?: string;
}

/** Rejects unless the state is of this DataHub, so that no waiver, baseline or history is applied to another. */
export async function bindToCatalog(
  state: State,
  seen: CatalogIdentity,
  { isConsumer, sameCatalog }: BindOptions,
): Promise<void> {
  const known = await initIdentity(state, seen);
  const store = (identity: CatalogIdentity): Promise<unknown> =>
    state.run([['HSET', state.key('meta'), 'catalog', JSON.stringify(identity)]]);
  if (compareCatalogs(known, seen) === 'same') {
    if (isConsumer) await store(mergeIdentities(known, seen));
    return;
  }
  // It stands for this one move, so a code that is left in a deployment lets no later one through.
  const code = digestOf([known, seen.addresses]).slice(0, 8);
  if (sameCatalog !== code) {
    throw new SetupError(
      `The state in Redis is of ${describeMismatch(known, seen)}. For another DataHub, start with an empty state: set another REDIS_URL or REGATE_STATE_DIR. ` +
        `If it is the same DataHub, start the watcher once with --same-catalog ${code}, or with REGATE_SAME_CATALOG=${code}.`,
    );
  }
  await store(mergeIdentities({ addresses: known.addresses }, seen));
}

/** Remembers digests of the addresses that have worked with this state. */
export async function noteVerified(state: State, digests: readonly string[]): Promise<void> {
  await state.run([['SADD', state.key('verified'), ...digests]]);
}

export async function isVerified(state: State, digest: string): Promise<boolean> {
  const [isKnown] = await state.run([['SISMEMBER', state.key('verified'), digest]]);
  return isKnown === 1;
}
