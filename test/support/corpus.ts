import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** DataHub's public connector output, with independently computed answers. It is not part of the project. */
const corpus = process.env.REGATE_CORPUS ?? fileURLToPath(new URL('../../../shared/corpus', import.meta.url));

export const corpusFile = (name: string) => join(corpus, name);
export const expected = JSON.parse(readFileSync(corpusFile('expected.json'), 'utf8'));
export const showcaseFiles = ['01-definitions.json', '02-data.json', '03-context.json'].map(
  (name) => `showcase-ecommerce/${name}`,
);
export const orderDetails =
  'urn:li:dataset:(urn:li:dataPlatform:snowflake,b2fd91.order_entry_db.analytics.order_details,PROD)';
