import { createRequire } from 'node:module';

interface Tap {
  isValid(): boolean;
  readString: (this: Tap) => string | undefined;
}

/**
 * avsc checks for the end of its buffer only once a record is read. A damaged map that claims 10^15 entries
 * would keep it reading nothing for years, so every string, and with it every map key, checks at once.
 */
export function stopAvroAtEndOfBuffer(): void {
  const { prototype } = (createRequire(import.meta.url)('avsc/lib/utils.js') as { Tap: { prototype: Tap } }).Tap;
  const read = prototype.readString;
  prototype.readString = function readStringInBounds(): string | undefined {
    const text = read.call(this);
    if (!this.isValid()) throw new Error('truncated buffer');
    return text;
  };
}
