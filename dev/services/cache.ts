import { mkdir, mkdtemp, readFile, realpath, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { disposable } from './at-exit.ts';
import { findOnPath, run } from './processes.ts';

export const cacheDirectory = fileURLToPath(new URL('../../.cache', import.meta.url));

export interface Download {
  /** Its name under `.cache/`. */
  name: string;
  /** Text that changes whenever the contents should. */
  recipe: string;
  /** Creates `directory`, which does not exist yet, and fills it. */
  fill(directory: string): Promise<unknown>;
}

/**
 * Fetches something once and returns its directory.
 *
 * Python and conda environments break when moved, so each attempt is built where it will stay. The link that gives it
 * its name comes last, so an interrupted attempt is never found.
 */
export async function cached(download: Download): Promise<string> {
  const link = join(cacheDirectory, download.name);
  const fetchedFor = await readFile(join(link, '.recipe'), 'utf8').catch(() => undefined);
  if (fetchedFor === download.recipe) return realpath(link);

  console.error(`Fetching ${download.name} into .cache/ (first run only)`);
  await mkdir(cacheDirectory, { recursive: true });
  const attempt = await mkdtemp(`${link}-`);
  const leftovers = disposable(attempt);
  const contents = join(attempt, 'contents');
  try {
    await download.fill(contents);
    await writeFile(join(contents, '.recipe'), download.recipe);
    await symlink(join(basename(attempt), 'contents'), join(attempt, 'link'));
    await rename(join(attempt, 'link'), link);
  } catch (error) {
    leftovers.remove();
    throw error;
  }
  leftovers.keep();
  return contents;
}

/** An environment with these conda-forge packages, or undefined if there is no conda client or it cannot get them. */
export async function fromCondaForge(name: string, packages: string[]): Promise<string | undefined> {
  const client = await findOnPath('micromamba', 'mamba', 'conda');
  if (!client) return undefined;
  return cached({
    name,
    recipe: packages.join(' '),
    fill: (directory) =>
      run(client, [
        'create',
        '--yes',
        '--prefix',
        directory,
        '--override-channels',
        '--channel',
        'conda-forge',
        ...packages,
      ]),
  }).catch(reportFailedFetch);
}

/** For a source that has a fallback: says why it failed, and lets the next one be tried. */
export function reportFailedFetch(error: unknown): undefined {
  console.error(error instanceof Error ? error.message : error);
  return undefined;
}
