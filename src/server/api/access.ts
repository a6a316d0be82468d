import { createHash, timingSafeEqual } from 'node:crypto';
import { parse } from 'hono/utils/cookie';
import type { AccessRole, AccessSettings, OidcSettings } from '../../config/access-settings.ts';
import type { Identity } from '../../core/policy/approvals.ts';
import { type SignedIn, readSession } from '../../store/sessions.ts';
import type { State } from '../../store/state.ts';
import { isLoopback } from '../../util/loopback.ts';
import { HttpError } from './http-error.ts';

const SET_A_TOKEN = 'set REGATE_API_TOKEN on the watcher';

/** `none` is for what says nothing of the catalog. To `approve` is to change, under a name that was checked. */
export type Need = 'none' | 'read' | 'change' | 'approve';

export type HeaderOf = (name: string) => string | undefined;

export interface Caller {
  role: AccessRole;
  /** Absent for the holder of the shared token, and on a watcher that is open to its own machine. */
  identity?: Identity;
  /** A browser sends the cookie by itself, whichever site has it make the request. */
  hasCookie?: true;
}

export interface AccessOptions {
  settings: AccessSettings;
  /** That the server is bound to. */
  address: string;
  /** Named for the installation, since a host's cookies go to all its ports. */
  cookie: string;
  /** Throws while Redis cannot be asked. */
  state: () => State;
}

/** Says who a request is from, and whether they may make it. */
export class Access {
  readonly #options: AccessOptions;

  constructor(options: AccessOptions) {
    this.#options = options;
  }

  /** Gives the refusal in place of throwing it, so that the request can first be counted. */
  async admit(need: Need, header: HeaderOf): Promise<Caller | HttpError | undefined> {
    if (this.#isOpen) return this.#admitLocally(need, header);
    if (need === 'none') return undefined;
    const authorization = header('authorization');
    const caller = authorization === undefined ? await this.#byCookie(header) : this.#byToken(authorization);
    if (caller instanceof HttpError || need === 'read') return caller;
    if (caller.hasCookie && !this.isFromPage(header))
      return new HttpError(403, "A change with a sign-in must come from regate's own page.");
    if (caller.role === 'viewer')
      return new HttpError(403, `${caller.identity?.name} is a viewer, and only an approver may change anything.`);
    if (need === 'approve' && !caller.identity)
      return new HttpError(
        403,
        'REGATE_API_TOKEN does not show who holds it; approve with a sign-in or a named token.',
      );
    return caller;
  }

  /** A browser names the origin of every POST, and no page can forge it. A sibling domain gets past SameSite, but not this. */
  isFromPage(header: HeaderOf): boolean {
    const { oidc } = this.#options.settings;
    return oidc !== undefined && header('origin') === new URL(oidc.pageUrl).origin;
  }

  sessionIn(header: HeaderOf): string | undefined {
    const { cookie } = this.#options;
    return parse(header('cookie') ?? '', cookie)[cookie];
  }

  get #isOpen(): boolean {
    const { token, tokens, oidc } = this.#options.settings;
    return token === undefined && tokens.length === 0 && !oidc;
  }

  #admitLocally(need: Need, header: HeaderOf): Caller | HttpError {
    // A container binds to every address for the sake of its probes, and that must not publish the catalog.
    if (!isLoopback(this.#options.address))
      return new HttpError(403, `The API is off, since it would be open to the network; ${SET_A_TOKEN}.`);
    if (!isFromThisMachine(header))
      return new HttpError(
        403,
        `Without a token the API answers only at localhost, and to no proxy or other site; ${SET_A_TOKEN}.`,
      );
    return need === 'none' || need === 'read'
      ? { role: 'viewer' }
      : new HttpError(403, `Every change needs a token; ${SET_A_TOKEN}.`);
  }

  #byToken(authorization: string): Caller | HttpError {
    const { token: shared, tokens } = this.#options.settings;
    const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (given === undefined) return unauthorised('The API needs a token');
    // Digests are of equal length, so not even a token's length shows in the time taken.
    const isGiven = (token: string): boolean => timingSafeEqual(digestOf(given), digestOf(token));
    if (shared !== undefined && isGiven(shared)) return { role: 'approver' };
    const named = tokens.find(({ token }) => isGiven(token));
    return named ? { role: named.role, identity: { name: named.name, aliases: [] } } : unauthorised('Wrong token');
  }

  async #byCookie(header: HeaderOf): Promise<Caller | HttpError> {
    const { settings, state } = this.#options;
    const secret = this.sessionIn(header);
    if (!settings.oidc) return unauthorised('The API needs a token');
    if (!secret) return unauthorised('The API needs a sign-in or a token');
    const person = await readSession(state(), secret);
    const role = person && roleOf(person, settings.oidc);
    return role
      ? { role, identity: person.identity, hasCookie: true }
      : new HttpError(401, 'The sign-in has ended; sign in again.', { 'WWW-Authenticate': 'Bearer' });
  }
}

/** Groups are compared exactly, since at some providers anyone may make one. `*` is everyone whom the provider lets in. */
export function roleOf({ groups }: SignedIn, { roles }: OidcSettings): AccessRole | undefined {
  return (['approver', 'viewer'] as const).find((role) =>
    roles[role].some((group) => group === '*' || groups.includes(group)),
  );
}

function unauthorised(problem: string): HttpError {
  const message = `${problem}; send the watcher's REGATE_API_TOKEN, or one of its server.tokens, as "Authorization: Bearer ...".`;
  return new HttpError(401, message, { 'WWW-Authenticate': 'Bearer' });
}

function digestOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** A page can point its own name at 127.0.0.1, but the browser still sends that name, and says which site is asking. */
function isFromThisMachine(header: HeaderOf): boolean {
  const [host = '', origin, site = 'none'] = ['host', 'origin', 'sec-fetch-site'].map(header);
  return (
    isLoopback(host.replace(/:\d+$/, '')) &&
    (origin === undefined || origin === `http://${host}`) &&
    (site === 'none' || site === 'same-origin') &&
    // A proxy on this machine would otherwise publish the API unawares.
    (header('forwarded') ?? header('x-forwarded-for')) === undefined
  );
}
