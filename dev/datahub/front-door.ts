import type { HttpReply, HttpRequest } from '../services/http-server.ts';
import { systemActor } from './model/records.ts';
import { type Match, type Route, errorReply, findRoute } from './routes/router.ts';

/** Whose token it is. With authentication off, every caller is the system actor. */
const tokenActor = 'urn:li:corpuser:service-account';

export type SeenRequest = Pick<HttpRequest, 'method' | 'path' | 'body'>;
/** A status, or a whole reply. */
type Failure = number | HttpReply | void;
export type Interceptor = (request: SeenRequest) => Failure | Promise<Failure>;
export type AfterHandling = (request: SeenRequest) => void | Promise<void>;

export interface LoggedRequest {
  method: string;
  path: string;
  body: string;
  /** Whether the route writes, however this call ended. */
  write: boolean;
  status: number;
}

const unauthorizedPage: HttpReply = {
  status: 401,
  headers: { 'content-type': 'text/html' },
  body: '<html><body><h2>HTTP ERROR 401 Unauthorized to perform this action.</h2></body></html>',
};

/** What every request passes through: a test's hooks, authentication, and the request log. */
export class FrontDoor {
  readonly requests: LoggedRequest[] = [];
  interceptor: Interceptor | undefined;
  afterHandling: AfterHandling | undefined;
  readonly #routes: Route[];
  readonly #token: string | undefined;
  readonly #basePath: string;

  constructor(routes: Route[], token: string | undefined, basePath: string) {
    this.#basePath = basePath;
    this.#routes = routes;
    this.#token = token;
  }

  /** Hooks and the log see paths without the base path. */
  async handle(sent: HttpRequest): Promise<HttpReply> {
    if (!sent.path.startsWith(`${this.#basePath}/`)) return { status: 404, body: 'Not Found' };
    const request = { ...sent, path: sent.path.slice(this.#basePath.length) };
    const { method, path, body } = request;
    const match = findRoute(this.#routes, request);
    const failure = await this.interceptor?.({ method, path, body });
    const injected = typeof failure === 'number' ? errorReply(request, failure, 'Injected failure') : failure;
    const reply = injected || (await this.#answer(request, match));
    this.requests.push({ method, body: request.body, path, write: match?.route.writes ?? false, status: reply.status });
    await this.afterHandling?.({ method, path, body });
    return reply;
  }

  async #answer(request: HttpRequest, match: Match | undefined): Promise<HttpReply> {
    const authenticated = !this.#token || request.headers.authorization === `Bearer ${this.#token}`;
    if (!authenticated && !match?.route.open) return unauthorizedPage;
    if (!match) return errorReply(request, 404, `No endpoint ${request.method} ${request.path}.`);
    return match.answer(this.#token ? tokenActor : systemActor);
  }
}
