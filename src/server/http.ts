import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SetupError, reasonOf } from '../core/support/errors.ts';

export interface Reply {
  status: number;
  contentType: string;
  body: string;
}

export type Routes = Record<string, () => Reply | Promise<Reply>>;

export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export interface HttpServer {
  url: string;
  /** The address that the host's name stood for. */
  address: string;
  close(): void;
}

export function json(status: number, value: object): Reply {
  return { status, contentType: 'application/json', body: `${JSON.stringify(value)}\n` };
}

/** Answers GET and HEAD on these paths. Any other path goes to `otherwise`. */
export async function listen(host: string, port: number, routes: Routes, otherwise?: Handler): Promise<HttpServer> {
  const answer = async (method = '', path = ''): Promise<Reply> => {
    const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
    if (!route) return json(404, { error: `Not found; there are ${Object.keys(routes).join(', ')}.` });
    return method === 'GET' || method === 'HEAD' ? route() : json(405, { error: 'Only GET is allowed.' });
  };
  const server = createServer((request, response) => {
    const [path = ''] = request.url?.split('?') ?? [];
    if (otherwise && !Object.hasOwn(routes, path)) {
      otherwise(request, response).catch(() => response.destroy());
      return;
    }
    void answer(request.method, path)
      .catch(() => json(500, { error: 'Internal error.' }))
      .then(({ status, contentType, body }) =>
        response.writeHead(status, { 'Content-Type': contentType, 'Cache-Control': 'no-store' }).end(body),
      );
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new SetupError(
      `Cannot listen on ${host}:${port} (${reasonOf(error)}); set REGATE_HTTP_HOST and REGATE_HTTP_PORT.`,
    );
  });
  const bound = server.address() as AddressInfo;
  return {
    address: bound.address,
    url: `http://${host.includes(':') ? `[${host}]` : host}:${bound.port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
