import { once } from 'node:events';
import { type RequestListener, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../dev/services/http-server.ts';
import { requestText } from '../../src/util/http-request.ts';

async function post(handle: RequestListener, signal = new AbortController().signal) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/first`;
  return requestText(url, { method: 'POST', headers: { Authorization: 'Bearer token' }, body: 'é', signal });
}

test('a compressed answer is read, with its status and Retry-After', async () => {
  const headers = { 'Content-Encoding': 'gzip', 'Retry-After': '7' };
  const answer = await post((_, response) => response.writeHead(429, headers).end(gzipSync('später')));
  expect(answer).toEqual({ status: 429, retryAfter: '7', text: 'später' });
});

test.for([
  [308, 'POST /second Bearer token é'],
  [303, 'GET /second Bearer token '],
] as const)('after a %d, each address has been asked once', async ([status, second]) => {
  const seen: string[] = [];
  const answer = await post(
    (request, response) =>
      void text(request).then((body) => {
        seen.push(`${request.method} ${request.url} ${request.headers.authorization} ${body}`);
        if (request.url === '/first') response.writeHead(status, { Location: '/second' });
        response.end('done');
      }),
  );
  expect([answer.status, seen]).toEqual([200, ['POST /first Bearer token é', second]]);
});

test('a redirect takes no token to another origin, and a circle of them ends', async () => {
  const other = await serve(({ headers }) => ({ status: 200, body: headers.authorization ?? 'no token' }));
  onTestFinished(() => other.stop());
  const redirectTo = (Location: string) => post((_, response) => response.writeHead(307, { Location }).end());
  expect((await redirectTo(other.url)).text).toBe('no token');
  await expect(redirectTo('/first')).rejects.toThrow('too many redirects');
});

test('an answer that breaks off is a failure, and not a short text', async () => {
  const cutShort: RequestListener = (_, response) =>
    response.writeHead(200, { 'Content-Length': '10' }).write('[]', () => response.destroy());
  await expect(post(cutShort)).rejects.toThrow('other side closed');
});

test.for(['before', 'during'])('a request that is stopped %s the answer gives the reason', async (when) => {
  const stop = new AbortController();
  const abort = () => setTimeout(() => stop.abort(new Error('no answer')), 20);
  const hang: RequestListener = (_, response) => (when === 'before' ? abort() : response.write('[', abort));
  await expect(post(hang, stop.signal)).rejects.toThrow('no answer');
});
