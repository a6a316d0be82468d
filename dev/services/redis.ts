import { mkdir, mkdtemp, readdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { disposable } from './at-exit.ts';
import { cached, fromCondaForge, reportFailedFetch } from './cache.ts';
import type { Certificates } from './certificates.ts';
import { type Child, findOnPath, freePorts, loopback, restartable, run, startChild, untilReady } from './processes.ts';

export interface RedisServer {
  url: string;
  /** Kills the server, and starts it again on its data once `whileDown` has ended. */
  restart(whileDown?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

/** The absolute path of a Redis or Valkey server, fetched into `.cache/` if none is installed. */
export async function findRedisServer(): Promise<string> {
  const installed = await findOnPath('redis-server', 'valkey-server');
  if (installed) return installed;

  const prefix = (await fromCondaForge('redis', ['redis-server'])) ?? (await fromApt());
  if (prefix) return join(prefix, 'bin', 'redis-server');

  const install = process.platform === 'darwin' ? 'brew install redis' : 'sudo apt-get install redis-server';
  throw new Error(`Redis is not installed and could not be fetched: run \`${install}\` and try again.`);
}

/** Starts an empty Redis that keeps nothing on disk, unless `settings` such as `--appendonly yes` say so. */
export async function startRedis(settings: readonly string[] = []): Promise<RedisServer> {
  const command = await findRedisServer();
  const [port] = await freePorts(1);
  const directory = await mkdtemp(join(tmpdir(), 'regate-redis-'));
  const data = disposable(directory);
  const start = async (): Promise<Child> => {
    const args = ['--bind', loopback, '--port', `${port}`, '--save', '', ...settings];
    const child = startChild(command, args, { cwd: directory });
    await untilReady('Redis', child, () => child.output().includes('Ready to accept connections'));
    return child;
  };
  return {
    url: `redis://${loopback}:${port}`,
    ...(await restartable(start, data)),
  };
}

/** Settings for a second port, with TLS. Replicas and sentinels use it too. */
export function tlsPort(port: number, { ca, server }: Certificates, { wantsCertificate = false } = {}): string[] {
  return Object.entries({
    'tls-port': `${port}`,
    'tls-cert-file': server.certificate,
    'tls-key-file': server.key,
    'tls-ca-cert-file': ca,
    'tls-auth-clients': wantsCertificate ? 'yes' : 'no',
    'tls-replication': 'yes',
  }).flatMap(([name, value]) => [`--${name}`, value]);
}

/** Starts a sentinel with these lines of configuration, which include its port. */
export async function startSentinel(
  lines: readonly string[],
  settings: readonly string[] = [],
): Promise<Pick<RedisServer, 'stop'>> {
  const directory = await mkdtemp(join(tmpdir(), 'regate-sentinel-'));
  const data = disposable(directory);
  await writeFile(join(directory, 'sentinel.conf'), [`bind ${loopback}`, ...lines].join('\n'));
  const child = startChild(await findRedisServer(), ['sentinel.conf', '--sentinel', ...settings], { cwd: directory });
  await untilReady('Sentinel', child, () => child.output().includes('+monitor'));
  return {
    async stop() {
      await child.kill();
      data.remove();
    },
  };
}

async function fromApt(): Promise<string | undefined> {
  if (!(await findOnPath('apt-get'))) return undefined;
  return cached({ name: 'redis-deb', recipe: 'redis-server', fill: unpackDebianPackages }).catch(reportFailedFetch);
}

/** Unpacks what `apt-get install redis-server` would install, which needs no root. */
async function unpackDebianPackages(directory: string): Promise<void> {
  const plan = await run('apt-get', ['install', '--simulate', '-qq', '--no-install-recommends', 'redis-server']);
  const missing = plan.match(/(?<=^Inst )\S+/gm) ?? [];
  await mkdir(join(directory, 'bin'), { recursive: true });
  await run('apt-get', ['download', ...new Set(['redis-server', 'redis-tools', ...missing])], { cwd: directory });
  for (const file of await readdir(directory)) {
    if (file.endsWith('.deb')) await run('dpkg', ['-x', file, '.'], { cwd: directory });
  }

  const launcher = join(directory, 'bin', 'redis-server');
  const script = [
    '#!/bin/sh',
    'root=$(dirname "$0")/..',
    'for libraries in "$root"/usr/lib/*-linux-*; do export LD_LIBRARY_PATH="$libraries"; done',
    'exec "$root/usr/bin/redis-server" "$@"',
  ];
  await writeFile(launcher, script.join('\n'), { mode: 0o755 });
  await run(launcher, ['--version']);
}
