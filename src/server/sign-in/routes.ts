import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { z } from 'zod';
import type { OidcSettings } from '../../config/access-settings.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { listSome, parseJson } from '../../core/support/text.ts';
import { endSession, openSession } from '../../store/sessions.ts';
import type { FailureLog } from '../../util/loop.ts';
import { type Access, type AccessOptions, roleOf } from '../api/access.ts';
import { HttpError } from '../api/http-error.ts';
import { Provider, attempt } from './provider.ts';

const ATTEMPT_LASTS_SECONDS = 600;
/** A cookie holds about 4,000 bytes, and escaping swells a query. */
const MAX_QUERY = 1500;

const storedAttempt = attempt.extend({ query: z.string() });

/** Why a sign-in did not work, as the page is told in `signIn`. */
export type SignInFailure = 'failed' | 'no-role';

/** The way to the provider and back, and the way out. */
export function signInRoutes(
  oidc: OidcSettings,
  access: Access,
  { cookie, state }: AccessOptions,
  failures: FailureLog,
): Hono<{ Bindings: HttpBindings }> {
  const provider = new Provider(oidc);
  const page = new URL(`${oidc.pageUrl}/`);
  // Not Strict, since people come by a link in Slack, and back from the provider.
  const scope = { path: page.pathname, httpOnly: true, secure: page.protocol === 'https:', sameSite: 'Lax' } as const;
  // Only a query is taken from the request, so nobody can be sent on to another site.
  const onPage = (query: string, failure?: SignInFailure): string => {
    const url = Object.assign(new URL(page), { search: query });
    if (failure) url.searchParams.set('signIn', failure);
    return url.href;
  };
  const report = (error: unknown): undefined => {
    const said = (error as { error?: unknown }).error;
    failures.report(
      'Cannot sign someone in',
      new SetupError(reasonOf(error) + (typeof said === 'string' ? ` (${said.slice(0, 100)})` : '')),
    );
    return undefined;
  };

  return new Hono<{ Bindings: HttpBindings }>()
    .get('/sign-in', async (exchange) => {
      const { to = '' } = exchange.req.query();
      const query = to.length > MAX_QUERY ? '' : to;
      const begun = await provider.begin().catch(report);
      if (!begun) return exchange.redirect(onPage(query, 'failed'));
      // One for each attempt, since several links may be opened at once.
      setCookie(exchange, `${cookie}-${begun.attempt.state}`, JSON.stringify({ ...begun.attempt, query }), {
        ...scope,
        path: `${scope.path}auth/callback`,
        maxAge: ATTEMPT_LASTS_SECONDS,
      });
      return exchange.redirect(begun.url);
    })
    .get('/callback', async (exchange) => {
      const name = `${cookie}-${/^[\w-]+$/.exec(exchange.req.query('state') ?? '')?.[0]}`;
      const { data: begun } = storedAttempt.safeParse(parseJson(getCookie(exchange, name) ?? ''));
      if (!begun) return exchange.redirect(onPage('', 'failed'));
      deleteCookie(exchange, name, { ...scope, path: `${scope.path}auth/callback` });
      const person = await provider.finish(new URL(exchange.req.url).search, begun).catch(report);
      if (!person) return exchange.redirect(onPage(begun.query, 'failed'));
      if (!roleOf(person, oidc)) {
        const groups =
          person.groups.length > 0
            ? listSome(
                person.groups.map((group) => JSON.stringify(group)),
                20,
              )
            : 'nothing';
        report(
          `${person.identity.name} is in no group of server.oidc.roles; the claim ${oidc.groupsClaim} lists ${groups}.`,
        );
        return exchange.redirect(onPage(begun.query, 'no-role'));
      }
      setCookie(exchange, cookie, await openSession(state(), person, oidc.sessionLasts), scope);
      return exchange.redirect(onPage(begun.query));
    })
    .post('/sign-out', async (exchange) => {
      const header = (name: string): string | undefined => exchange.req.header(name);
      if (!access.isFromPage(header)) throw new HttpError(403, "Signing out must come from regate's own page.");
      const secret = access.sessionIn(header);
      if (secret) await endSession(state(), secret);
      deleteCookie(exchange, cookie, scope);
      return exchange.json({});
    });
}
