import { createRequire } from 'node:module';
import kafkajs from 'kafkajs';
import snappy from 'snappyjs';

interface Codec {
  compress(records: { buffer: Buffer }): Promise<Buffer>;
  decompress(batch: Buffer): Promise<Buffer>;
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

const xerialHeader = Buffer.from('82534e41505059000000000100000001', 'hex');
const xerialBlockBytes = 32 * 1024;

let prepared = false;

/** Both changes are process-wide, and leave room for a consumer in the same process to make its own. */
export function prepareKafkajs(): void {
  if (prepared) return;
  prepared = true;
  addSnappyCompression();
  stopIdleTimers();
}

/** Snappy as Java's producer writes it: a header, then blocks that each start with their length. */
function xerialSnappy(data: Buffer): Buffer {
  const parts: Buffer[] = [xerialHeader];
  for (let start = 0; start < data.length; start += xerialBlockBytes) {
    const block = snappy.compress(data.subarray(start, start + xerialBlockBytes));
    const length = Buffer.alloc(4);
    length.writeInt32BE(block.length);
    parts.push(length, block);
  }
  return Buffer.concat(parts);
}

/** An accessor, so that a codec registered before or after this supplies `decompress` and cannot displace `compress`. */
function addSnappyCompression(): void {
  const { CompressionCodecs, CompressionTypes } = kafkajs;
  let registered: () => Codec = CompressionCodecs[CompressionTypes.Snappy];
  Object.defineProperty(CompressionCodecs, CompressionTypes.Snappy, {
    set(factory: () => Codec) {
      registered = factory;
    },
    get() {
      const theirs = registered;
      return (): Codec => ({
        compress: async (records) => xerialSnappy(records.buffer),
        decompress: (batch) => theirs().decompress(batch),
      });
    },
  });
}

/** kafkajs 2.2.4 re-arms a timer with a negative delay on every idle connection, for ever. */
function stopIdleTimers(): void {
  const { prototype }: { prototype: RequestQueue } = createRequire(import.meta.url)('kafkajs/src/network/requestQueue');
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
  };
}
