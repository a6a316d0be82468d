import { cp, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stage } from '../harness/stage.ts';

/** Never rewritten, so that a copy of the file at any instant is the state at some instant. */
export const REDIS_SETTINGS = ['--appendonly', 'yes', '--auto-aof-rewrite-percentage', '0'];

export function restartRedis({ redisServer }: Stage, downMs: number): Promise<void> {
  return redisServer.restart(() => sleep(downMs));
}

/** By a command, which no client notices, or by a restart on an empty disk. */
export async function wipeRedis(stage: Stage, how: 'flush' | 'new disk'): Promise<void> {
  const data = await dataFolderOf(stage);
  if (how === 'flush') await stage.installation.redis.flushall();
  else await stage.redisServer.restart(() => rm(data, { recursive: true }));
}

/** Returns a function that puts the copy back, as a failover to a replica that was behind does. */
export async function snapshotRedis(stage: Stage): Promise<() => Promise<void>> {
  const [data, folder] = await Promise.all([dataFolderOf(stage), mkdtemp(join(stage.folder, 'snapshot-'))]);
  const copy = join(folder, 'data');
  await cp(data, copy, { recursive: true });
  return () =>
    stage.redisServer.restart(async () => {
      await rm(data, { recursive: true });
      await cp(copy, data, { recursive: true });
    });
}

async function dataFolderOf({ installation }: Stage): Promise<string> {
  const setting = async (name: string): Promise<string | undefined> =>
    ((await installation.redis.config('GET', name)) as string[])[1];
  // Before Redis 7 it is one file.
  const [folder, name] = [await setting('dir'), (await setting('appenddirname')) ?? (await setting('appendfilename'))];
  if (!folder || !name) throw new Error('Redis does not say where it keeps its data.');
  return join(folder, name);
}
