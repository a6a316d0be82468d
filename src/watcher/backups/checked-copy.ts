import { randomUUID } from 'node:crypto';
import { open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import type { CatalogIdentity } from '../../datahub/gms/identity.ts';
import { type StateRecord, type Tally, emptyTally } from './format.ts';
import { bytesOf, readStateFile, shownAs } from './read-file.ts';

/** Checks an export to its end, and only then hands on its records: from a copy, since a pipe can be read only once. */
export async function withCheckedCopy<T>(
  path: string,
  use: (records: AsyncIterable<StateRecord>, held: Tally, catalog?: CatalogIdentity) => Promise<T>,
): Promise<T> {
  const refuse = (error: unknown): never => {
    throw new SetupError(`Cannot keep a copy in ${tmpdir()} (${reasonOf(error)}); set TMPDIR to a folder with room.`);
  };
  const copyPath = join(tmpdir(), `regate-import-${randomUUID()}`);
  const copy = await open(copyPath, 'wx+', 0o600).catch(refuse);
  async function* copied(): AsyncGenerator<Buffer> {
    for await (const chunk of bytesOf(path)) {
      await copy.writeFile(chunk).catch(refuse);
      yield chunk;
    }
  }
  async function* again(): AsyncGenerator<StateRecord> {
    yield* readStateFile(shownAs(path), copy.createReadStream({ start: 0, autoClose: false }));
  }
  try {
    // Without a name, it goes with this process, however that ends.
    await rm(copyPath);
    const held = emptyTally();
    let catalog: CatalogIdentity | undefined;
    for await (const { type } of readStateFile(shownAs(path), copied(), (named) => (catalog = named))) held[type]++;
    return await use(again(), held, catalog);
  } finally {
    await copy.close();
  }
}
