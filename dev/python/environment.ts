import { mkdir, readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheDirectory, cached } from '../services/cache.ts';
import { findOnPath, run } from '../services/processes.ts';

export interface DataHubPython {
  python: string;
  /** The CLI. It finds its interpreter through `env`. */
  datahub: string;
  env: NodeJS.ProcessEnv;
}

const CLI_REQUIREMENTS = fileURLToPath(new URL('requirements.txt', import.meta.url));

/** DataHub's own CLI and SDK, or what other requirements list, installed into `.cache/` on first use. */
export async function datahubPython({ name = 'python', requirements = CLI_REQUIREMENTS } = {}): Promise<DataHubPython> {
  const recipe = await readFile(requirements, 'utf8');
  const venv = await cached({ name, recipe, fill: (directory) => install(directory, requirements) });
  const home = join(cacheDirectory, 'python-home');
  await mkdir(home, { recursive: true });

  // A developer's own settings could send a test's writes to a real DataHub.
  const inherited = Object.entries(process.env).filter(([variable]) => !variable.startsWith('DATAHUB_'));
  return {
    python: join(venv, 'bin', 'python'),
    datahub: fileURLToPath(new URL('datahub', import.meta.url)),
    env: {
      ...Object.fromEntries(inherited),
      PATH: [join(venv, 'bin'), process.env.PATH].join(delimiter),
      HOME: home,
      // Nothing is compiled at installation, so what is used must be kept.
      PYTHONDONTWRITEBYTECODE: undefined,
      DATAHUB_TELEMETRY_ENABLED: 'false',
    },
  };
}

async function install(venv: string, requirements: string): Promise<void> {
  const python = await findOnPath('python3');
  if (!python) throw new Error("DataHub's CLI needs Python 3 with its venv module: install `python3` and try again.");
  await run(python, ['-m', 'venv', venv]);
  await run(join(venv, 'bin', 'python'), [
    '-m',
    'pip',
    'install',
    '--quiet',
    '--no-compile',
    '--disable-pip-version-check',
    '-r',
    requirements,
  ]);
}
