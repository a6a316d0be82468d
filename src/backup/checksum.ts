import { createHash } from 'node:crypto';
import { compareText, isRecord } from '../support/collections.ts';

/** Of what the lines say and not how they spell it, so that a file survives a tool that writes JSON its own way. */
export class Checksum {
  readonly #hash = createHash('sha256');

  add(value: unknown): void {
    this.#hash.update(`${canonical(value)}\n`);
  }

  digest(): string {
    return this.#hash.digest('hex');
  }
}

/** As RFC 8785 writes it. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort(compareText)
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)
    .join()}}`;
}
