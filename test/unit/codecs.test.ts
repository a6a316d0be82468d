import { gzipSync } from 'node:zlib';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import { expect, test } from 'vitest';
import { decompress } from '../../src/changelog/kafka/codecs.ts';
import { TEXT, ZSTD_TEXT, hex, xerial, xerialOf } from '../support/fuzz/inputs.ts';

type Codec = Parameters<typeof decompress>[0];

/** From `lz4 -BX --content-size`. */
const LZ4_WITH_CHECKSUMS = hex(
  '04224d187c403c00000000000000970d0000003f616263030021506263616263ad5475750000000099b30381',
);
const zstdBlocks = ZSTD_TEXT.subarray(7);

test.for<[Codec, string, Buffer, Buffer]>([
  ['gzip', 'plain', gzipSync(TEXT), TEXT],
  ['snappy', 'bare, as librdkafka sends it', snappy.compress(TEXT), TEXT],
  ['snappy', "in Java's blocks", xerialOf(TEXT), TEXT],
  ['lz4', 'plain', Buffer.from(lz4.compress(TEXT)), TEXT],
  ['lz4', 'with checksums', LZ4_WITH_CHECKSUMS, Buffer.from('abc'.repeat(20))],
  ['zstd', 'in two frames', Buffer.concat([ZSTD_TEXT, ZSTD_TEXT]), Buffer.concat([TEXT, TEXT])],
])('%s is read %s', ([codec, , input, content]) => {
  expect(decompress(codec, input).equals(content)).toBe(true);
});

/** Large buffers live outside the heap, and are counted even if they are never touched. */
function allocatedBy(action: () => void) {
  const before = process.memoryUsage().arrayBuffers;
  action();
  return process.memoryUsage().arrayBuffers - before;
}

const lz4Block = (block: Buffer) =>
  Buffer.concat([
    hex('04224d18 607000'),
    hex(block.length.toString(16).padStart(8, '0')).reverse(),
    block,
    hex('00000000'),
  ]);

test.for<[Codec, string, Buffer]>([
  ['snappy', '2 GB', hex('ffffffff07 00')],
  ['snappy', '60 MB, under the limit', hex('8080801e 0061')],
  ['snappy', '60 MB in a block', xerial(hex('8080801e 0061'))],
  ['lz4', 'a copy of 76 MB', lz4Block(Buffer.concat([hex('1f 61 0100'), Buffer.alloc(300_000, 255), hex('00')]))],
])('%s that claims %s is refused without allocating it', ([codec, , input]) => {
  const refuse = () =>
    expect(() => decompress(codec, input)).toThrow(new RegExp(`in ${codec} that is damaged .*claims \\d+ bytes`));
  expect(allocatedBy(refuse)).toBeLessThan(2 ** 23);
});

test.for([
  ['holds a byte less than it claims', hex('02 0061')],
  ['holds a byte more than it claims', hex('01 046162')],
  ['copies from before its start', hex('05 0061 0109')],
  ['has a literal of negative length', hex('05 fc fbffffff 61')],
] as const)('snappy that %s is refused, and the next batch is read', ([, input]) => {
  expect(() => decompress('snappy', input)).toThrow(/in snappy that is damaged/);
  expect(decompress('snappy', xerialOf(TEXT)).equals(TEXT)).toBe(true);
});

test('zstd that asks for a window of a gigabyte is read without one', () => {
  const input = Buffer.concat([hex('28b52ffd 00a0'), zstdBlocks]);
  expect(allocatedBy(() => expect(decompress('zstd', input).equals(TEXT)).toBe(true))).toBeLessThan(2 ** 23);
});

test.for([
  ['claims 2 GB', hex('28b52ffd a0 0000007f 09000061')],
  ['claims 60 MB, under the limit', hex('28b52ffd a0 0000c003 09000061')],
  ['claims a gigabyte of one letter', hex(`28b52ffd 0058 ${'02001061'.repeat(8192)} 03001061`)],
  ['asks for billions of copies in one block', hex('28b52ffd 0038 4d0000 00 ffffff 54 000034 01')],
  ['breaks off', ZSTD_TEXT.subarray(0, -1)],
] as const)('zstd that %s is refused, and the next batch is read', ([, input]) => {
  expect(() => decompress('zstd', input)).toThrow(/in zstd that is damaged or larger than 64 MiB/);
  expect(decompress('zstd', ZSTD_TEXT).equals(TEXT)).toBe(true);
});

test('gzip, which claims no size, is given up at the limit', () => {
  const mebibyte = gzipSync(Buffer.alloc(2 ** 20));
  expect(() => decompress('gzip', Buffer.concat(Array(4096).fill(mebibyte)))).toThrow(/gzip .* larger than 64 MiB/);
});
