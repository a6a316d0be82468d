import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { mapping } from '../core/support/schemas.ts';
import type { GmsSettings } from '../datahub/gms/http.ts';
import { readYamlFile } from '../util/yaml-file.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const QUICKSTART_GMS = 'http://localhost:8080';

export const datahubSection = mapping({
  url: values.httpUrl.optional().meta({
    description: 'GMS, with any path such as `/api/gms`.',
    variable: 'DATAHUB_GMS_URL',
    usual: 'http://localhost:8080',
  }),
  token: values.token.optional().meta({ description: 'An access token.', variable: 'DATAHUB_GMS_TOKEN' }),
  uiUrl: values.httpUrl.optional().meta({ description: 'For links into DataHub.', variable: 'DATAHUB_UI_URL' }),
  requestsPerSecond: z
    .number()
    .min(5, 'expected 5 or more')
    .optional()
    .meta({ description: "Each process's limit, with bursts of ten seconds' worth.", usual: '100' }),
}).prefault({});

const blankAsAbsent = (value: unknown): unknown => value || undefined;
const datahubEnv = z.object({
  gms: z
    .object({
      server: z.preprocess(blankAsAbsent, values.httpUrl.optional()),
      token: z.preprocess(blankAsAbsent, values.token.optional()),
    })
    .optional(),
});

/** Finds GMS as DataHub's own CLI does, with the configuration file between its variables and `~/.datahubenv`. */
export async function resolveGms(
  file: { datahub: z.output<typeof datahubSection> },
  variables: Variables,
): Promise<GmsSettings> {
  const url = urlFromVariables(variables) ?? file.datahub.url;
  const token = variable(variables, 'DATAHUB_GMS_TOKEN', values.token) ?? file.datahub.token;
  const { requestsPerSecond } = file.datahub;
  // The saved token belongs to the saved server, and is never sent to another.
  if (url !== undefined) return { url, token, requestsPerSecond };

  const path = join(variables['HOME'] ?? homedir(), '.datahubenv');
  const isUsed = variables['DATAHUB_SKIP_CONFIG']?.toLowerCase() !== 'true' && existsSync(path);
  const saved = isUsed ? (await readYamlFile(path, ['gms'])).parse(datahubEnv).gms : undefined;
  return { url: saved?.server ?? QUICKSTART_GMS, token: token ?? saved?.token, requestsPerSecond };
}

function urlFromVariables(variables: Variables): string | undefined {
  const { DATAHUB_GMS_HOST: host, DATAHUB_GMS_PORT: port = '', DATAHUB_GMS_PROTOCOL: protocol } = variables;
  // Kubernetes sets DATAHUB_GMS_PORT to `tcp://…` for a service named datahub-gms, which is not the port meant here.
  if (host && /^\d+$/.test(port)) {
    return variable(
      { DATAHUB_GMS_HOST: `${protocol || 'http'}://${host}:${port}` },
      'DATAHUB_GMS_HOST',
      values.httpUrl,
    );
  }
  return (
    variable(variables, 'DATAHUB_GMS_URL', values.httpUrl) ?? variable(variables, 'DATAHUB_GMS_HOST', values.httpUrl)
  );
}
