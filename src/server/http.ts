import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SetupError, reasonOf } from '../support/errors.ts';

export interface Reply {
  status: number;
  contentType: string;
  body: string;
}

export type Routes = Record<string, () => Reply | Promise<Reply>>;

export interface HttpServer {
  url: string;
  close(): void;
}

export function json(status: number, value: object): Reply {
  return { status, contentType: 'application/json', body: `${JSON.stringify(value)}\n` };
}

/** Answers GET and HEAD on these paths. */
export async function listen(host: string, port: number, routes: Routes): Promise<HttpServer> {
  const answer = async (method = '', path = ''): Promise<Reply> => {
    const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
    if (!route) return json(404, { error: `Not found; there are ${Object.keys(routes).join(', ')}.` });
    return method === 'GET' || method === 'HEAD' ? route() : json(405, { error: 'Only GET is allowed.' });
  };
  const server = createServer((request, response) => {
    void answer(request.method, request.url?.split('?')[0])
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
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
