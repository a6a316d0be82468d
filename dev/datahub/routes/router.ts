import { z } from 'zod';
import type { HttpReply, HttpRequest } from '../../services/http-server.ts';
import { type Reason, Refusal } from '../refusal.ts';

export interface Call {
  /** The `{name}` segments of the route's path, decoded, in order. */
  params: string[];
  query: URLSearchParams;
  request: HttpRequest;
  actor: string;
}

export interface Route {
  /** Method and path, and for Rest.li the action: `POST /aspects?action=ingestProposal`. */
  on: string;
  writes?: true;
  /** Served without a token. */
  open?: true;
  handle(call: Call): HttpReply | Promise<HttpReply>;
}

export interface Match {
  route: Route;
  answer(actor: string): Promise<HttpReply>;
}

const statuses: Record<Reason, { restli: number; openapi: number; title?: string }> = {
  argument: { restli: 400, openapi: 400 },
  validation: { restli: 422, openapi: 400, title: 'Validation Error' },
  precondition: { restli: 422, openapi: 412, title: 'Precondition Error' },
  forbidden: { restli: 403, openapi: 403 },
  internal: { restli: 500, openapi: 500, title: 'Internal server error occurred' },
};

export function findRoute(routes: Route[], request: HttpRequest): Match | undefined {
  const [path = '', search] = request.path.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const action = query.has('action') ? `?action=${query.get('action')}` : '';
  const asked = `${request.method} ${path.replace(/\/$/, '')}${action}`.split('/');

  for (const route of routes) {
    const pattern = route.on.split('/');
    const isParam = (index: number): boolean => pattern[index]?.startsWith('{') ?? false;
    if (pattern.length !== asked.length || !asked.every((part, index) => isParam(index) || part === pattern[index]))
      continue;
    return {
      route,
      async answer(actor) {
        try {
          const params = asked.filter((_, index) => isParam(index)).map(decodeURIComponent);
          return await route.handle({ params, query, request, actor });
        } catch (error) {
          return refusalReply(request, error);
        }
      },
    };
  }
  return undefined;
}

export function ok(body?: object): HttpReply {
  return { status: 200, body };
}

/** An error in the shape of whichever API was called. */
export function errorReply(request: HttpRequest, status: number, message: string, title?: string): HttpReply {
  if (isOpenApi(request)) return { status, body: title ? { error: title, message } : { error: message } };
  return { status, body: { exceptionClass: 'com.linkedin.restli.server.RestLiServiceException', message, status } };
}

export function parseJson<T>(text: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    throw new Refusal('argument', error instanceof z.ZodError ? z.prettifyError(error) : String(error));
  }
}

export function flag(query: URLSearchParams, name: string, fallback = false): boolean {
  return (query.get(name)?.toLowerCase() ?? `${fallback}`) === 'true';
}

export function integer(text: string | null | undefined, fallback: number): number {
  if (text == null) return fallback;
  if (!/^-?\d+$/.test(text)) throw new Refusal('argument', `${text} is not an integer`);
  return Number(text);
}

function refusalReply(request: HttpRequest, error: unknown): HttpReply {
  const reason = error instanceof Refusal ? error.reason : error instanceof URIError ? 'argument' : 'internal';
  const { restli, openapi, title } = statuses[reason];
  return errorReply(
    request,
    isOpenApi(request) ? openapi : restli,
    error instanceof Error ? error.message : String(error),
    title,
  );
}

function isOpenApi(request: HttpRequest): boolean {
  return request.path.startsWith('/openapi/');
}
