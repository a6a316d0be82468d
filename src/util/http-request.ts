import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

const CONNECT_MS = 10_000;
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 10;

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

/** `fetch` takes several times the CPU, and a first load makes a request for each table. Redirects are followed by its rules. */
export async function requestText(url: string, call: HttpCall, redirects = 0): Promise<HttpAnswer> {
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
  const {
    statusCode: status = 0,
    headers: { location },
  } = response;
  if (location !== undefined && REDIRECTS.includes(status)) {
    if (redirects === MAX_REDIRECTS) throw new Error('too many redirects');
    const next = new URL(location, url);
    return requestText(next.href, redirected(call, status, next.origin === new URL(url).origin), redirects + 1);
  }
  const sent = Buffer.concat(chunks);
  const bytes = response.headers['content-encoding'] === 'gzip' ? await promisify(gunzip)(sent) : sent;
  return { status, retryAfter: response.headers['retry-after'], text: bytes.toString() };
}

/** The token goes to no other origin, and only 307 and 308 ask for the body again. */
function redirected(call: HttpCall, status: number, isSameOrigin: boolean): HttpCall {
  const headers = Object.entries(call.headers).filter(
    ([name]) => isSameOrigin || name.toLowerCase() !== 'authorization',
  );
  return { ...call, headers: Object.fromEntries(headers), ...(status < 307 && { method: 'GET', body: undefined }) };
}

function limitConnecting(socket: Socket): void {
  if (!socket.connecting) return;
  const giveUp = (): unknown =>
    socket.connecting && socket.destroy(new Error(`no connection within ${CONNECT_MS / 1000} s`));
  setTimeout(giveUp, CONNECT_MS).unref();
}
