// Runs in a process of its own, so that a parser which hangs or swells fails a test and not the machine.
// Arguments: a seed and a number of cases. Prints each target's outcome as a line of JSON.
import assert from 'node:assert/strict';
import { Script, createContext } from 'node:vm';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import { encodeChangeLog } from '../../../dev/datahub/changelog/encode.ts';
import { Undecodable, decode, peek } from '../../../src/changelog/decode.ts';
import { DamagedBatch, decompress } from '../../../src/changelog/kafka/codecs.ts';
import { KNOWN_LAYOUTS } from '../../../src/changelog/layouts.ts';
import { parsePythonLiteral } from '../../../src/core/support/python-literal.ts';
import { PathMatcher, fieldEntityPaths } from '../../../src/core/urn/field-path.ts';
import * as urns from '../../../src/core/urn/urn.ts';
import { TEXT, ZSTD_TEXT, damaged, glueFramed, hex, textOf, xerial, xerialOf } from './inputs.ts';

/** Processor time for one case, which a busy machine does not stretch. Most take less than a millisecond. */
const MAX_CASE_MS = 3000;
/** On the clock, to get out of a loop that never ends. */
const INTERRUPT_AFTER_MS = 20_000;
const LARGEST_PROCESS_MIB = 400;

const [seed = 1, numRuns = 100] = process.argv.slice(2).map(Number);
const context = createContext({});
const call = new Script('run()');

async function capped(run: () => unknown) {
  const before = process.cpuUsage();
  context['run'] = run;
  await call.runInContext(context, { timeout: INTERRUPT_AFTER_MS });
  const { user, system } = process.cpuUsage(before);
  assert.ok((user + system) / 1000 < MAX_CASE_MS, `took ${Math.round((user + system) / 1000)} ms`);
  assert.ok(process.resourceUsage().maxRSS / 1024 < LARGEST_PROCESS_MIB, 'took too much memory');
}

async function fuzz<T>(target: string, inputs: fc.Arbitrary<T>, run: (input: T) => unknown, examples: T[] = []) {
  const {
    numRuns: cases,
    failed,
    counterexample,
    errorInstance,
  } = await fc.check(
    fc.asyncProperty(inputs, (input) => capped(() => run(input))),
    { seed, numRuns: numRuns + examples.length, endOnFailure: true, examples: examples.map((each): [T] => [each]) },
  );
  const failure = failed
    ? `${String(errorInstance).slice(0, 200)} on ${fc.stringify(counterexample).slice(0, 300)}`
    : undefined;
  console.log(JSON.stringify({ target, cases, failure }));
}

const table = 'urn:li:dataset:(urn:li:dataPlatform:hive,db.t,PROD)';
const column = 'urn:li:schemaField:(';

await fuzz(
  'URNs',
  textOf(
    ['', 'urn:li:', 'urn:li:dataset:(', column],
    [column, table, 'urn:li:dataPlatform:', '(', ')', ',', ',a)', ':', '%2C', '%', '\ud800'],
  ),
  (urn) => {
    const { entityTypeOf, platformOf, environmentOf, nameOf, tableOrSelf, shortName, flowOf, isUrn } = urns;
    for (const read of [entityTypeOf, platformOf, environmentOf, nameOf, tableOrSelf, shortName, flowOf, isUrn])
      read(urn);
    assert.doesNotMatch(urns.encodeUrn(urn), /[(),:/]/);
    // DataHub's escaping cannot tell a comma from the text %2C.
    const ref = { dataset: table, column: urn.replaceAll('%', '') };
    assert.deepEqual(urns.parseColumnUrn(urns.columnUrn(ref)), ref);
  },
  [`${column.repeat(15_000)}${table}${',a)'.repeat(15_000)}`],
);

await fuzz(
  'field paths',
  textOf(
    ['', '[version=2.0].', '[version='],
    ['[type=', '[type=struct].', '[key=True].', '[', ']', '.', 'a.', 'B', 'İ'],
  ),
  (path) => {
    const matcher = new PathMatcher([path, 'a', 'a.a']);
    assert.deepEqual(matcher.match(path), [path]);
    assert.equal(fieldEntityPaths(path)[0], path);
    for (const struct of matcher.structsAround(path)) assert.ok(matcher.paths.has(struct));
  },
  ['a.'.repeat(150_000), `[version=2.0].[type=${'a'.repeat(10_000_000)}].b`],
);

await fuzz(
  'Python literals',
  textOf(
    ['[', '{', '{"a": '],
    [
      '[',
      ']',
      '{',
      '}',
      '(',
      ')',
      ',',
      ':',
      "'",
      '"',
      '\\',
      ' ',
      'f(',
      'None',
      '1e9',
      "'a'",
      "{'toString': 1}",
      "'__proto__'",
    ],
  ),
  (text) => assert.match(typeof parsePythonLiteral(text), /^(object|undefined)$/),
  ["{{'toString': 1}: 2}", `['${'a'.repeat(10_000_000)}']`],
);

await fuzz(
  'JSON as a Python literal',
  fc.array(fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), { maxLength: 3 }),
  (value) => {
    const text = JSON.stringify(value);
    assert.deepEqual(parsePythonLiteral(text), JSON.parse(text));
  },
  [['\b\f']],
);

const stamp = { time: 1_700_000_000_000, actor: 'urn:li:corpuser:steward' };
const systemMetadata = { version: '12', properties: { a: 'b' }, aspectCreated: stamp };
const change = {
  entityType: 'dataset',
  entityUrn: table,
  changeType: 'UPSERT',
  aspectName: 'status',
  aspect: { removed: true },
  headers: { a: 'b' },
  systemMetadata,
  created: stamp,
} as const;
const confluent = (['A', 'B', 'C', 'D'] as const).map((layout) => encodeChangeLog(change, layout));
const schemas = { cached: () => KNOWN_LAYOUTS[0], fetch: async () => KNOWN_LAYOUTS[1] };

async function readRecord(value: Buffer) {
  try {
    const { entityUrn } = peek(value);
    assert.equal((await decode(value, schemas)).entityUrn, entityUrn);
  } catch (error) {
    if (!(error instanceof Undecodable)) throw error;
  }
}

await fuzz('Confluent framing', damaged(confluent), readRecord);
await fuzz(
  'Glue framing',
  damaged(confluent.flatMap((value) => [false, true].map((zlib) => glueFramed(value.subarray(5), zlib)))),
  readRecord,
);

const batches = {
  gzip: [gzipSync(TEXT)],
  snappy: [snappy.compress(TEXT), xerialOf(TEXT)],
  lz4: [Buffer.from(lz4.compress(TEXT))],
  zstd: [ZSTD_TEXT, Buffer.concat([hex('28b52ffd 0058'), ZSTD_TEXT.subarray(7)])],
};
for (const [codec, originals] of Object.entries(batches) as [keyof typeof batches, Buffer[]][]) {
  // A literal of length -5, which steps back onto itself.
  const examples = codec === 'snappy' ? [xerial(hex('05 fcfaffffff 00'))] : [];
  await fuzz(
    codec,
    damaged(originals),
    (batch) => {
      try {
        decompress(codec, batch);
      } catch (error) {
        if (!(error instanceof DamagedBatch)) throw error;
      }
    },
    examples,
  );
}
