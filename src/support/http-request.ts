import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

const CONNECT_MS = 10_000;

interface HttpCall {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface HttpAnswer {
  status: number;
  retryAfter?: string;
  text: string;
}

/** `fetch` takes several times the CPU, and a first load makes a request for each table. It still follows the redirects. */
export async function requestText(url: string, call: HttpCall): Promise<HttpAnswer> {
  const { method, body, signal } = call;
  const headers = { ...call.headers, 'Accept-Encoding': 'gzip', 'User-Agent': 'regate' };
  const chunks: Buffer[] = [];
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const fail = (error: Error): void => reject(signal.aborted ? (signal.reason as Error) : error);
    (/^https:/i.test(url) ? httpsRequest : httpRequest)(url, { method, headers, signal }, (answer) =>
      answer
        .on('data', (chunk: Buffer) => chunks.push(chunk))
        .on('error', fail)
        .on('end', () => resolve(answer)),
    )
      .on('error', fail)
      .on('socket', limitConnecting)
      .end(body);
  });
  if (response.headers.location !== undefined && isRedirect(response.statusCode)) {
    const followed = await fetch(url, call);
    const retryAfter = followed.headers.get('retry-after') ?? undefined;
    return { status: followed.status, retryAfter, text: await followed.text() };
  }
  const sent = Buffer.concat(chunks);
  const bytes = response.headers['content-encoding'] === 'gzip' ? await promisify(gunzip)(sent) : sent;
  return { status: response.statusCode ?? 0, retryAfter: response.headers['retry-after'], text: bytes.toString() };
}

function limitConnecting(socket: Socket): void {
  if (!socket.connecting) return;
  const giveUp = (): unknown =>
    socket.connecting && socket.destroy(new Error(`no connection within ${CONNECT_MS / 1000} s`));
  setTimeout(giveUp, CONNECT_MS).unref();
}

function isRedirect(status = 0): boolean {
  return status >= 300 && status < 400;
}
