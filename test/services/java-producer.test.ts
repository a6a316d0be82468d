import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import {
  type AspectRecord,
  PII,
  column,
  columnTagged,
  dataset,
  model,
  record,
  table,
} from '../../dev/harness/estate.ts';
import { stateKey } from '../../dev/harness/quiet.ts';
import { churn } from '../support/gate.ts';
import { produceWithJava } from '../support/java-producer.ts';
import { watching } from '../support/stage.ts';

const CODECS = ['snappy', 'gzip', 'lz4', 'zstd', 'none'];

function message({ urn, aspect, value }: AspectRecord, version: number) {
  const systemMetadata = { version: `${version}` };
  return {
    key: urn,
    value: encodeChangeLog(
      {
        entityType: 'dataset',
        entityUrn: urn,
        changeType: 'UPSERT',
        aspectName: aspect,
        aspect: value,
        systemMetadata,
      },
      'D',
    ),
  };
}

test("batches from Kafka's Java producer are read in every codec, up to a message of nearly 5 MiB", async () => {
  const stage = await watching([
    ...CODECS.flatMap((codec) => table(dataset(codec), ['é'])),
    ...model(
      churn,
      CODECS.map((codec) => dataset(codec)),
    ),
  ]);
  // Random, so that it is as large on the wire as before compression.
  const padding = randomBytes(3_750_000).toString('base64');

  // GMS knows none of this, so a finding can only come from the decoded record.
  await produceWithJava(
    stage.hub.topics.versioned,
    Object.fromEntries(
      CODECS.map((codec) => {
        const label = columnTagged(dataset(codec), 'é', PII);
        const small = Array.from({ length: 500 }, (_, i) =>
          message(record(dataset(codec), 'datasetProperties', { description: `edit ${i}` }), i + 1),
        );
        return [codec, [...small, message({ ...label, value: { padding, ...label.value } }, 1)]];
      }),
    ),
  );
  await stage.quiet();

  expect(stage.diffs.flatMap(({ findings }) => findings.added.map(({ subject }) => subject)).sort()).toEqual(
    CODECS.map((codec) => column(dataset(codec), 'é')).sort(),
  );
  expect(await stage.installation.redis.xlen(stateKey('set-aside'))).toBe(0);
  expect(stage.watchers[0]?.errors).toEqual([]);
});
