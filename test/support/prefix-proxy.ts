import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { loopback } from '../../dev/services/processes.ts';

/** A reverse proxy that serves a server on this machine under a path, and nothing outside that path. */
export async function prefixProxy(prefix: string, target: () => string) {
  let isCut = false;
  const server = createServer((incoming, outgoing) => {
    const { url = '', method, headers } = incoming;
    if (isCut || !url.startsWith(`${prefix}/`)) return void outgoing.writeHead(isCut ? 502 : 404).end();
    const upstream = request(target() + url.slice(prefix.length), {
      method,
      headers: { ...headers, 'x-forwarded-for': loopback },
      agent: false,
    });
    upstream.on('response', (answer) => answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)));
    incoming.pipe(upstream.on('error', () => outgoing.destroy()));
    outgoing.on('close', () => upstream.destroy());
  });
  await once(server.listen(0, loopback), 'listening');
  return {
    url: `http://${loopback}:${(server.address() as AddressInfo).port}${prefix}`,
    /** Ends what is open, and answers 502 until `mend`. */
    cut() {
      isCut = true;
      server.closeAllConnections();
    },
    mend: () => void (isCut = false),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
