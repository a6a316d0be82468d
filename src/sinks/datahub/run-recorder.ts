import { GmsError } from '../../datahub/gms-http.ts';
import { readVerdicts } from '../../mirror/verdicts.ts';
import type { Decision } from '../audit-entry.ts';
import type { DiffTaker } from '../diff-follower.ts';
import { decisionOn, failureOf } from './decisions.ts';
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
      const decisions = entries.map(async ({ diff, isWritable }, i): Promise<Decision> => {
        const { urn, change } = runChange(diff, settings);
        const done = { ...decisionOn(urn, change, isDryRun ? 'dry-run' : 'done'), model: diff.model };
        if (!isWritable || verdicts[i]?.plan?.isModelWritable === false)
          return {
            ...done,
            outcome: 'skipped',
            reason: "the policy's writeBack leaves out this model",
            proposals: undefined,
          };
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
