import { chmod, chown, mkdtemp, readdir, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { disposable } from './at-exit.ts';
import { fromCondaForge } from './cache.ts';
import { findOnPath, freePorts, loopback, run, startChild, untilReady } from './processes.ts';

export interface PostgresServer {
  /** The folder of its programs, `psql` among them. */
  programs: string;
  /** What PostgreSQL's own clients read. Any password is accepted. */
  variables: Record<'PGHOST' | 'PGPORT' | 'PGUSER' | 'PGPASSWORD', string>;
  stop(): Promise<void>;
}

const DEBIAN_RELEASES = '/usr/lib/postgresql';
const NOBODY = { uid: 65_534, gid: 65_534 };
const USER = 'analytics';

/** Starts an empty PostgreSQL. It refuses to run as root, so root runs it as nobody. */
export async function startPostgres(): Promise<PostgresServer> {
  const programs = await findPrograms();
  const [port] = await freePorts(1);
  const directory = await mkdtemp(join(tmpdir(), 'regate-postgres-'));
  const data = disposable(directory);
  const account = process.getuid?.() === 0 ? NOBODY : undefined;
  if (account) await chown(directory, account.uid, account.gid);

  const options = { ...account, cwd: directory, env: { LC_ALL: 'C' } };
  await run(join(programs, 'initdb'), ['-D', '.', '-U', USER, '-A', 'trust', '-E', 'UTF8', '--no-sync'], options);
  const args = ['-D', '.', '-h', loopback, '-p', `${port}`, '-k', '', '-F', '-c', 'dynamic_shared_memory_type=mmap'];
  const server = startChild(join(programs, 'postgres'), args, { ...options, endSignal: 'SIGQUIT' });
  await untilReady('PostgreSQL', server, () => server.output().includes('ready to accept connections'));
  return {
    programs,
    variables: { PGHOST: loopback, PGPORT: `${port}`, PGUSER: USER, PGPASSWORD: 'unchecked' },
    async stop() {
      await server.kill();
      data.remove();
    },
  };
}

async function findPrograms(): Promise<string> {
  // Debian keeps the server's programs off the PATH.
  const releases = await readdir(DEBIAN_RELEASES).catch(() => []);
  const initdb = await findOnPath('initdb', ...releases.map((release) => join(DEBIAN_RELEASES, release, 'bin/initdb')));
  if (initdb) return dirname(await realpath(initdb));

  const prefix = await fromCondaForge('postgres', ['postgresql']);
  if (prefix) {
    // A download's folder is private, and the server may run as another user.
    await chmod(dirname(prefix), 0o755);
    return join(prefix, 'bin');
  }
  const install = process.platform === 'darwin' ? 'brew install postgresql' : 'sudo apt-get install postgresql';
  throw new Error(`PostgreSQL is not installed and could not be fetched: run \`${install}\` and try again.`);
}
