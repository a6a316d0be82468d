import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startChild } from '../../dev/services/processes.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { scratchFolder } from '../support/gate.ts';
import { openStage } from '../support/stage.ts';

// No container engine is needed: these check what the two files say against what the watcher needs.

test("the files that the Dockerfile's last stage copies are enough to watch", async () => {
  const lastStage = readFileSync('Dockerfile', 'utf8')
    .split(/^FROM .*$/m)
    .at(-1)!;
  const app = scratchFolder();
  for (const [, source, target] of lastStage.matchAll(/^COPY (?:--from=build \/app\/)?(\S+) (\S+)$/gm)) {
    const destination = join(app, target === './' ? source! : target!);
    mkdirSync(dirname(destination), { recursive: true });
    if (source === 'node_modules') symlinkSync(resolve(source), destination);
    else cpSync(source!, destination, { recursive: true });
  }
  const [, ...args] = ['ENTRYPOINT', 'CMD'].flatMap((word) =>
    JSON.parse(new RegExp(`^${word} (.*)$`, 'm').exec(lastStage)![1]!),
  );

  const { hub, redisServer } = await openStage();
  const watcher = startChild(
    process.execPath,
    args.map((arg: string) => arg.replace('/app', app)),
    {
      cwd: app,
      env: {
        DATAHUB_GMS_URL: hub.url,
        KAFKA_BOOTSTRAP_SERVER: inject('brokers').join(),
        METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME: hub.topics.versioned,
        METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME: hub.topics.timeseries,
        REDIS_URL: redisServer.url,
      },
    },
  );
  onTestFinished(() => watcher.kill());
  await expect.poll(() => watcher.output()).toContain('"after":"pass"');
});

test("Compose's variables point the watcher at the quickstart and at the Redis beside it", async () => {
  const { services, networks } = parse(readFileSync('docker-compose.yml', 'utf8'));
  const variables = Object.entries<string>(services.watcher.environment).map(([name, value]) => [
    name,
    value.replace(/^\$\{\w+:-(.*)\}$/, '$1'),
  ]);
  const settings = await watchSettingsOf(await readConfiguration(undefined, Object.fromEntries(variables)));

  expect(settings).toMatchObject({
    kafka: { brokers: ['broker:29092'], registry: { url: 'http://datahub-gms:8080/schema-registry/api' } },
    writeBack: { mode: 'dry-run' },
  });
  expect(services).toHaveProperty(new URL(settings.redis.connection!.url).hostname);
  expect(services.watcher.networks.map((name: string) => networks[name]?.name)).toContain('datahub_network');
});
