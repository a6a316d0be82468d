import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type DataHubPython, datahubPython } from '../python/environment.ts';
import { disposable } from './at-exit.ts';
import { freePorts, loopback, startChild, untilReady } from './processes.ts';

export interface MlflowServer {
  url: string;
  /** For a Python program that logs to it. */
  variables: Record<string, string>;
  stop(): Promise<void>;
}

/** Its first start also compiles it. */
const START_TIMEOUT_MS = 5 * 60_000;
const MAX_ATTEMPTS = 3;

export function mlflowPython(): Promise<DataHubPython> {
  const requirements = fileURLToPath(new URL('../python/requirements-mlflow.txt', import.meta.url));
  return datahubPython({ name: 'mlflow', requirements });
}

/** A real MLflow with an empty SQLite store. Nothing is inherited, so that no variable can point it at a real one. */
export async function startMlflow(environment: DataHubPython): Promise<MlflowServer> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnAFreePort(environment);
    } catch (error) {
      // It binds only at the end of a slow start, by when another process may have been given the port.
      if (attempt === MAX_ATTEMPTS || !String(error).includes('address already in use')) throw error;
    }
  }
}

async function startOnAFreePort({ python }: DataHubPython): Promise<MlflowServer> {
  const folder = await mkdtemp(join(tmpdir(), 'regate-mlflow-'));
  const store = disposable(folder);
  const [port] = await freePorts(1);
  const url = `http://${loopback}:${port}`;
  const variables = {
    MLFLOW_TRACKING_URI: url,
    DO_NOT_TRACK: 'true',
    MLFLOW_DISABLE_TELEMETRY: 'true',
    MLFLOW_MODEL_CATALOG_URI: '',
  };
  const args = [
    '--host',
    loopback,
    '--port',
    `${port}`,
    '--workers',
    '1',
    '--backend-store-uri',
    'sqlite:///mlflow.db',
  ];
  const server = startChild('mlflow', ['server', ...args], {
    cwd: folder,
    env: {
      ...variables,
      PATH: [dirname(python), process.env.PATH].join(delimiter),
      HOME: folder,
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: 'false',
    },
    endSignal: 'SIGTERM',
  });
  await untilReady('MLflow', server, () => server.output().includes('Uvicorn running'), START_TIMEOUT_MS);
  return {
    url,
    variables,
    async stop() {
      await server.kill();
      store.remove();
    },
  };
}
