import { createHash } from 'node:crypto';
import { stringify as canonicalJson } from 'safe-stable-stringify';

/** Of what the lines say and not how they spell it, so that a file survives a tool that writes JSON its own way. */
export class Checksum {
  readonly #hash = createHash('sha256');

  add(value: unknown): void {
    this.#hash.update(`${canonicalJson(value)}\n`);
  }

  digest(): string {
    return this.#hash.digest('hex');
  }
}
