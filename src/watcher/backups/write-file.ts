import type { CatalogIdentity } from '../../datahub/gms/identity.ts';
import { VERSION } from '../../util/version.ts';
import { Checksum } from './checksum.ts';
import { FORMAT_NAME, FORMAT_VERSION, type StateRecord } from './format.ts';

/** The text of an export, a page of records at a time. Its last line comes only if every page did. */
export async function* stateFileText(
  pages: AsyncIterable<StateRecord[]> | Iterable<StateRecord[]>,
  catalog?: CatalogIdentity,
): AsyncGenerator<string> {
  const checksum = new Checksum();
  const lines = (values: readonly object[]): string => {
    for (const value of values) checksum.add(value);
    return values.map((value) => `${JSON.stringify(value)}\n`).join('');
  };
  let records = 0;
  yield lines([
    {
      format: FORMAT_NAME,
      version: FORMAT_VERSION,
      exportedAt: new Date().toISOString(),
      release: VERSION,
      ...(catalog && { catalog }),
    },
  ]);
  for await (const page of pages) {
    records += page.length;
    if (page.length > 0) yield lines(page);
  }
  yield `${JSON.stringify({ type: 'end', records, sha256: checksum.digest() })}\n`;
}
