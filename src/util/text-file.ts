import { readFile, stat } from 'node:fs/promises';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { SetupError, reasonOf } from '../core/support/errors.ts';

const MAX_FILE_MEBIBYTES = 400;

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

/** Reads UTF-8, or the encoding that a byte order mark names. */
export async function readTextFile(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > MAX_FILE_MEBIBYTES * 2 ** 20) {
      throw new Error(`it is larger than ${MAX_FILE_MEBIBYTES} MiB`);
    }
    return legacyHookDecode(await readFile(path), 'utf-8');
  } catch (error) {
    throw cannotRead(path, error);
  }
}

export function cannotRead(path: string, error: unknown): SetupError {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  return new SetupError(`Cannot read ${path}: ${READ_FAILURES[code] ?? reasonOf(error)}.`);
}
