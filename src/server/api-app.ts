import { setMaxListeners } from 'node:events';
import { type HttpBindings, getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import type { Logger } from 'pino';
import { z } from 'zod';
import { BASE_PATH, LIMITS } from '../commands/api/limits.ts';
import { diff } from '../commands/api/shapes.ts';
import type { WatchSettings } from '../config/config.ts';
import { mapping } from '../core/support/schemas.ts';
import type { State } from '../store/state.ts';
import { FailureLog } from '../util/loop.ts';
import { Access, type Caller, type HeaderOf, type Need } from './api/access.ts';
import { diffId, streamDiffs } from './api/diff-events.ts';
import { HttpError, WrongParameter, refusalOf } from './api/http-error.ts';
import { readJsonBody, validated } from './api/input.ts';
import { type Operation, openApiDocument } from './api/openapi.ts';
import { rateLimit } from './api/rate-limit.ts';
import type { Route } from './api/route.ts';
import { ROUTES } from './api/routes/index.ts';
import { WatcherView } from './api/watcher-view.ts';
import type { Handler } from './http.ts';
import { PAGE_FILES } from './page-files.ts';
import { signInRoutes } from './sign-in/routes.ts';

type Exchange = Context<{ Bindings: HttpBindings }>;

/** What the page needs to know before anyone is let in. */
export interface SignInMethods {
  signInUrl: string | null;
  takesTokens: boolean;
}

export interface ApiOptions {
  settings: WatchSettings;
  /** That the server is bound to. */
  address: string;
  /** Undefined while starting, and another one once Redis has lost the last. */
  currentState: () => State | undefined;
  log: Logger;
}

const HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' };
/** A stream outlasts the sign-in that opened it by no more than this. */
const SESSION_CHECK_MS = 2000;

const nothing = z.strictObject({}, 'there are no parameters here');
const diffsQuery = mapping({
  after: diffId.optional().describe("A diff's id, or 0 for all. The header Last-Event-ID wins. By default, from now."),
});

const DIFFS: Operation = {
  id: 'followDiffs',
  method: 'get',
  path: '/diffs',
  summary: 'Every change of verdict, as server-sent events',
  need: 'read',
  query: diffsQuery,
  answer: diff,
  events:
    'An event `ready` with the starting id, then a `diff` for each change, whose data is a Diff. `gap` says that some are lost.',
};

const DOCUMENT: Operation = {
  id: 'getOpenApi',
  method: 'get',
  path: '/openapi.json',
  summary: 'This document',
  need: 'none',
  answer: z.record(z.string(), z.unknown()),
};

export function apiHandler({ settings, address, currentState, log }: ApiOptions): Handler {
  const { requestsPerMinute, oidc } = settings.server;
  const takesTokens = settings.server.token !== undefined || settings.server.tokens.length > 0;
  const count = rateLimit(requestsPerMinute);
  const failures = new FailureLog(log);
  const app = new Hono<{ Bindings: HttpBindings }>();
  const operations = [...ROUTES, DIFFS, DOCUMENT];
  let view: WatcherView | undefined;
  let document: object | undefined;

  const accessOptions = {
    settings: settings.server,
    address,
    cookie: `${settings.prefix}-session`,
    state: () => watcher().state,
  };
  const access = new Access(accessOptions);

  const admit = async (exchange: Exchange, need: Need): Promise<Caller | undefined> => {
    const caller = await access.admit(need, headersOf(exchange));
    const { remoteAddress } = exchange.env.incoming.socket;
    const isStranger = caller instanceof HttpError || need === 'none';
    // Counted apart, so that nobody behind the same proxy can use up the share of another.
    await count(isStranger ? `${remoteAddress} stranger` : `${remoteAddress} known ${caller?.identity?.name}`);
    if (caller instanceof HttpError) throw caller;
    return caller;
  };
  const watcher = (): WatcherView => {
    const state = currentState();
    if (!state) throw new HttpError(503, 'The watcher is starting.');
    // A command would wait in the client for as long as Redis is away.
    if (!state.isConnected) throw new HttpError(503, "The watcher's Redis does not answer.");
    if (view?.state === state) return view;
    view?.feed.close();
    return (view = new WatcherView(state, settings));
  };
  const serve = (
    { method, path, need }: Operation,
    answer: (exchange: Exchange, caller?: Caller) => Response | Promise<Response>,
  ): void => {
    app.on(method, patternOf(path), async (exchange) => answer(exchange, await admit(exchange, need)));
  };

  for (const route of ROUTES)
    serve(route, (exchange, caller) => answerRoute(route, exchange, watcher, caller as Caller));
  serve(DOCUMENT, () => json(200, (document ??= openApiDocument(operations, requestsPerMinute))));
  serve(DIFFS, async (exchange, caller) => {
    const { after } = validated(diffsQuery, queryOf(exchange), 'query');
    const resumed = validated(diffId.optional(), exchange.req.header('last-event-id') || undefined, 'Last-Event-ID');
    if (exchange.env.incoming.method === 'HEAD') throw new HttpError(405, 'Only GET is allowed.', { Allow: 'GET' });
    const { feed } = watcher();
    const { outgoing } = exchange.env;
    const endIfSignedOut = async (): Promise<void> => {
      const still = await access.admit('read', headersOf(exchange)).catch((error: Error) => error);
      if (still instanceof Error) outgoing.destroy();
    };
    const checks = caller?.hasCookie && setInterval(() => void endIfSignedOut(), SESSION_CHECK_MS);
    await streamDiffs(feed, resumed ?? after, outgoing as Parameters<Handler>[1]).finally(() => clearInterval(checks));
    return RESPONSE_ALREADY_SENT;
  });
  for (const { path } of operations) {
    const allowed = operations.filter((each) => each.path === path).map(({ method }) => method.toUpperCase());
    app.all(patternOf(path), () => {
      throw new HttpError(405, `Only ${allowed.join(' or ')} is allowed.`, { Allow: allowed.join(', ') });
    });
  }
  // Open to all, unlike the API: a link in Slack is a navigation from another site, and carries no token.
  for (const [path, answer] of Object.entries(PAGE_FILES)) {
    app.get(path, async (exchange) => {
      await count(`${exchange.env.incoming.socket.remoteAddress} page`);
      return answer(exchange.req.header('if-none-match'));
    });
  }
  app.use('/auth/*', async (exchange, next) => {
    await count(`${exchange.env.incoming.socket.remoteAddress} page`);
    exchange.header('Cache-Control', 'no-store');
    await next();
  });
  app.get('/auth/methods', () =>
    json(200, { signInUrl: oidc ? `${oidc.pageUrl}/auth/sign-in` : null, takesTokens } satisfies SignInMethods),
  );
  if (oidc) app.route('/auth', signInRoutes(oidc, access, accessOptions, failures));
  app.notFound(() =>
    json(404, {
      error: `Not found; there are the page at /, /healthz, /readyz, /metrics, and what ${BASE_PATH}/openapi.json lists.`,
    }),
  );
  app.onError((error, exchange) => {
    const refusal = refusalOf(error);
    if (!refusal && !exchange.env.outgoing.destroyed) failures.report('Cannot answer a request', error);
    const { status, message, headers } = refusal ?? new HttpError(500, "Internal error; the watcher's log says more.");
    const parameter = error instanceof WrongParameter ? error.parameter : undefined;
    return json(status, { error: message, parameter }, headers);
  });
  // The clients of GMS and Slack share this process, and keep Node's own Request and Response.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

async function answerRoute(
  route: Route,
  exchange: Exchange,
  watcher: () => WatcherView,
  caller: Caller,
): Promise<Response> {
  const { incoming, outgoing } = exchange.env;
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const ended = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const end = (message: string): void => ending.abort(new HttpError(503, message));
  const timer = setTimeout(end, LIMITS.answerMs, `There was no answer within ${LIMITS.answerMs / 1000} s.`);
  outgoing.once('close', () => end('The client has left.'));

  const answer = async (): Promise<unknown> => {
    const params = validated(route.params ?? nothing, exchange.req.param(), 'path');
    const query = validated(route.query ?? nothing, queryOf(exchange), 'query');
    const isLeftOut =
      route.isBodyOptional && !Number(incoming.headers['content-length']) && !incoming.headers['transfer-encoding'];
    const body =
      route.body &&
      validated(route.body, isLeftOut ? {} : await readJsonBody(incoming as Parameters<Handler>[0]), 'body');
    return route.handle({ params, query, body, caller, watcher: watcher(), signal });
  };
  return json(route.status ?? 200, await Promise.race([answer(), ended]).finally(() => clearTimeout(timer)));
}

function headersOf({ env }: Exchange): HeaderOf {
  return (name) => env.incoming.headers[name]?.toString();
}

function patternOf(path: string): string {
  return BASE_PATH + path.replace(/\{(\w+)\}/g, ':$1');
}

/** A parameter that is repeated becomes a list. An empty one, as a form sends it, is left out. */
function queryOf({ req }: Exchange): object {
  return Object.fromEntries(
    Object.entries(req.queries()).flatMap(([name, all]) => {
      const values = all.filter((value) => value !== '');
      return values.length === 0 ? [] : [[name, values.length === 1 ? values[0] : values]];
    }),
  );
}

function json(status: number, value: unknown, headers: Record<string, string> = {}): Response {
  return new Response(`${JSON.stringify(value)}\n`, {
    status,
    headers: { 'Content-Type': 'application/json', ...HEADERS, ...headers },
  });
}
