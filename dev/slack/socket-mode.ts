import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from 'zod';
import { loopback } from '../services/processes.ts';

const acknowledgeWithinMs = 3000;

const acknowledgement = z.object({ envelope_id: z.string(), payload: z.unknown().optional() });

/** Slack's end of Socket Mode: addresses that work once, and envelopes that must be acknowledged in time. */
export class SocketMode {
  /** Connections accepted so far, closed ones included. */
  greetings = 0;
  readonly #server: WebSocketServer;
  readonly #tickets = new Set<string>();
  readonly #awaited = new Map<string, (payload: unknown) => void>();

  private constructor(server: WebSocketServer) {
    this.#server = server;
    server.on('connection', (socket, request) => this.#greet(socket, request.url ?? ''));
  }

  static async start(): Promise<SocketMode> {
    const server = new WebSocketServer({ host: loopback, port: 0 });
    await once(server, 'listening');
    return new SocketMode(server);
  }

  get connections(): number {
    return this.#server.clients.size;
  }

  newAddress(): string {
    const path = `/link/?ticket=${randomUUID()}`;
    this.#tickets.add(path);
    return `ws://${loopback}:${(this.#server.address() as AddressInfo).port}${path}`;
  }

  /** Resolves with what the app put in its acknowledgement. */
  send(payload: object, acceptsResponse: boolean): Promise<unknown> {
    const id = randomUUID();
    const [socket] = this.#server.clients;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error('The app did not acknowledge within three seconds')),
        acknowledgeWithinMs,
      );
      this.#awaited.set(id, (answer) => {
        clearTimeout(timer);
        resolve(answer);
      });
      socket?.send(
        JSON.stringify({ type: 'interactive', envelope_id: id, payload, accepts_response_payload: acceptsResponse }),
      );
    });
  }

  /** As Slack does every few hours. */
  refresh(): void {
    for (const socket of this.#server.clients)
      socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
  }

  async stop(): Promise<void> {
    for (const socket of this.#server.clients) socket.terminate();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #greet(socket: WebSocket, path: string): void {
    if (!this.#tickets.delete(path)) return socket.terminate();
    socket.on('error', () => socket.terminate());
    socket.on('message', (data: Buffer) => {
      const { envelope_id: id, payload } = acknowledgement.parse(JSON.parse(data.toString()));
      this.#awaited.get(id)?.(payload);
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: this.connections }));
    this.greetings++;
  }
}
