import { cp, mkdtemp, readFile, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleForNode } from '../bundle-node.ts';
import { REGATE } from '../harness/watcher-process.ts';
import { disposable } from '../services/at-exit.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const COPIED = ['package.json', 'tsconfig.json', 'dist/browser', 'config', 'src', 'workers'];

interface Patch {
  file: string;
  find: string;
  put: string;
}

export const GUARDS: Record<string, Patch> = {
  // A rollback or a delete is no longer settled with GMS. Shows as wrong verdicts.
  refetch: {
    file: 'src/store/lua/apply-changes.lua',
    find: "redis.call('HSETNX', prefix .. 'refetch', change.holder, change.cause or '')",
    put: '',
  },
  // A model never gives up its claim on an asset. Shows as wrong tags.
  'release-claims': {
    file: 'src/store/lua/commit-verdicts.lua',
    find: "redis.call('HDEL', prefix .. 'claims:' .. target, model)",
    put: '',
  },
  // A post that Slack refused is recorded as sent. Shows as lost alerts.
  'slack-retry': {
    file: 'src/sinks/slack/client.ts',
    find: 'return await this.#post(destination, message, thread);',
    put: 'return await this.#post(destination, message, thread).catch(() => undefined);',
  },
};

/** The path of the command in a temporary build that lacks the guard. */
export async function buildWithout(guard: string): Promise<string> {
  const patch = Object.hasOwn(GUARDS, guard) ? GUARDS[guard] : undefined;
  if (!patch) throw new Error(`There is no guard ${guard}; choose from ${Object.keys(GUARDS).join(', ')}.`);
  const parts = (await readFile(join(ROOT, patch.file), 'utf8')).split(patch.find);
  if (parts.length !== 2)
    throw new Error(`The guard ${guard} is no longer in ${patch.file} exactly once; update dev/faults/guards.ts.`);

  const copy = await mkdtemp(join(tmpdir(), 'regate-unguarded-'));
  disposable(copy);
  for (const path of COPIED) await cp(join(ROOT, path), join(copy, path), { recursive: true });
  await symlink(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await writeFile(join(copy, patch.file), parts.join(patch.put));
  await bundleForNode(copy);
  return join(copy, relative(ROOT, REGATE));
}
