import { access, constants, open, readFile, realpath, rm, stat } from 'node:fs/promises';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding.js';
import { SetupError } from '../../core/support/errors.ts';
import { cannotWrite, writeAtomically } from '../../util/write-file.ts';
import { addEntries } from './add-entries.ts';

/** Adds entries to a list in a policy file, which keeps its encoding and mode. `record` runs just before it changes. */
export async function addToPolicyFile(
  path: string,
  section: string,
  entries: readonly object[],
  record: () => Promise<void>,
): Promise<void> {
  const refuse = (error: unknown): never => {
    throw cannotWrite(path, error);
  };
  const target = await realpath(path).catch(refuse);
  await access(target, constants.W_OK).catch(refuse);
  // Of two commands at once, the later would otherwise undo the earlier.
  const lockPath = `${target}.lock`;
  const lock = await open(lockPath, 'wx').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') return refuse(error);
    throw new SetupError(`Another command is writing ${path}; try again, or if none is running, delete ${lockPath}.`);
  });
  try {
    const bytes = await readFile(target);
    const [text, encoding] = [legacyHookDecode(bytes, 'utf-8'), getBOMEncoding(bytes)];
    if (!encoded(text, encoding).equals(bytes))
      throw new SetupError(`${path} is not in UTF-8, and writing it would spoil some characters; save it as UTF-8.`);
    const edited = addEntries(text, section, entries);
    if (edited === undefined)
      throw new SetupError(
        `Cannot add to ${section} in ${path} and leave the rest as it is; leave out --write and paste the entries.`,
      );
    await record();
    await writeAtomically(target, encoded(edited, encoding), await stat(target));
  } finally {
    await lock.close();
    await rm(lockPath, { force: true });
  }
}

/** `marked` is the encoding that the file's byte order mark names. */
function encoded(text: string, marked: string | null): Buffer {
  if (!marked) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, marked === 'utf-8' ? 'utf8' : 'utf16le');
  return marked === 'utf-16be' ? bytes.swap16() : bytes;
}
