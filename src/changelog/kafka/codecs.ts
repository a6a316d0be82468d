import { gunzipSync } from 'node:zlib';
import kafkajs from 'kafkajs';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { decompressLz4 } from './codecs/lz4.ts';
import { decompressSnappy } from './codecs/snappy.ts';
import { decompressZstd } from './codecs/zstd.ts';

/** Far above any real batch. A few bytes can claim gigabytes, and must not be believed. */
const LARGEST_BATCH_BYTES = 64 * 2 ** 20;

const DECOMPRESSORS = {
  gzip: (input: Buffer, maxOutputLength: number): Buffer => gunzipSync(input, { maxOutputLength }),
  snappy: decompressSnappy,
  lz4: decompressLz4,
  zstd: decompressZstd,
};

type Codec = keyof typeof DECOMPRESSORS;

/** In the order of Kafka's numbers for them, from 1. */
const CODECS = Object.keys(DECOMPRESSORS) as Codec[];
/** A batch has three bits for its codec. */
const HIGHEST_CODEC_NUMBER = 7;

export class DamagedBatch extends SetupError {}

export function decompress(codec: Codec, input: Buffer): Buffer {
  try {
    return DECOMPRESSORS[codec](input, LARGEST_BATCH_BYTES);
  } catch (error) {
    throw new DamagedBatch(
      `Kafka holds a batch in ${codec} that is damaged or larger than ${LARGEST_BATCH_BYTES / 2 ** 20} MiB (${reasonOf(error)}).`,
    );
  }
}

/**
 * DataHub writes snappy unless told otherwise. By itself kafkajs reads only gzip, of any size, and takes
 * a codec that it has never heard of for no compression.
 */
export function registerCodecs(): void {
  const registered = kafkajs.CompressionCodecs as Record<number, () => object>;
  for (let number = 1; number <= HIGHEST_CODEC_NUMBER; number++) {
    const codec = CODECS[number - 1];
    // Diffs are written with kafkajs's gzip.
    const inherited = codec === 'gzip' ? registered[number]?.() : undefined;
    registered[number] = () => ({
      ...inherited,
      decompress: (input: Buffer) => (codec ? decompress(codec, input) : refuseCodec(number)),
    });
  }
}

function refuseCodec(number: number): never {
  throw new SetupError(
    `Kafka holds a batch in compression codec ${number}, which is not supported; set DataHub's KAFKA_PRODUCER_COMPRESSION_TYPE to one of ${CODECS.join(', ')}.`,
  );
}
