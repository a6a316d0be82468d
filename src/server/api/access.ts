import { createHash, timingSafeEqual } from 'node:crypto';
import { HttpError } from './http-error.ts';

const SET_A_TOKEN = 'set REGATE_API_TOKEN on the watcher';

/** `none` is for what says nothing of the catalog. */
export type Need = 'none' | 'read' | 'change';

export interface Door {
  token?: string;
  /** That the server is bound to. */
  address: string;
}

type Headers = (name: string) => string | undefined;

export function refusalOfAccess({ token, address }: Door, need: Need, header: Headers): HttpError | undefined {
  if (token !== undefined) return need === 'none' ? undefined : refusalOfToken(token, header('authorization'));
  // A container binds to every address for the sake of its probes, and that must not publish the catalog.
  if (!isLoopback(address))
    return new HttpError(403, `The API is off, since it would be open to the network; ${SET_A_TOKEN}.`);
  if (!isFromThisMachine(header))
    return new HttpError(
      403,
      `Without a token the API answers only at localhost, and to no proxy or other site; ${SET_A_TOKEN}.`,
    );
  return need === 'change' ? new HttpError(403, `Every change needs a token; ${SET_A_TOKEN}.`) : undefined;
}

function refusalOfToken(token: string, authorization = ''): HttpError | undefined {
  const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  // Digests are of equal length, so not even the token's length shows in the time taken.
  if (given !== undefined && timingSafeEqual(digestOf(given), digestOf(token))) return undefined;
  const problem = given === undefined ? 'needs a token' : 'has another token';
  const message = `The API ${problem}; send the watcher's REGATE_API_TOKEN as "Authorization: Bearer ...".`;
  return new HttpError(401, message, { 'WWW-Authenticate': 'Bearer' });
}

function digestOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function isLoopback(host: string): boolean {
  return /^(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** A page can point its own name at 127.0.0.1, but the browser still sends that name, and says which site is asking. */
function isFromThisMachine(header: Headers): boolean {
  const [host = '', origin, site = 'none'] = ['host', 'origin', 'sec-fetch-site'].map(header);
  return (
    isLoopback(host.replace(/:\d+$/, '')) &&
    (origin === undefined || origin === `http://${host}`) &&
    (site === 'none' || site === 'same-origin') &&
    // A proxy on this machine would otherwise publish the API unawares.
    (header('forwarded') ?? header('x-forwarded-for')) === undefined
  );
}
