import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type DataHubOptions, startDataHub } from '../../dev/datahub/stand-in.ts';
import { type AspectRecord, INGESTED_AT } from '../../dev/harness/estate.ts';
import { check } from '../../src/commands/check/check.ts';
import { regate } from './cli.ts';
import { scratchFile, scratchFolder } from './gate.ts';

/** A stand-in GMS with an audit log, for the commands that write to it. */
export async function editableCatalog(records: AspectRecord[], hubOptions?: DataHubOptions) {
  const hub = await startDataHub({ indexLagMs: 0, ...hubOptions });
  onTestFinished(() => hub.stop());
  await hub.upsertAll(records, { at: INGESTED_AT });
  await hub.indexed();
  const folder = scratchFolder();
  const config = scratchFile('regate.yaml', 'writeBack: { auditLog: audit.jsonl }', folder);
  const options = { datahub: { url: hub.url }, config };
  return {
    hub,
    options,
    run: (...args: string[]) => regate([...args, '--config', config], { DATAHUB_GMS_URL: hub.url }),
    sent: () => hub.requests.filter(({ write }) => write).flatMap(({ body }) => JSON.parse(body).proposals),
    reportOf: async (model: string) => (await check({ ...options, models: [model] })).models[0]!,
    audit: () =>
      readFileSync(join(folder, 'audit.jsonl'), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line))
        .filter(({ outcome }) => outcome !== 'started'),
    /** Runs once, between our read and the first write that names the aspect. */
    beforeWriteOf: (aspect: string, act: () => Promise<unknown>) => {
      hub.intercept(async ({ path, body }) => {
        if (!path.includes('ingestProposal') || !body.includes(`"aspectName":"${aspect}"`)) return;
        hub.intercept(undefined);
        await act();
      });
    },
  };
}
