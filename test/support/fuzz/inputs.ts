// Well-formed inputs, and ways to spoil them.
import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import snappy from 'snappyjs';

export const TEXT = Buffer.from(Array.from({ length: 60 }, (_, i) => `column_${i * i} of table_${i % 7}\n`).join(''));

/** `TEXT` through `zstd --no-check`, since Node 20 cannot write zstd. */
export const ZSTD_TEXT = Buffer.from(
  'KLUv/WA2BE0HAEIMHReQJ8kBlxjKFxZqyf8BIERyU1IqZFwYF0SJy7czq67vrNAirAapc0PJvMoR6Y0VWTaij3/zqdmN076NpvWFZSYi4xwz7ncMOSOWfc9em20hHI56efnYZjWOzFfx3xn6a6E3QgQBA0DBoBg4FCIUEBwYDgEBdKgRgF7vvwGQoyRtEYywmeTYHgeuacu6vSj/3vzYpmxvWjnTZRMV0ZL3yoeObNaVeE9zVISRcTmD0dmH2e/NSgK1bM9xqsfMLqG8ZXYJ5YV9Mwl9DI9flGzjR7U3OL5E6RQipBwgQbCaKUCYKODhAFQF',
  'base64',
);

export const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

export function xerial(...blocks: Buffer[]) {
  const length = (block: Buffer) => hex(block.length.toString(16).padStart(8, '0'));
  return Buffer.concat([hex('82534e41505059000000000100000001'), ...blocks.flatMap((block) => [length(block), block])]);
}

export const xerialOf = (data: Buffer) =>
  xerial(snappy.compress(data.subarray(0, 100)), snappy.compress(data.subarray(100)));

export function glueFramed(avro: Buffer, isCompressed = false) {
  return Buffer.concat([
    Buffer.from([3, isCompressed ? 5 : 0]),
    Buffer.alloc(16, 7),
    isCompressed ? deflateSync(avro) : avro,
  ]);
}

/** Lengths and counts at their limits, which random bytes would seldom spell. */
const EXTREMES = [
  '00',
  'ff',
  'f8',
  'ffffff7f',
  'ffffffff',
  'fcfaffffff',
  'ffffff7f00',
  'feffffff0f',
  'feffffffffff1f',
].map(hex);

const edit = fc.record({
  // Headers are where the lengths are.
  at: fc.oneof(fc.nat(24), fc.nat(4000)),
  bytes: fc.oneof(fc.constantFrom(...EXTREMES), fc.uint8Array({ minLength: 1, maxLength: 4 })),
  kind: fc.constantFrom('overwrite', 'overwrite', 'insert', 'cut'),
});

export function damaged(originals: Buffer[]) {
  return fc
    .tuple(fc.constantFrom(...originals), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([original, edits]) =>
      edits.reduce((whole, { at, bytes, kind }) => {
        const start = at % (whole.length + 1);
        const rest = kind === 'cut' ? [] : [bytes, whole.subarray(kind === 'insert' ? start : start + bytes.length)];
        return Buffer.concat([whole.subarray(0, start), ...rest]);
      }, original),
    );
}

/** Text made of a grammar's pieces. Now and then a run of them repeats to 300 kB, which shows up quadratic time and recursion. */
export function textOf(starts: string[], pieces: string[]) {
  const run = (maxLength: number) =>
    fc
      .array(
        fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: 'binary', maxLength: 2 })),
        { maxLength },
      )
      .map((parts) => parts.join(''));
  const short = fc.tuple(fc.constantFrom(...starts), run(12)).map((parts) => parts.join(''));
  const long = fc.tuple(fc.constantFrom(...starts), run(2), run(3), run(2)).map(([start, opening, middle, closing]) => {
    const times = Math.floor(300_000 / (opening.length + closing.length + 1));
    return start + opening.repeat(times) + middle + closing.repeat(times);
  });
  return fc.oneof({ weight: 30, arbitrary: short }, long);
}
