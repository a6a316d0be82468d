import { onTestFinished } from 'vitest';
import { type DataHubOptions, type StandInDataHub, startDataHub } from '../../dev/datahub/stand-in.ts';
import { type AspectRecord, INGESTED_AT } from '../../dev/harness/estate.ts';
import { check } from '../../src/commands/check/check.ts';
import type { CheckOptions } from '../../src/commands/common/check-options.ts';
import { healthy } from './gate.ts';

/** A stand-in DataHub with no Kafka, for tests that need no watcher. */
export async function hubWith(records: readonly AspectRecord[] = healthy(Date.now()), options?: DataHubOptions) {
  const hub = await startDataHub({ indexLagMs: 0, ...options });
  onTestFinished(() => hub.stop());
  await hub.upsertAll([...records], { at: INGESTED_AT });
  await hub.indexed();
  return hub;
}

export const checkAllAt = ({ url }: StandInDataHub, options?: CheckOptions) =>
  check({ datahub: { url }, all: true, ...options });
