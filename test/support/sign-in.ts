import { onTestFinished } from 'vitest';
import type { Stage, WatchOptions } from '../../dev/harness/stage.ts';
import { startOidc } from '../../dev/services/oidc.ts';
import { prefixProxy } from './prefix-proxy.ts';

const person = (name: string, groups: string[], more = {}) => ({
  [name]: { email: `${name}@example.com`, email_verified: true, groups, ...more },
});

const ACCOUNTS = {
  ...person('viewer', ['staff']),
  ...person('first', ['staff', 'privacy']),
  ...person('second', ['privacy']),
  ...person('outsider', ['Privacy', 'guests'], { realm_access: { roles: ['privacy'] } }),
  ...person('impostor', ['privacy'], { email: 'second@example.com', email_verified: false }),
};

/** A watcher behind a proxy that serves it under a path, with a real provider to sign in at. */
export async function watchWithSignIn(stage: Stage, { config = {}, ...options }: WatchOptions = {}) {
  const proxy = await prefixProxy('/regate', () => stage.watchers.at(-1)!.url!);
  const provider = await startOidc(`${proxy.url}/auth/callback`, ACCOUNTS);
  onTestFinished(() => [proxy, provider].forEach((each) => each.stop()));
  const { issuer, clientId, clientSecret } = provider;
  const start = (oidc: object = {}, args?: string[]) =>
    stage.watch({
      ...options,
      args,
      config: {
        ...config,
        server: {
          ...(config.server as object),
          publicUrl: proxy.url,
          oidc: { issuer, clientId, roles: { viewer: 'staff', approver: ['privacy'] }, ...oidc },
        },
      },
      variables: { ...options.variables, REGATE_OIDC_CLIENT_SECRET: clientSecret },
    });
  await start();
  await stage.quiet();
  return { url: proxy.url, provider, start };
}

/** Follows the redirects as a browser would, and stops at the page. `edit` can change each address on the way. */
export async function signIn(url: string, account: string, to = '', edit = (address: string) => address) {
  const jar = new Map<string, string>();
  const setCookies: string[] = [];
  const cookie = () => [...jar].map((pair) => pair.join('=')).join('; ');
  let address = `${url}/auth/sign-in?to=${encodeURIComponent(to)}`;
  for (let hops = 0; hops < 10 && new URL(address).pathname !== `${new URL(url).pathname}/`; hops++) {
    const isForm = address.includes('/interaction/');
    const response = await fetch(edit(address), {
      redirect: 'manual',
      headers: { cookie: cookie() },
      ...(isForm && { method: 'POST', body: new URLSearchParams({ account }) }),
    });
    for (const line of response.headers.getSetCookie()) {
      setCookies.push(line);
      jar.set(...(line.split(';')[0]!.split('=') as [string, string]));
    }
    address = new URL(response.headers.get('location') ?? `error:${await response.text()}`, address).href;
  }
  const session = jar.get('regate-session');
  return { address, setCookies, cookie: session && `regate-session=${session}` };
}
