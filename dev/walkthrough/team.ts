import { copyFile, cp, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type DataHubPython, datahubPython } from '../python/environment.ts';
import { disposable } from '../services/at-exit.ts';
import { startMlflow } from '../services/mlflow.ts';
import { startPostgres } from '../services/postgres.ts';
import { run } from '../services/processes.ts';

export type Connector = 'postgres' | 'dbt' | 'mlflow' | 'feast';

/** What an ML team does, each with the real tool, in a copy of `project/`. */
export interface Team {
  mlflowUrl: string;
  /** Puts this file of SQL in the place of the dbt model `customer_features`. */
  editFeatures(file: string): Promise<void>;
  buildWithDbt(): Promise<void>;
  applyFeast(): Promise<unknown>;
  /** With no columns, the first versions of all the models. Otherwise a new version of `churn`. */
  train(...columns: string[]): Promise<unknown>;
  moveChampion(version: number): Promise<unknown>;
  deleteVersion(version: number): Promise<unknown>;
  ingest(connector: Connector): Promise<unknown>;
  /** As in a pull request: runs dbt's connector into a file, and gives its path. */
  ingestDbtToFile(): Promise<string>;
  /** Makes the team a group in DataHub, as a sign-in provider's connector would. */
  joinDataHub(): Promise<unknown>;
  stop(): Promise<void>;
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

const TEAM = 'urn:li:corpGroup:ml-platform';

const NOTHING_CALLS_HOME = {
  DO_NOT_TRACK: 'true',
  DATAHUB_TELEMETRY_ENABLED: 'false',
  DBT_SEND_ANONYMOUS_USAGE_STATS: 'false',
  FEAST_USAGE: 'False',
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
  const [postgres, mlflow] = await Promise.all([startPostgres(), startMlflow(tools)]);

  // Nothing is inherited, so that a developer's own variables cannot point a tool at a real server.
  const within = ({ python }: DataHubPython, subfolder = '.'): { cwd: string; env: NodeJS.ProcessEnv } => ({
    cwd: join(folder, subfolder),
    env: {
      ...NOTHING_CALLS_HOME,
      ...postgres.variables,
      PATH: [dirname(python), postgres.programs, process.env.PATH].join(delimiter),
      HOME: folder,
      DATAHUB_GMS_URL: gmsUrl,
      ...mlflow.variables,
    },
  });

  await run('createdb', ['shop'], within(tools));
  await run('psql', ['--set', 'ON_ERROR_STOP=1', '--file', 'raw.sql', 'shop'], within(tools));
  const withClient = (call: string): Promise<string> =>
    run('python', ['-c', `import mlflow; mlflow.MlflowClient().${call}`], within(tools));

  const ingest = (recipe: string): Promise<string> =>
    run(connectors.datahub, ['ingest', '-c', `recipes/${recipe}.yml`], within(connectors));

  return {
    mlflowUrl: mlflow.url,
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
    moveChampion: (version) => withClient(`set_registered_model_alias('churn', 'champion', ${version})`),
    deleteVersion: (version) => withClient(`delete_model_version('churn', ${version})`),
    ingest,
    async ingestDbtToFile() {
      await ingest('dbt-to-file');
      return join(folder, 'dbt.json');
    },
    joinDataHub: () =>
      run(
        connectors.datahub,
        ['put', '--urn', TEAM, '--aspect', 'corpGroupInfo', '-d', 'team.json'],
        within(connectors),
      ),
    async stop() {
      await Promise.all([mlflow.stop(), postgres.stop()]);
      copy.remove();
    },
  };
}
