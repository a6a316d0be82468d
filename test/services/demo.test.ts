import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { findRedisServer } from '../../dev/services/redis.ts';
import { scratchFolder } from '../support/gate.ts';

test('where there is no Java, the demo says so and tells its story over the HTTP feed', async () => {
  const onlyRedis = scratchFolder();
  const launcher = `#!/bin/sh\nPATH='${process.env.PATH}' exec '${await findRedisServer()}' "$@"\n`;
  writeFileSync(join(onlyRedis, 'redis-server'), launcher, { mode: 0o755 });

  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'dev/demo/main.ts', '--json'], {
    env: { PATH: onlyRedis },
    timeout: 110_000,
  });
  expect(stdout).toMatch(/Kafka needs Java.*HTTP event feed instead/);
  expect(JSON.parse(stdout.trim().split('\n').at(-1)!)).toMatchObject({
    source: 'http',
    diffs: 7,
    slackMessages: 2,
    outputsOnReplay: 0,
  });
});
