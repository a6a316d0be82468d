import { once } from 'node:events';
import { type AddressInfo, type Socket, connect, createServer } from 'node:net';
import { loopback } from '../../dev/services/processes.ts';

/** Stands for a name or a load balancer in front of a server on this machine. */
export async function tcpProxy(target: string) {
  const pairs: [Socket, Socket][] = [];
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const upstream = connect(Number(new URL(target).port), loopback);
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.pipe(upstream).pipe(client);
    pairs.push([client, upstream]);
  });
  await once(server.listen(0, loopback), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    /** For new connections only. */
    pointAt: (url: string) => void (target = url),
    /** The open connections stay open and carry nothing more. New ones work. */
    blackHole() {
      for (const socket of pairs.flat()) socket.unpipe().pause();
    },
    stop() {
      server.close();
      for (const socket of pairs.flat()) socket.destroy();
    },
  };
}
