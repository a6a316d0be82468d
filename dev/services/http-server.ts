import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { loopback } from './processes.ts';

export interface HttpRequest {
  method: string;
  /** As sent: still percent-encoded, and with its query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface HttpReply {
  status: number;
  headers?: Record<string, string>;
  /** A string goes out as it is, an object as JSON. */
  body?: string | object;
}

export interface HttpServer {
  url: string;
  stop(): Promise<void>;
}

/** Serves on a free loopback port. */
export async function serve(handle: (request: HttpRequest) => HttpReply | Promise<HttpReply>): Promise<HttpServer> {
  async function answer(request: IncomingMessage): Promise<HttpReply> {
    const { method = 'GET', url: path = '/', headers } = request;
    try {
      return await handle({ method, path, headers, body: (await buffer(request)).toString('utf8') });
    } catch (error) {
      return { status: 500, body: String(error) };
    }
  }

  // Without the long keep-alive, a busy client can reuse a connection just as the server closes it.
  const server = createServer({ maxHeaderSize: 32 * 1024, keepAliveTimeout: 120_000 }, (request, response) => {
    void answer(request).then(({ status, headers, body = '' }) => {
      const isText = typeof body === 'string';
      response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers });
      response.end(isText ? body : JSON.stringify(body));
    });
  });
  await once(server.listen(0, loopback), 'listening');
  return {
    url: `http://${loopback}:${(server.address() as AddressInfo).port}`,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
