import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { fromCondaForge } from '../../dev/services/cache.ts';
import { run } from '../../dev/services/processes.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';

/** Compose reads its file without an engine. */
async function findCompose() {
  if (await run('docker', ['compose', 'version']).catch(() => false)) return ['docker', 'compose'];
  const prefix = await fromCondaForge('docker-compose', ['docker-compose']);
  const program =
    prefix &&
    ['bin', 'lib/docker/cli-plugins'].map((folder) => join(prefix, folder, 'docker-compose')).find(existsSync);
  if (!program) throw new Error('Docker Compose is not installed and could not be fetched; install it and try again.');
  return [program];
}

test('Compose accepts its file, and what it makes of it points the watcher at the quickstart and a lasting Redis', async () => {
  const [program, ...first] = await findCompose();
  const { stdout, stderr } = await promisify(execFile)(program!, [...first, 'config', '--format', 'json'], {
    env: {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      DATAHUB_GMS_URL: 'http://localhost:8080',
      REGATE_WRITE_BACK: 'apply',
      SCHEMA_REGISTRY_URL: 'http://schema-registry:8081',
    },
  });
  expect(stderr).toBe('');
  const { services, networks } = JSON.parse(stdout);
  const { watcher } = services;
  const settings = await watchSettingsOf(await readConfiguration(undefined, watcher.environment));

  expect(settings).toMatchObject({
    kafka: { brokers: ['broker:29092'], registry: { url: 'http://schema-registry:8081' } },
    writeBack: { mode: 'apply' },
    server: { host: '0.0.0.0' },
  });
  expect(Object.keys(watcher.networks).map((name) => networks[name].name)).toContain('datahub_network');
  expect(watcher.ports).toMatchObject([{ host_ip: '127.0.0.1', target: 8484 }]);

  const host = new URL(settings.redis.connection!.url).hostname;
  const redis = services[host];
  expect(watcher.depends_on[host].condition).toBe('service_healthy');
  expect(redis.command.join(' ')).toMatch(/--appendonly yes .*--maxmemory-policy noeviction/);
  expect(redis).toMatchObject({
    volumes: [{ type: 'volume', target: '/data' }],
    healthcheck: { test: expect.any(Array) },
  });
  expect([redis.ports, Object.keys(redis.networks)]).toEqual([undefined, ['default']]);
});
