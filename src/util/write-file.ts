import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { SetupError } from '../core/support/errors.ts';

const WRITE_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
};

/** Until the whole text is on disk, the path keeps what it held before. It is private, unless it is to be `like` a file. */
export async function writeAtomically(path: string, text: AsyncIterable<string> | Buffer, like?: Stats): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const partial = `${target}.${randomBytes(4).toString('hex')}.partial`;
  try {
    // A pipe or a device must be written to, not replaced.
    if ((await stat(path).catch(() => undefined))?.isFile() === false) return await writeFile(path, text);
    const file = await open(partial, 'wx', 0o600);
    try {
      await writeFile(file, text);
      if (like) {
        // Only root may give a file away, but any member of its group may keep that.
        await file
          .chown(like.uid, like.gid)
          .catch(() => file.chown(-1, like.gid))
          .catch(() => {});
        await file.chmod(like.mode);
      }
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    throw cannotWrite(path, error);
  }
}

/** An error that is not the file system's stays as it is. */
export function cannotWrite(path: string, error: unknown): unknown {
  const { code = '', syscall, message } = error as NodeJS.ErrnoException;
  return syscall ? new SetupError(`Cannot write ${path}: ${WRITE_FAILURES[code] ?? message}.`) : error;
}
