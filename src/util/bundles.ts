import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

export type BundleName = `${'page' | 'report'}.${'js' | 'css'}`;

/** What `npm run build` made of the browser's code. */
export function readBundle(name: BundleName): string {
  return readFileSync(createRequire(import.meta.url).resolve(`#browser/${name}`), 'utf8');
}
