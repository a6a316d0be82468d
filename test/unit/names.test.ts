import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dataset } from '../../dev/harness/estate.ts';
import { toV1Path } from '../../src/core/urn/field-path.ts';
import { uiLink } from '../../src/core/urn/ui-link.ts';
import { columnUrn, parseColumnUrn, shortName } from '../../src/core/urn/urn.ts';

test.for([
  ['urn:li:dataset:(urn:li:dataPlatform:s3,bucket/a b:c,DEV)', 's3:bucket/a b:c (DEV)'],
  ['urn:li:schemaField:(urn:li:dataset:(urn:li:dataPlatform:hive,t,PROD),now%28%29 100%)', 'hive:t#now() 100%'],
  ['urn:li:dataJob:(urn:li:dataFlow:(vertexai,Mock Pipeline,PROD),train)', 'job train'],
  ['urn:li:tag:db.security:pii', 'tag db.security:pii'],
])('%s reads as %s', ([urn, name]) => {
  expect(shortName(urn!)).toBe(name);
});

test('any column name survives the trip through its URN', () => {
  const name = fc.string({ unit: fc.constantFrom(...'a,()%:#. \u241fé'.split('')), minLength: 1 });
  fc.assert(
    fc.property(name, (column) => {
      expect(parseColumnUrn(columnUrn({ dataset: dataset('t'), column }))).toEqual({ dataset: dataset('t'), column });
    }),
    { seed: 1 },
  );
});

test.for([
  ['[version=2.0].[type=struct].[type=array].[type=struct].service.[type=string].type', 'service.type'],
  ['[version=2.0].[key=True].[type=a.b.Key].[type=long].id', 'id'],
  ['[version=2.0].[type=array[string]].tags', 'tags'],
  ['prices[0].net', 'prices[0].net'],
])('the v1 form of %s is %s', ([path, v1]) => {
  expect(toV1Path(path!)).toBe(v1);
});

test('a column links to its row in the UI', () => {
  expect(uiLink('https://hub.example/', columnUrn({ dataset: dataset('a%b'), column: 'e mail' }))).toBe(
    'https://hub.example/dataset/urn%3Ali%3Adataset%3A%28urn%3Ali%3AdataPlatform%3Asnowflake%2Ca%7B%7Bencoded_percent%7D%7Db%2CPROD%29/Columns?highlightedPath=e%20mail',
  );
});
