import { once } from 'node:events';
import { Agent, type IncomingMessage, type ServerResponse, createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { HttpServer } from '../services/http-server.ts';
import { loopback } from '../services/processes.ts';

/** An HTTP status, or a connection that is cut. */
export type Refusal = 429 | 500 | 503 | 'reset';

export interface RelayHooks {
  /** The stand-in never sees a request that this refuses. */
  before(path: string): Refusal | undefined;
  /** Runs once the stand-in has acted, and holds back its answer. */
  after(path: string, answer: Buffer): Promise<void>;
}

/** Stands between one watcher process and a stand-in, so that a fault can hit the very process that is calling. */
export async function startRelay(standInUrl: string, hooks: RelayHooks): Promise<HttpServer> {
  const { port } = new URL(standInUrl);
  const agent = new Agent({ keepAlive: true });

  async function relay(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { method, url: path = '/', headers } = incoming;
    const body = await buffer(incoming);
    const refusal = hooks.before(path);
    if (refusal === 'reset') return void outgoing.destroy();
    if (refusal) return void outgoing.writeHead(refusal, refusal === 429 ? { 'retry-after': '1' } : {}).end();

    const forwarded = request({ host: loopback, port, method, path, headers, agent }).end(body);
    const [response] = (await once(forwarded, 'response')) as [IncomingMessage];
    const answer = await buffer(response);
    await hooks.after(path, answer);
    outgoing.writeHead(response.statusCode ?? 500, response.headers).end(answer);
  }

  const server = createServer({ maxHeaderSize: 32 * 1024, keepAliveTimeout: 120_000 }, (incoming, outgoing) => {
    relay(incoming, outgoing).catch(() => outgoing.destroy());
  });
  await once(server.listen(0, loopback), 'listening');
  return {
    url: `http://${loopback}:${(server.address() as AddressInfo).port}`,
    async stop() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      agent.destroy();
      await closed;
    },
  };
}
