import lz4 from 'lz4js';

const MAGIC = 0x184d2204;
const FLAGS = { contentSize: 0x08, blockChecksums: 0x10 };
const STORED = 0x8000_0000;

interface Block {
  data: Buffer;
  isStored: boolean;
}

const blockCodec = lz4 as unknown as {
  decompressBlock(source: Buffer, target: Buffer, start: number, length: number, written: number): number;
};

/** The frame is read here, since lz4js believes the sizes in it and misplaces block checksums. */
export function decompressLz4(input: Buffer, limit: number): Buffer {
  const blocks = blocksOf(input);
  const size = blocks.reduce((sum, { data, isStored }) => sum + (isStored ? data.length : checkedSize(data, sum)), 0);
  if (size > limit) throw new Error(`it claims ${size} bytes`);

  const output = Buffer.alloc(size);
  let written = 0;
  for (const { data, isStored } of blocks) {
    if (isStored) written += data.copy(output, written);
    else written = blockCodec.decompressBlock(data, output, 0, data.length, written);
  }
  return output;
}

function blocksOf(input: Buffer): Block[] {
  if (input.readUInt32LE(0) !== MAGIC) throw new Error('it is not an lz4 frame');
  const flags = input.readUInt8(4);
  const blocks: Block[] = [];
  for (let at = flags & FLAGS.contentSize ? 15 : 7; input.readUInt32LE(at) !== 0;) {
    const header = input.readUInt32LE(at);
    const end = at + 4 + (header % STORED);
    blocks.push({ data: input.subarray(at + 4, end), isStored: header >= STORED });
    at = end + (flags & FLAGS.blockChecksums ? 4 : 0);
  }
  return blocks;
}

/** A block is a series of literals, each but the last followed by a copy of earlier output. */
function checkedSize(block: Buffer, before: number): number {
  let at = 0;
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    if (nibble === 15) {
      do length += block.readUInt8(at);
      while (block.readUInt8(at++) === 255);
    }
    return length;
  };

  let size = 0;
  while (at < block.length) {
    const token = block.readUInt8(at++);
    const literals = lengthFrom(token >> 4);
    size += literals;
    at += literals;
    if (at === block.length) break;
    const offset = block.readUInt16LE(at);
    if (offset === 0 || offset > before + size) throw new Error('a block copies from before its start');
    at += 2;
    size += lengthFrom(token & 15) + 4;
  }
  return size;
}
