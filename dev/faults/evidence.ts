import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import type { Scene } from './injector.ts';

/** Writes what it takes to diagnose a run into a folder that stays, and returns its path. It also runs at exit. */
export function keepEvidence(seed: number, scene: Scene, more: Record<string, unknown>): string {
  const { stage, fleet, traffic, timeline } = scene;
  const asLines = (items: readonly unknown[]): string => items.map((item) => `${JSON.stringify(item)}\n`).join('');
  const files = [
    ['timeline.txt', timeline.toString()],
    ['slack.jsonl', asLines(traffic.posts)],
    ['diffs.jsonl', asLines(fleet.members.flatMap(({ process }) => process.diffs))],
    ['gms-writes.jsonl', asLines(stage.hub.requests.filter(({ write }) => write))],
    ...fleet.members.map(({ name, process }) => [`${name}.log`, asLines(process.logs)]),
    ...Object.entries(more).map(([name, value]) => [`${name}.json`, JSON.stringify(value, undefined, 1)]),
  ];
  const folder = mkdtempSync(join(tmpdir(), `regate-faults-${seed}-`));
  for (const [name = '', text = ''] of files) writeFileSync(join(folder, name), text);
  return folder;
}

/** Every key but the streams. It is for the person who diagnoses, and no comparison reads it. */
export async function dumpOf(redis: Redis): Promise<Record<string, unknown>> {
  const readers: Record<string, (key: string) => Promise<unknown>> = {
    string: (key) => redis.get(key),
    hash: (key) => redis.hgetall(key),
    list: (key) => redis.lrange(key, 0, -1),
    set: (key) => redis.smembers(key),
    zset: (key) => redis.zrangebyscore(key, '-inf', '+inf', 'WITHSCORES'),
  };
  const keys = (await redis.keys('*')).sort();
  return Object.fromEntries(
    await Promise.all(keys.map(async (key) => [key, await readers[await redis.type(key)]?.(key)] as const)),
  );
}
