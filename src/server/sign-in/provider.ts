import * as oidc from 'openid-client';
import { z } from 'zod';
import type { OidcSettings } from '../../config/access-settings.ts';
import { isRecord, sortedUnique } from '../../core/support/collections.ts';
import { oneOrMany } from '../../core/support/schemas.ts';
import type { SignedIn } from '../../store/sessions.ts';

const TIMEOUT_SECONDS = 10;
const MAX_NAME = 200;

/** What the browser holds between leaving for the provider and coming back. It ties the answer to that browser. */
export const attempt = z.object({ state: z.string(), nonce: z.string(), verifier: z.string() });
export type Attempt = z.output<typeof attempt>;

const text = z.string().trim().min(1).optional().catch(undefined);
const profile = z.object({ email: text, email_verified: z.unknown().optional(), preferred_username: text });

/** The OpenID Connect provider, by the authorization code flow with PKCE. */
export class Provider {
  readonly #settings: OidcSettings;
  #configuration?: oidc.Configuration;

  constructor(settings: OidcSettings) {
    this.#settings = settings;
  }

  get #callbackUrl(): string {
    return `${this.#settings.pageUrl}/auth/callback`;
  }

  /** Asked for when first needed, so that a provider which is down does not stop the watcher. */
  async discover(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecret } = this.#settings;
    const options = {
      timeout: TIMEOUT_SECONDS,
      execute: issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [],
    };
    // Every provider has to take a secret by Basic authentication.
    const authentication = clientSecret === undefined ? oidc.None() : oidc.ClientSecretBasic(clientSecret);
    return (this.#configuration ??= await oidc.discovery(
      new URL(issuer),
      clientId,
      undefined,
      authentication,
      options,
    ));
  }

  async begin(): Promise<{ url: string; attempt: Attempt }> {
    const configuration = await this.discover();
    const begun = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() };
    // Some providers give groups only for this scope, and others refuse a scope that they do not know.
    const forGroups = configuration.serverMetadata().scopes_supported?.filter((scope) => scope === 'groups') ?? [];
    const { href } = oidc.buildAuthorizationUrl(configuration, {
      redirect_uri: this.#callbackUrl,
      scope: sortedUnique(['openid', 'email', 'profile', ...forGroups, ...this.#settings.scopes]).join(' '),
      state: begun.state,
      nonce: begun.nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(begun.verifier),
      code_challenge_method: 'S256',
    });
    return { url: href, attempt: begun };
  }

  /** `query` is that of the request with which the browser came back. */
  async finish(query: string, { state, nonce, verifier }: Attempt): Promise<SignedIn> {
    const configuration = await this.discover();
    const tokens = await oidc.authorizationCodeGrant(configuration, new URL(this.#callbackUrl + query), {
      expectedState: state,
      expectedNonce: nonce,
      pkceCodeVerifier: verifier,
    });
    const { groupsClaim } = this.#settings;
    const inToken = tokens.claims() as oidc.IDToken;
    // A provider may keep all but the subject out of the token, and give it only when asked.
    const isShort =
      !(claimIn(inToken, groupsClaim) && 'email' in inToken) && configuration.serverMetadata().userinfo_endpoint;
    const claims: Record<string, unknown> = {
      ...(isShort && (await oidc.fetchUserInfo(configuration, tokens.access_token, inToken.sub))),
      ...inToken,
    };
    const { email, email_verified: isVerified, preferred_username: username } = profile.parse(claims);
    // An address that nobody has checked may be anyone's, so it signs nothing. It still counts against approving oneself.
    const name = (`${isVerified as boolean}` === 'false' ? undefined : email) ?? username ?? inToken.sub;
    return {
      identity: {
        name: name.slice(0, MAX_NAME),
        aliases: [`oidc:${inToken.sub}`, email, username].filter((each) => each !== undefined),
      },
      groups: oneOrMany(z.string()).safeParse(claimIn(claims, groupsClaim)).data ?? [],
    };
  }
}

/** Auth0's names have dots of their own, and Keycloak nests its roles, as in `realm_access.roles`. */
function claimIn(claims: Record<string, unknown>, name: string): unknown {
  return (
    claims[name] ?? name.split('.').reduce<unknown>((part, key) => (isRecord(part) ? part[key] : undefined), claims)
  );
}
