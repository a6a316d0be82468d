import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { loopback } from './processes.ts';

export interface OidcServer {
  issuer: string;
  clientId: string;
  clientSecret: string;
  stop(): void;
}

const LOGIN_FORM =
  '<!doctype html><title>Provider</title><form method="post"><label>Account <input name="account"></label></form>';

/** Starts a certified OpenID Connect provider. Its login form takes the name of an account, whose claims are given here. */
export async function startOidc(redirectUri: string, accounts: Record<string, object>): Promise<OidcServer> {
  const server = createServer();
  await once(server.listen(0, loopback), 'listening');
  // Another site than the watcher's, as a company's provider is.
  const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
  const [clientId, clientSecret] = ['regate', randomUUID()];
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris: [redirectUri] }],
    claims: { email: ['email', 'email_verified'], profile: ['preferred_username'], groups: ['groups', 'realm_access'] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: [randomUUID()] },
    ttl: { AccessToken: 600, IdToken: 600, Interaction: 600, Session: 600, Grant: 600 },
    // Its own login and error pages load a font from the internet.
    features: { devInteractions: { enabled: false } },
    renderError: (context, error) => void (context.body = JSON.stringify(error)),
  });
  const serveProtocol = provider.callback();
  server.on('request', (request, response) => {
    const logIn = async (): Promise<void> => {
      const { params } = await provider.interactionDetails(request, response);
      if (request.method !== 'POST')
        return void response.writeHead(200, { 'Content-Type': 'text/html' }).end(LOGIN_FORM);
      const accountId = new URLSearchParams(await text(request)).get('account') ?? '';
      const grant = new provider.Grant({ accountId, clientId });
      grant.addOIDCScope(params['scope'] as string);
      const result =
        accountId in accounts
          ? { login: { accountId }, consent: { grantId: await grant.save() } }
          : { error: 'access_denied' };
      await provider.interactionFinished(request, response, result);
    };
    (request.url?.startsWith('/interaction/') ? logIn() : serveProtocol(request, response)).catch(() =>
      response.destroy(),
    );
  });
  return {
    issuer,
    clientId,
    clientSecret,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
