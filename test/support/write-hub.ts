import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type Release, startDataHub } from '../../dev/datahub/stand-in.ts';
import { type AspectRecord, INGESTED_AT } from '../../dev/harness/estate.ts';
import { runHere } from './cli-here.ts';
import { scratchFolder } from './gate.ts';
import { aspectOf } from './written.ts';

/** A stand-in with these records, and the commands that write to it, run in this process. */
export async function writeHub(release: Release, records: AspectRecord[]) {
  const hub = await startDataHub({ release, indexLagMs: 0 });
  onTestFinished(() => hub.stop());
  await hub.upsertAll(records, { at: INGESTED_AT });
  const folder = scratchFolder();
  const run = async (...args: string[]) => {
    await hub.indexed();
    const result = await runHere(args, { DATAHUB_GMS_URL: hub.url, REGATE_STATE_DIR: folder });
    await hub.indexed();
    return result;
  };
  return {
    hub,
    run,
    apply: () => run('check', '--all', '--write-back', 'apply', '--confirm', '--format', 'json'),
    auditText: () => readFileSync(join(folder, 'audit.jsonl'), 'utf8'),
    tagsOn: (urn: string): object[] => aspectOf(hub, urn, 'globalTags')?.tags ?? [],
  };
}
