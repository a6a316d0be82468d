import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Agent, type Dispatcher, interceptors, request } from 'undici';

interface HttpCall {
  method: Dispatcher.HttpMethod;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface HttpAnswer {
  status: number;
  retryAfter?: string;
  text: string;
}

/** A redirect takes the token to no other origin, and only 307 and 308 ask for the body again. */
const dispatcher = new Agent({ connectTimeout: 10_000 }).compose(interceptors.redirect({ maxRedirections: 10 }));

/** `fetch` takes several times the CPU, and a first load makes many requests. */
export async function requestText(url: string, call: HttpCall): Promise<HttpAnswer> {
  const { statusCode, headers, body } = await request(url, {
    ...call,
    headers: { ...call.headers, 'Accept-Encoding': 'gzip', 'User-Agent': 'regate' },
    dispatcher,
  }).catch((error: unknown) => {
    // undici's words for this advise a programmer.
    throw error instanceof Error && error.message.startsWith('Redirect loop') ? new Error('too many redirects') : error;
  });
  const text =
    headers['content-encoding'] === 'gzip'
      ? (await promisify(gunzip)(await body.bytes())).toString()
      : await body.text();
  return { status: statusCode, retryAfter: headers['retry-after']?.toString(), text };
}
