import { snappyUncompressor } from 'hysnappy';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;
/** Three bytes copy 64 at most. */
const GREATEST_RATIO = 22;
const LARGEST_USUAL_BATCH_BYTES = 8 * 2 ** 20;

let kept: ReturnType<typeof snappyUncompressor> | undefined;

/** Java frames snappy in length-prefixed blocks; librdkafka sends one bare block. */
export function decompressSnappy(input: Buffer, limit: number): Buffer {
  const blocks = input.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC) ? xerialBlocks(input) : [input];
  const size = blocks.reduce((sum, block) => sum + claimedSize(block), 0);
  if (size > limit) throw new Error(`it claims ${size} bytes`);
  const decoder = kept ?? snappyUncompressor();
  // Its memory never shrinks, and after a damaged block it is not to be trusted.
  kept = undefined;
  const output = Buffer.concat(blocks.map((block) => decoder(block, claimedSize(block))));
  if (size < LARGEST_USUAL_BATCH_BYTES) kept = decoder;
  return output;
}

export function xerialBlocks(input: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < input.length;) {
    const end = at + 4 + input.readUInt32BE(at);
    if (end > input.length) throw new Error('a block runs past its end');
    blocks.push(input.subarray(at + 4, end));
    at = end;
  }
  return blocks;
}

function claimedSize(block: Buffer): number {
  let at = 0;
  let claimed = 0;
  do claimed += (block.readUInt8(at) & 0x7f) * 128 ** at;
  while (block.readUInt8(at++) >= 0x80);
  if (claimed > block.length * GREATEST_RATIO) throw new Error(`a block claims ${claimed} bytes that it cannot hold`);
  return claimed;
}
