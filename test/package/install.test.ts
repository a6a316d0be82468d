import { cpSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import { INGESTED_AT } from '../../dev/harness/estate.ts';
import { run, startChild } from '../../dev/services/processes.ts';
import { startRedis } from '../../dev/services/redis.ts';
import { healthy, scratchFile, scratchFolder } from '../support/gate.ts';

const NOT_COPIED = ['.git', '.cache', 'node_modules', 'dist'];
const FLAGS = ['--no-audit', '--no-fund'];

/** The working tree, so that what is not yet committed is tested too. */
function copyOfCheckout() {
  const copy = scratchFolder();
  for (const name of readdirSync('.').filter((each) => !NOT_COPIED.includes(each)))
    cpSync(name, join(copy, name), { recursive: true });
  return copy;
}

const filesIn = (folder: string) =>
  readdirSync(folder)
    .filter((name) => name !== 'node_modules')
    .flatMap((name) =>
      name.includes('.')
        ? name
        : readdirSync(join(folder, name), { recursive: true, encoding: 'utf8' }).map((file) => `${name}/${file}`),
    )
    .filter((path) => /\.\w+$/.test(path));

async function expectWorking(installed: string, command: string) {
  const files = filesIn(installed);
  const belongs =
    /^(package\.json|(README|CHANGELOG)\.md|config\/.*|src\/store\/lua\/[\w-]+\.lua|dist\/browser\/\w+\.(js|css)|dist\/(src|workers|chunks)\/.*\.(js|d\.ts))$/;
  expect(files.filter((path) => !belongs.test(path))).toEqual([]);

  const hub = await startDataHub({ indexLagMs: 0 });
  onTestFinished(() => hub.stop());
  await hub.upsertAll(healthy(Date.now()), { at: INGESTED_AT });
  await hub.indexed();
  const watcher = startChild(command, ['watch'], {
    cwd: scratchFolder(),
    env: {
      PATH: process.env.PATH,
      DATAHUB_GMS_URL: hub.url,
      REGATE_SOURCE: 'http',
      REGATE_HTTP_PORT: '0',
      REDIS_URL: (await redis()).url,
      REGATE_POLICY: 'strict',
    },
  });
  onTestFinished(() => watcher.kill());
  await expect.poll(() => watcher.output()).toContain('"after":"unknown"');

  // Many are loaded only when they are needed, and would otherwise miss a dependency much later.
  const modules = files.filter((path) => path.endsWith('.js') && !/dist\/browser|cli\/main|github\/action/.test(path));
  const imports = modules.map((path) => `import '${pathToFileURL(join(installed, path)).href}';`);
  await run(process.execPath, [scratchFile('all.mjs', imports.join('\n'))], {});
}

async function redis() {
  const server = await startRedis();
  onTestFinished(() => server.stop());
  return server;
}

test('the tarball of `npm pack`, installed globally, watches', async () => {
  const [checkout, prefix] = [copyOfCheckout(), scratchFolder()];
  cpSync('node_modules', join(checkout, 'node_modules'), { recursive: true, verbatimSymlinks: true });
  mkdirSync(join(checkout, 'dist'));
  scratchFile('left-by-an-earlier-build.js', '', join(checkout, 'dist'));
  await run('npm', ['pack'], { cwd: checkout });
  const tarball = readdirSync(checkout).find((name) => name.endsWith('.tgz'))!;
  await run('npm', ['install', '--global', '--prefix', prefix, ...FLAGS, `./${tarball}`], { cwd: checkout });
  rmSync(checkout, { recursive: true });

  const installed = join(prefix, 'lib/node_modules/datahub-regate');
  await expectWorking(installed, join(prefix, 'bin/regate'));
});

test.for(['globally', 'into a project'])('installed from a git URL %s, it watches', async (how) => {
  const [repository, project] = [copyOfCheckout(), scratchFolder()];
  const git = (...args: string[]) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false', ...args], {
      cwd: repository,
    });
  await git('init');
  await git('add', '.');
  await git('commit', '--no-verify', '-m', 'The working tree');
  scratchFile('package.json', '{}', project);
  const [flags, installed, command] =
    how === 'globally'
      ? [['--global', '--prefix', project], 'lib/node_modules/datahub-regate', 'bin/regate']
      : [[], 'node_modules/datahub-regate', 'node_modules/.bin/regate'];
  await run('npm', ['install', ...flags, ...FLAGS, `git+${pathToFileURL(repository).href}`], { cwd: project });
  rmSync(repository, { recursive: true });
  await expectWorking(join(project, installed), join(project, command));
});
