import { z } from 'zod';
import { namedAuditLogOf, readConfiguration } from '../../config/config.ts';
import type { Gating } from '../../core/gate/obstacles.ts';
import type { Attribution, Terms } from '../../core/policy/terms.ts';
import { SetupError } from '../../core/support/errors.ts';
import { auditTo } from '../../sinks/audit.ts';
import type { Family } from '../../store/grants.ts';
import type { State } from '../../store/state.ts';
import type { Reviews } from '../../watcher/grant-reviews.ts';
import type { Granting } from '../../watcher/grants.ts';
import { ask } from '../api/client.ts';
import { withState } from '../common/running-state.ts';

type Unsigned<T extends Attribution> = Omit<T, 'by'> & { by?: string };

/** Stored waivers or overrides, and the request that the command line makes for them. */
export interface StoredKind<Stored, Request> {
  family: Family;
  shape: z.ZodType<Stored>;
  request: Request;
  list(state: State): Promise<Stored[]>;
  grant(granting: Granting, request: Request & Terms, open: () => Promise<Gating>): Promise<Stored[]>;
  reviews: Reviews<Stored>;
}

/** The way to a watcher's waivers or overrides. Each method gives those that it concerns. */
export interface Keeper<Stored> {
  list(): Promise<Stored[]>;
  grant(terms: Unsigned<Terms>): Promise<Stored[]>;
  approve(id: string, reason?: string): Promise<Stored[]>;
  revoke(id: string, attribution: Unsigned<Attribution>): Promise<Stored[]>;
}

export function throughApi<Stored, Request>(
  { family, shape, request }: StoredKind<Stored, Request>,
  server: string,
): Keeper<Stored> {
  const send = (path: string, body?: object): Promise<Stored[]> =>
    ask(
      server,
      `/${family}${path}`,
      body,
      (answer) => z.object({ [family]: z.array(shape) }).safeParse(answer).data?.[family],
    );
  return {
    list: () => send(''),
    grant: (terms) => send('', { ...request, ...terms }),
    approve: (id, reason) => send(`/${encodeURIComponent(id)}/approve`, { reason }),
    revoke: (id, attribution) => send(`/${encodeURIComponent(id)}/revoke`, attribution),
  };
}

export function throughRedis<Stored, Request>(
  kind: StoredKind<Stored, Request>,
  config: string | undefined,
): Keeper<Stored> {
  const audited = async <T>(use: (granting: Granting) => Promise<T>): Promise<T> => {
    const file = namedAuditLogOf(await readConfiguration(config, process.env));
    return withState(config, (state) => use({ state, audit: auditTo({ state, file }, 'regate') }), 'stored');
  };
  return {
    list: () => withState(config, (state) => kind.list(state), 'stored'),
    async grant({ by = '', ...terms }) {
      // Loaded only now, so that `check` does not pay for the mirror.
      const { watcherGating } = await import('../common/watcher-gating.ts');
      return audited((granting) =>
        kind.grant(granting, { ...kind.request, ...terms, by }, () => watcherGating(granting.state, config)),
      );
    },
    approve: () =>
      Promise.reject(
        new SetupError('--approve needs --server and a named token, since only the watcher can check who you are.'),
      ),
    async revoke(id, { by = '', reason }) {
      const revoked = await audited((granting) => kind.reviews.revoke(granting, id, { by, reason }));
      if (revoked) return [revoked];
      throw new SetupError(
        `No stored ${kind.family.slice(0, -1)} has the id ${id}; see --list, or take it out of the policy if it is there.`,
      );
    },
  };
}
