import { ZSTDDecoder } from 'zstddec';

// The reference decoder as WebAssembly. Node has its own only from 22.15 on.
const decoder = new ZSTDDecoder();
await decoder.init();

/** The decoder is given the limit as its room, so it believes no size that a frame claims. It reports a failure by giving nothing. */
export function decompressZstd(input: Buffer, limit: number): Buffer {
  const output = decoder.decode(input, limit);
  if (output.length === 0) throw new Error('its frames are not valid, or hold too much');
  return Buffer.from(output.buffer, output.byteOffset, output.length);
}
