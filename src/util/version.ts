import { createRequire } from 'node:module';

export const VERSION = (createRequire(import.meta.url)('datahub-regate/package.json') as { version: string }).version;
