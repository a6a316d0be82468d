import { fileURLToPath } from 'node:url';
import { inject } from 'vitest';
import { kafkaRuntime } from '../../dev/services/kafka.ts';
import { run } from '../../dev/services/processes.ts';
import { scratchFile } from './gate.ts';

export async function produceWithJava(topic: string, byCodec: Record<string, { key: string; value: Buffer }[]>) {
  const { java, classpath } = await kafkaRuntime();
  const files = Object.entries(byCodec).flatMap(([codec, records]) => [
    codec,
    scratchFile(codec, records.map(({ key, value }) => `${key}\t${value.toString('base64')}\n`).join('')),
  ]);
  await run(java, [
    '-cp',
    classpath,
    fileURLToPath(new URL('Produce.java', import.meta.url)),
    inject('brokers').join(','),
    topic,
    ...files,
  ]);
}
