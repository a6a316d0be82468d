import { Decompress } from 'fzstd';
import kafkajs from 'kafkajs';
import lz4 from 'lz4js';
import snappy from 'snappyjs';

/** Far above any real batch. A few bytes can claim gigabytes, and must not be believed. */
const LARGEST_BATCH_BYTES = 256 * 2 ** 20;

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java frames snappy in length-prefixed blocks; librdkafka sends one bare block. */
export function decompressSnappy(input: Buffer): Buffer {
  if (!input.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC))
    return snappy.uncompress(input, LARGEST_BATCH_BYTES);
  const blocks: Buffer[] = [];
  let room = LARGEST_BATCH_BYTES;
  for (let at = XERIAL_HEADER_BYTES; at < input.length;) {
    const end = at + 4 + input.readUInt32BE(at);
    if (end > input.length) throw new Error('a snappy block runs past the end of its batch');
    const block = snappy.uncompress(input.subarray(at + 4, end), room);
    blocks.push(block);
    room -= block.length;
    at = end;
  }
  return Buffer.concat(blocks);
}

function decompressLz4(input: Buffer): Buffer {
  const size = (lz4 as unknown as { decompressBound(frame: Uint8Array): number }).decompressBound(input);
  if (size > LARGEST_BATCH_BYTES) throw new Error(`an lz4 batch claims ${size} bytes`);
  return Buffer.from(lz4.decompress(input, size));
}

function decompressZstd(input: Buffer): Buffer {
  const parts: Uint8Array[] = [];
  let size = 0;
  new Decompress((part) => {
    if ((size += part.length) > LARGEST_BATCH_BYTES) throw new Error('a zstd batch is too large');
    parts.push(part);
  }).push(input, true);
  return Buffer.concat(parts);
}

/** kafkajs reads only gzip by itself, and DataHub writes snappy unless told otherwise. */
export function registerCodecs(): void {
  const { CompressionCodecs, CompressionTypes } = kafkajs;
  const decompressors = [
    [CompressionTypes.Snappy, decompressSnappy],
    [CompressionTypes.LZ4, decompressLz4],
    [CompressionTypes.ZSTD, decompressZstd],
  ] as const;
  for (const [type, decompress] of decompressors) CompressionCodecs[type] = () => ({ decompress });
}
