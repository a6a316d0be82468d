import { Script, createContext } from 'node:vm';
import { Decompress } from 'fzstd';

const MAGIC = 0xfd2fb528;
const LARGEST_BLOCK_BYTES = 128 * 1024;
const WINDOW_AT = 5;
/** Shorter than the consumer's session, and many times what the largest real batch takes. */
const MAX_MS = 5000;

interface Frame {
  bytes: Buffer;
  hasWindow: boolean;
  claimed?: number;
  /** Bounds on what its blocks hold. A compressed one does not say. */
  least: number;
  most: number;
}

const context = createContext({});
const call = new Script('run()');

export function decompressZstd(input: Buffer, limit: number, timeout = MAX_MS): Buffer {
  const frames: Frame[] = [];
  for (let rest = input; rest.length > 0;) {
    const frame = firstFrame(rest);
    frames.push(frame);
    rest = rest.subarray(frame.bytes.length);
  }
  const claimed = frames.reduce((sum, frame) => sum + Math.max(frame.claimed ?? 0, frame.least), 0);
  if (claimed > limit) throw new Error(`it claims ${claimed} bytes`);

  const parts: Uint8Array[] = [];
  let size = 0;
  const keep = (part: Uint8Array): void => {
    if ((size += part.length) > limit) throw new Error(`it holds more than ${limit} bytes`);
    parts.push(part);
  };
  const run = (): void => {
    for (const frame of frames) {
      const before = size;
      new Decompress(keep).push(withFittingWindow(frame, limit), true);
      if (frame.claimed !== undefined && frame.claimed !== size - before) throw wrongClaim(frame.claimed);
    }
  };
  // Inside a block fzstd checks no bounds, and a dozen bytes can keep it copying for minutes. Only `vm` can interrupt that.
  try {
    call.runInContext(Object.assign(context, { run }), { timeout });
  } finally {
    context['run'] = undefined;
  }
  return Buffer.concat(parts);
}

/** Reads the headers of a frame and of its blocks (RFC 8878, section 3.1.1). */
function firstFrame(input: Buffer): Frame {
  if (input.readUInt32LE(0) !== MAGIC) throw new Error('it is not a zstd frame');
  const flags = input.readUInt8(4);
  if (flags & 3) throw new Error('it needs a dictionary');
  const hasWindow = (flags & 0x20) === 0;
  const claimBytes = flags >> 6 === 0 ? Number(!hasWindow) : 1 << (flags >> 6);
  let at = WINDOW_AT + Number(hasWindow);
  const claimed = claimBytes === 0 ? undefined : readClaim(input, at, claimBytes);
  at += claimBytes;

  let [least, most] = [0, 0];
  for (let isLast = false; !isLast;) {
    const header = input.readUIntLE(at, 3);
    const [kind, size] = [['stored', 'repeated', 'compressed'][(header >> 1) & 3], header >> 3];
    if (size > LARGEST_BLOCK_BYTES) throw new Error(`a block claims ${size} bytes`);
    isLast = (header & 1) === 1;
    least += kind === 'compressed' ? 0 : size;
    most += kind === 'compressed' ? LARGEST_BLOCK_BYTES : size;
    at += 3 + (kind === 'repeated' ? 1 : size);
  }
  if (claimed !== undefined && claimed > most) throw wrongClaim(claimed);
  const checksumBytes = flags & 4;
  return { bytes: input.subarray(0, at + checksumBytes), hasWindow, claimed, least, most };
}

function readClaim(input: Buffer, at: number, bytes: number): number {
  return bytes === 8 ? Number(input.readBigUInt64LE(at)) : input.readUIntLE(at, bytes) + (bytes === 2 ? 256 : 0);
}

/** fzstd allocates the window that a frame asks for, up to 2 GB. None needs to be larger than the content. */
function withFittingWindow({ bytes, hasWindow, most }: Frame, limit: number): Buffer {
  const exponent = Math.ceil(Math.log2(Math.max(Math.min(most, limit), LARGEST_BLOCK_BYTES)));
  const fitting = (exponent - 10) << 3;
  if (!hasWindow || bytes.readUInt8(WINDOW_AT) <= fitting) return bytes;
  return Buffer.from(bytes).fill(fitting, WINDOW_AT, WINDOW_AT + 1);
}

function wrongClaim(claimed: number): Error {
  return new Error(`a frame claims ${claimed} bytes that it does not hold`);
}
