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
  schema,
  table,
} from '../../dev/harness/estate.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { churn } from '../support/gate.ts';
import { produceWithJava } from '../support/java-producer.ts';
import { watching } from '../support/stage.ts';

const CODECS = ['snappy', 'gzip', 'lz4', 'zstd', 'none'];
const TABLES = [...CODECS, 'wide'].map((name) => dataset(name));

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

test("batches from Kafka's Java producer are read in every codec, up to a schema of 4 MB and a message of nearly 5 MiB", async () => {
  const stage = await watching([...TABLES.flatMap((urn) => table(urn, ['é'])), ...model(churn, TABLES)]);
  // Random, so that it is as large on the wire as before compression.
  const padding = randomBytes(3_750_000).toString('base64');

  const wide = schema(dataset('wide'), [
    ...Array.from({ length: 200 }, (_, i) => ({
      fieldPath: `c${i}`,
      description: padding.slice(i * 20_000, (i + 1) * 20_000),
    })),
    { fieldPath: 'é', globalTags: { tags: [{ tag: PII }] } },
  ]);
  // A changed schema is read again from GMS, which therefore has to agree. Only Java's record tells of the change.
  await stage.hub.withoutEvents(() => stage.hub.upsertAll([wide]));

  // GMS knows none of the rest, so a finding can only come from the decoded record.
  await produceWithJava(
    stage.hub.topics.versioned,
    Object.fromEntries(
      CODECS.map((codec) => {
        const label = columnTagged(dataset(codec), 'é', PII);
        const small = Array.from({ length: 500 }, (_, i) =>
          message(record(dataset(codec), 'datasetProperties', { description: `edit ${i}` }), i + 1),
        );
        const large = message({ ...label, value: { padding, ...label.value } }, 1);
        return [codec, [...small, large, ...(codec === 'snappy' ? [message(wide, 2)] : [])]];
      }),
    ),
  );
  await stage.quiet();

  expect(stage.diffs.flatMap(({ findings }) => findings.added.map(({ subject }) => subject)).sort()).toEqual(
    TABLES.map((urn) => column(urn, 'é')).sort(),
  );
  expect((await readStoredStatus(await stateOf(stage.installation))).setAside).toBe(0);
  expect(stage.watchers[0]?.errors).toEqual([]);
});
