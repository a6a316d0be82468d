import { unescape } from 'node:querystring';
import { z } from 'zod';
import { duration } from '../core/support/duration.ts';
import { SetupError } from '../core/support/errors.ts';
import { mapping } from '../core/support/schemas.ts';
import { keepSecret } from '../core/support/secrets.ts';
import type { MlflowSettings } from '../mlflow/http.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const IS_HTTP = /^https?:\/\//i;

/** A server's address, or `off` to go by DataHub alone whatever the variables say. */
export const mlflowAddress = z.preprocess(
  (value) => (value === false || (typeof value === 'string' && /^off$/i.test(value.trim())) ? 'off' : value),
  z.string().superRefine((text, context) => {
    const message = text === 'off' ? undefined : values.httpUrl.safeParse(text).error?.issues[0]?.message;
    if (message) context.addIssue({ code: 'custom', message });
  }),
);

export const mlflowSection = mapping({
  url: mlflowAddress
    .optional()
    .describe('The server that DataHub is fed from, or `off`. Unset, an http(s) `MLFLOW_TRACKING_URI`.'),
  pollEvery: duration()
    .refine((ms) => ms >= 1000, 'expected 1s or more')
    .default(20_000)
    .describe('How often to look for moved aliases and deleted versions.'),
}).prefault({});

/** Undefined where MLflow is not read. A tracking URI that is a folder, a database or `databricks` names no server. */
export function mlflowSettingsOf(given: string | undefined, variables: Variables): MlflowSettings | undefined {
  const named = (name: string): string | undefined => [variables[name]?.trim() ?? ''].find((uri) => IS_HTTP.test(uri));
  const written = given?.trim() ?? named('MLFLOW_TRACKING_URI');
  if (written === undefined || written === 'off') return undefined;

  const tracking = parsed(written, 'MLFLOW_TRACKING_URI');
  const registry = given === undefined ? named('MLFLOW_REGISTRY_URI') : undefined;
  const text = (name: string): string | undefined => variable(variables, name, values.word);
  return {
    url: addressOf(tracking),
    registryUrl: addressOf(registry ? parsed(registry, 'MLFLOW_REGISTRY_URI') : tracking),
    authorization: authorizationOf(tracking, variables),
    workspace: variable(variables, 'MLFLOW_WORKSPACE', values.word),
    caFile: text('MLFLOW_TRACKING_SERVER_CERT_PATH'),
    clientCertificateFile: text('MLFLOW_TRACKING_CLIENT_CERT_PATH'),
    isInsecure: /^(true|1)$/i.test(text('MLFLOW_TRACKING_INSECURE_TLS') ?? ''),
  };
}

function parsed(address: string, name: string): URL {
  if (!URL.canParse(address)) throw new SetupError(`${name} is not a valid address.`);
  return new URL(address);
}

function addressOf({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/+$/, '');
}

/** As in MLflow's own client, a user and password win over a token. */
function authorizationOf(url: URL, variables: Variables): string | undefined {
  const username = variable(variables, 'MLFLOW_TRACKING_USERNAME', values.word) ?? unescape(url.username);
  const password =
    variable(variables, 'MLFLOW_TRACKING_PASSWORD', values.password) ?? keepSecret(unescape(url.password));
  if (username && password) return `Basic ${keepSecret(Buffer.from(`${username}:${password}`).toString('base64'))}`;
  const token = variable(variables, 'MLFLOW_TRACKING_TOKEN', values.token);
  return token && `Bearer ${token}`;
}
