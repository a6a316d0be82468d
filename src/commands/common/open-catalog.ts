import { relative } from 'node:path';
import { z } from 'zod';
import { type Configuration, policyOf, readConfiguration } from '../../config/config.ts';
import { resolveGms } from '../../config/gms-settings.ts';
import { mlflowSettingsOf } from '../../config/mlflow-settings.ts';
import { variable } from '../../config/variables.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import type { Projection } from '../../core/facts/project.ts';
import type { WatcherMemory } from '../../core/gate/check-models.ts';
import type { Hidden } from '../../core/gate/hidden.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { type AspectLog, readAspects } from '../../datahub/files/metadata-files.ts';
import { GmsCatalog } from '../../datahub/gms/catalog.ts';
import { Gms } from '../../datahub/gms/client.ts';
import type { GmsSettings } from '../../datahub/gms/http.ts';
import type { MlflowSettings } from '../../mlflow/http.ts';
import { readExportedMemory } from '../../watcher/backups/exported-memory.ts';
import { type Schemas, pathsIn, schemasIn } from './column-search.ts';

/** What the commands that run once have in common. What is left out is found as the commands find it. */
export interface CatalogOptions {
  /** Metadata files, to be read in place of a server. */
  from?: readonly string[];
  /** In place of the server that the variables or the configuration file name. */
  datahub?: { url: string; token?: string };
  /** MLflow's address, or `off`. Beside `from`, MLflow is read only if it is given here. */
  mlflow?: string;
  /** A file from `regate export`, whose baselines and waivers take part. */
  state?: string;
  /** A file, or the pack `default` or `strict`. */
  policy?: string;
  /** The configuration file. */
  config?: string;
  now?: Date;
}

export interface OpenCatalog {
  configuration: Configuration;
  /** Without the memory's waivers. */
  policy: Policy;
  policyHash: string;
  /** A pack's name, or the path of a file. */
  policyName: string;
  memory?: WatcherMemory;
  now: number;
  projection: Projection;
  source: 'files' | 'live';
  /** Without the memory's baselines. */
  catalog: CatalogSource & { models(): string[]; hidden?(): Hidden[] };
  /** DataHub's part of it, unless it came from files. */
  live?: GmsCatalog;
  mlflowSettings?: MlflowSettings;
  schemas: Schemas;
  /** The aspects behind the catalog, if it came from files. */
  files?: AspectLog;
  /** Their paths. */
  from?: readonly string[];
  /** What the server has so far refused to list, in words. */
  unlisted: readonly string[];
  gmsSettings(): Promise<GmsSettings>;
  /** The configured server, also beside files. Always the same client. */
  connect(): Promise<Gms>;
}

export async function openCatalog(options: CatalogOptions, warn: (message: string) => void): Promise<OpenCatalog> {
  const configuration = await readConfiguration(options.config, process.env);
  const { policy, hash: policyHash, file, pack = 'default' } = await policyOf(configuration, options.policy);
  const now = options.now?.getTime() ?? Date.now();
  const projection = { prefix: configuration.file.prefix, now };

  const unlisted: string[] = [];
  const onUnlisted = (message: string): void => {
    unlisted.push(message);
    warn(message);
  };
  const gmsSettings = async (): Promise<GmsSettings> =>
    options.datahub ?? resolveGms(configuration.file, configuration.variables);
  const server =
    options.from || variable(configuration.variables, 'REGATE_ANY_CATALOG', z.stringbool()) ? undefined : gmsSettings;
  const memory =
    options.state === undefined ? undefined : await readExportedMemory(options.state, policy, warn, server);
  let gms: Promise<Gms> | undefined;
  const connect = (): Promise<Gms> =>
    (gms ??= gmsSettings().then((settings) => new Gms(settings, undefined, onUnlisted)));

  const { from } = options;
  const files = from && (await readAspects(from, projection));
  const address = options.mlflow ?? (files ? 'off' : configuration.file.mlflow.url);
  const mlflow = mlflowSettingsOf(address, configuration.variables);
  const inFiles = files?.toFacts();
  const inDataHub = inFiles ?? (await GmsCatalog.open(await connect(), projection));
  const live = inDataHub instanceof GmsCatalog ? inDataHub : undefined;
  const catalog = mlflow
    ? // Loaded only now, so that a check without MLflow does not pay for its HTTP client.
      {
        ...(await import('../../mlflow/catalog.ts')).withMlflow(inDataHub, mlflow),
        models: () => inDataHub.models(),
        hidden: () => live?.hidden() ?? [],
      }
    : inDataHub;
  async function* schemas(): ReturnType<Schemas> {
    if (inFiles)
      return yield* inFiles
        .datasets()
        .map((urn) => ({ urn, paths: pathsIn(inFiles.entity(urn).facts.schemaMetadata) }));
    yield* schemasIn(await connect());
  }
  const source = files ? 'files' : 'live';
  return {
    configuration,
    policy,
    policyHash,
    policyName: file === undefined ? pack : relative('.', file),
    memory,
    now,
    projection,
    source,
    catalog,
    live,
    mlflowSettings: mlflow,
    schemas,
    files,
    from,
    unlisted,
    gmsSettings,
    connect,
  };
}

/** The catalog and the policy as the gate is to see them: with a watcher's baselines and waivers, if there are any. */
export function withMemory({ catalog, policy, memory }: Pick<OpenCatalog, 'catalog' | 'policy' | 'memory'>): {
  catalog: CatalogSource;
  policy: Policy;
} {
  if (!memory) return { catalog, policy };
  return { catalog: memory.addTo(catalog), policy: { ...policy, waivers: [...policy.waivers, ...memory.waivers] } };
}
