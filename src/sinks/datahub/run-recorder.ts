import { GmsError } from '../../datahub/gms-http.ts';
import type { Gms } from '../../datahub/gms.ts';
import type { OwnPropertyName } from '../../facts/own-writes.ts';
import { fingerprintOf } from '../../gate/fingerprint.ts';
import type { DiffEntry } from '../../mirror/diff-stream.ts';
import { type StoredVerdict, readVerdicts } from '../../mirror/verdicts.ts';
import type { Decision } from '../../mirror/audit-entry.ts';
import type { DiffTaker } from '../diff-follower.ts';
import { decisionOn, failureOf } from './decisions.ts';
import { storedProperty } from './properties.ts';
import { runChange } from './runs.ts';
import type { WriteBackOptions } from './sink.ts';
import { Writer } from './writer.ts';

/** Records every diff as a run. A dry run keeps its own place in the stream, so that applying later catches up. */
export function runRecorder({ state, gms, settings, isDryRun, audit, log }: WriteBackOptions): DiffTaker {
  const writer = new Writer(gms, (message) => log.warn(message));
  return {
    name: isDryRun ? 'dry-runs' : 'runs',
    batchSize: 8,
    async take(entries) {
      // Catching up after a dry run, the limits may be narrower than they were when the diff was made.
      const verdicts = await readVerdicts(
        state,
        entries.map(({ diff }) => diff.model),
      );
      const restated = isDryRun ? new Set() : await restatedAmong(entries, verdicts, gms, settings.prefix);
      const decisions = entries.map(async ({ diff, isWritable }, i): Promise<Decision> => {
        const { urn, change } = runChange(diff, settings);
        const done = { ...decisionOn(urn, change, isDryRun ? 'dry-run' : 'done'), model: diff.model };
        const skipped = { ...done, outcome: 'skipped', proposals: undefined } as const;
        if (!isWritable || verdicts[i]?.plan?.isModelWritable === false)
          return { ...skipped, reason: "the policy's writeBack leaves out this model" };
        if (restated.has(diff.id))
          return { ...skipped, reason: 'DataHub had this verdict before the state was rebuilt' };
        if (isDryRun)
          log.info({ kind: 'runs', target: urn, proposals: change.proposals }, `Dry run: would ${change.summary}.`);
        try {
          if (!isDryRun) await writer.create(urn, change);
          return done;
        } catch (error) {
          // One that GMS finds invalid will stay so, and must not hold up all the later ones.
          if (!(error instanceof GmsError) || error.status !== 422) throw error;
          log.error({ target: urn }, `Cannot ${change.summary}: ${error.message}`);
          return failureOf(urn, change, error);
        }
      });
      await audit(await Promise.all(decisions));
    },
  };
}

/** After a wipe every model has a first verdict again, which is no change if its properties already showed it. */
async function restatedAmong(
  entries: readonly DiffEntry[],
  verdicts: readonly StoredVerdict[],
  gms: Gms,
  prefix: string,
): Promise<Set<string>> {
  const firsts = entries.flatMap(({ diff }, i) => {
    const { report, lastChange } = verdicts[i] ?? {};
    return diff.before === null && report && lastChange?.diffId === diff.id ? { diff, report } : [];
  });
  const models = await gms.get(
    'mlModel',
    firsts.map(({ diff }) => diff.model),
    ['structuredProperties'],
  );
  const restated = firsts.filter(({ diff, report }) => {
    const model = models.find(({ urn }) => urn === diff.model);
    const stored = (name: OwnPropertyName): string => (model && storedProperty(model, name, prefix)[0]) ?? '';
    return stored('fingerprint') === fingerprintOf(report) && stored('changedAt') < diff.time;
  });
  return new Set(restated.map(({ diff }) => diff.id));
}
