import { copyFile, cp, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type DataHubPython, datahubPython } from '../python/environment.ts';
import { disposable } from '../services/at-exit.ts';
import { startPostgres } from '../services/postgres.ts';
import { freePorts, loopback, run, startChild, untilReady } from '../services/processes.ts';

export type Connector = 'postgres' | 'dbt' | 'mlflow' | 'feast';

/** What an ML team does, each with the real tool, in a copy of `project/`. */
export interface Team {
  /** Puts this file of SQL in the place of the dbt model `customer_features`. */
  editFeatures(file: string): Promise<void>;
  buildWithDbt(): Promise<void>;
  applyFeast(): Promise<unknown>;
  train(...args: string[]): Promise<unknown>;
  ingest(connector: Connector): Promise<unknown>;
  /** As in a pull request: runs dbt's connector into a file, and gives its path. */
  ingestDbtToFile(): Promise<string>;
  /** Names the owner of the model's group in DataHub, which MLflow's connector does not. */
  claimModel(): Promise<unknown>;
  stop(): Promise<void>;
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

const GROUP = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';

/** Its first start also compiles it. */
const MLFLOW_START_MS = 5 * 60_000;

const NOTHING_CALLS_HOME = {
  DO_NOT_TRACK: 'true',
  DATAHUB_TELEMETRY_ENABLED: 'false',
  DBT_SEND_ANONYMOUS_USAGE_STATS: 'false',
  FEAST_USAGE: 'False',
  MLFLOW_DISABLE_TELEMETRY: 'true',
  MLFLOW_MODEL_CATALOG_URI: '',
};

/** Two environments, as a team would have: DataHub's connectors hold MLflow and Feast at older releases. */
function installTools(): Promise<[tools: DataHubPython, connectors: DataHubPython]> {
  const install = (name: string): Promise<DataHubPython> =>
    datahubPython({ name: `walkthrough-${name}`, requirements: here(`requirements-${name}.txt`) });
  return Promise.all([install('tools'), install('connectors')]);
}

/** Starts the team's warehouse, with its raw tables loaded, and its MLflow server. */
export async function startTeam(gmsUrl: string): Promise<Team> {
  const [tools, connectors] = await installTools();
  const folder = await mkdtemp(join(tmpdir(), 'regate-walkthrough-'));
  const copy = disposable(folder);
  await cp(here('project'), folder, { recursive: true });
  const postgres = await startPostgres();
  const [port] = await freePorts(1);

  // Nothing is inherited, so that a developer's own variables cannot point a tool at a real server.
  const within = ({ python }: DataHubPython, subfolder = '.'): { cwd: string; env: NodeJS.ProcessEnv } => ({
    cwd: join(folder, subfolder),
    env: {
      ...NOTHING_CALLS_HOME,
      ...postgres.variables,
      PATH: [dirname(python), postgres.programs, process.env.PATH].join(delimiter),
      HOME: folder,
      DATAHUB_GMS_URL: gmsUrl,
      MLFLOW_TRACKING_URI: `http://${loopback}:${port}`,
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: 'false',
    },
  });

  await run('createdb', ['shop'], within(tools));
  await run('psql', ['--set', 'ON_ERROR_STOP=1', '--file', 'raw.sql', 'shop'], within(tools));
  const serving = ['--host', loopback, '--port', `${port}`, '--workers', '1'];
  const mlflow = startChild('mlflow', ['server', ...serving, '--backend-store-uri', 'sqlite:///mlflow.db'], {
    ...within(tools),
    endSignal: 'SIGTERM',
  });
  await untilReady('MLflow', mlflow, () => mlflow.output().includes('Uvicorn running'), MLFLOW_START_MS);

  const ingest = (recipe: string): Promise<string> =>
    run(connectors.datahub, ['ingest', '-c', `recipes/${recipe}.yml`], within(connectors));

  return {
    editFeatures: (file) => copyFile(here(file), join(folder, 'dbt/models/marts/customer_features.sql')),
    async buildWithDbt() {
      const dbt = (...args: string[]): Promise<string> => run('dbt', args, within(tools, 'dbt'));
      await dbt('source', 'freshness');
      await dbt('build');
      // Compiling again would overwrite the results of the tests.
      await dbt('docs', 'generate', '--no-compile');
    },
    applyFeast: () => run('feast', ['apply'], within(tools, 'feast')),
    train: (...args) => run('python', ['train.py', ...args], within(tools)),
    ingest,
    async ingestDbtToFile() {
      await ingest('dbt-to-file');
      return join(folder, 'dbt.json');
    },
    claimModel: () =>
      run(connectors.datahub, ['put', '--urn', GROUP, '--aspect', 'ownership', '-d', 'owner.json'], within(connectors)),
    async stop() {
      await Promise.all([mlflow.kill(), postgres.stop()]);
      copy.remove();
    },
  };
}
