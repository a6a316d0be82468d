import snappy from 'snappyjs';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java frames snappy in length-prefixed blocks; librdkafka sends one bare block. */
export function decompressSnappy(input: Buffer, limit: number): Buffer {
  const blocks = input.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC) ? xerialBlocks(input) : [input];
  const size = blocks.reduce((sum, block) => sum + checkedSize(block), 0);
  if (size > limit) throw new Error(`it claims ${size} bytes`);
  return Buffer.concat(blocks.map((block) => snappy.uncompress(block)));
}

function xerialBlocks(input: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < input.length;) {
    const end = at + 4 + input.readUInt32BE(at);
    if (end > input.length) throw new Error('a block runs past its end');
    blocks.push(input.subarray(at + 4, end));
    at = end;
  }
  return blocks;
}

/** snappyjs allocates what a block claims, pads a short one with zeros, and loops for ever on a negative length. */
function checkedSize(block: Buffer): number {
  let at = 0;
  let claimed = 0;
  do claimed += (block.readUInt8(at) & 0x7f) * 128 ** at;
  while (block.readUInt8(at++) >= 0x80);

  let size = 0;
  while (at < block.length) {
    const tag = block.readUInt8(at++);
    const kind = tag & 3;
    if (kind === 0) {
      // A literal, whose length is in the tag or in up to four bytes after it.
      const lengthBytes = Math.max((tag >> 2) - 59, 0);
      const length = (lengthBytes > 0 ? block.readUIntLE(at, lengthBytes) : tag >> 2) + 1;
      size += length;
      at += lengthBytes + length;
    } else {
      // A copy, with an offset of one, two or four bytes.
      size += kind === 1 ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1;
      at += 1 << (kind - 1);
    }
  }
  if (at > block.length || size !== claimed) throw new Error(`a block claims ${claimed} bytes that it does not hold`);
  return size;
}
