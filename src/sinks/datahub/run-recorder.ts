import { type VerdictChange, diffReports } from '../../core/gate/diff.ts';
import { fingerprintOf } from '../../core/gate/fingerprint.ts';
import { type Finding, type Gap, identityOf } from '../../core/gate/report.ts';
import type { Target, WriteSettings } from '../../datahub/writes/change.ts';
import { storedVerdict } from '../../datahub/writes/properties.ts';
import { type Run, runChange } from '../../datahub/writes/runs.ts';
import type { RecordedVerdict } from '../../store/deliveries.ts';
import { historyOf } from '../../store/diff-stream.ts';
import type { State } from '../../store/state.ts';
import type { StoredVerdict } from '../../store/verdicts.ts';

// A run records how the verdict differs from the last one recorded. So changes that cancel out while they are held, or
// that came and went while nothing was written, leave no run.

const MAX_FOLDED_DIFFS = 100;

export interface RunProgress {
  recorded?: RecordedVerdict;
  /** The run that is due, and what is recorded once it has been written. */
  next?: Run & { recorded: RecordedVerdict };
}

export async function runProgress(
  state: State,
  { entity, settings }: { entity: Target; settings: WriteSettings },
  { model, report, plan, lastChange }: StoredVerdict,
  remembered: RecordedVerdict | undefined,
): Promise<RunProgress> {
  if (!settings.kinds.includes('runs') || !lastChange || plan?.isModelWritable === false) return {};
  const recorded: RecordedVerdict = remembered ?? storedVerdict(entity, settings.prefix);
  const { diffId, time } = lastChange;
  const current = { verdict: report?.verdict ?? null, fingerprint: report && fingerprintOf(report), diffId };
  if (current.fingerprint === recorded.fingerprint) return { recorded: report && { ...current, run: recorded.run } };

  const none = { added: [], gone: [] };
  const { findings = none, gaps = none } =
    (await changesBetween(state, model, recorded.diffId, diffId)) ?? diffReports(model, undefined, report) ?? {};
  const run = runChange({ model, before: recorded.verdict, after: current.verdict, findings, gaps, time }, settings);
  return { recorded, next: { ...run, recorded: { ...current, run: run.urn } } };
}

/** The sum of the diffs after one, up to another. Undefined if the history no longer has them all. */
async function changesBetween(
  state: State,
  model: string,
  after: string | undefined,
  upTo: string,
): Promise<Pick<VerdictChange, 'findings' | 'gaps'> | undefined> {
  if (after === undefined) return undefined;
  const history = (await historyOf(state, model, MAX_FOLDED_DIFFS)).map(({ diff }) => diff);
  const [from = -1, to = -1] = [after, upTo].map((id) => history.findIndex((diff) => diff.id === id));
  if (from < 0 || to < 0) return undefined;
  const diffs = history.slice(from + 1, to + 1);
  return { findings: sum(diffs.map(({ findings }) => findings)), gaps: sum(diffs.map(({ gaps }) => gaps)) };
}

function sum<Added extends Finding | Gap, Gone extends Finding | Gap>(
  steps: readonly { added: Added[]; gone: Gone[] }[],
): { added: Added[]; gone: Gone[] } {
  const [added, gone] = [new Map<string, Added>(), new Map<string, Gone>()];
  for (const step of steps) {
    for (const item of step.gone) if (!added.delete(identityOf(item))) gone.set(identityOf(item), item);
    for (const item of step.added) if (!gone.delete(identityOf(item))) added.set(identityOf(item), item);
  }
  return { added: [...added.values()], gone: [...gone.values()] };
}
