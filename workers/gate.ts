import { compilePolicy } from '../src/config/policy/load.ts';
import { SetupError } from '../src/core/support/errors.ts';
import { plural } from '../src/core/support/text.ts';
import { shortName } from '../src/core/urn/urn.ts';
import { AspectHistory } from '../src/datahub/gms/aspect-history.ts';
import { Gms } from '../src/datahub/gms/client.ts';
import { readRouteInputs } from '../src/sinks/slack/routes.ts';
import { noteFailingModel } from '../src/store/backlog.ts';
import { GateQueue } from '../src/store/gate-queue.ts';
import { LogPosition, MAX_WAIT_FOR_THE_LOG_MS } from '../src/store/log-position.ts';
import { publishPolicy } from '../src/store/published-policy.ts';
import { StoredBaselines } from '../src/store/stored-baselines.ts';
import { FailureLog, Fatal, repeat, together } from '../src/util/loop.ts';
import { Loader } from '../src/watcher/loader.ts';
import { ReadOnlyCatalog } from '../src/watcher/read-only-catalog.ts';
import { type GateResult, Regater } from '../src/watcher/regater.ts';
import { SharedPolicy } from '../src/watcher/shared-policy.ts';
import type { RoleContext } from './context.ts';
import { followMlflow } from './mlflow.ts';
import { followPolicy } from './policy.ts';

const RETRY_AFTER_MS = 3000;
const REFUSAL = 'Redis keeps refusing its verdict';
/** Time for a GMS that hangs, or asks to be left alone, to fail a job. */
const MAX_EVALUATION_MS = 300_000;

/** Queues the models that are due, and gates them. */
export async function runGate(context: RoleContext): Promise<void> {
  const { settings, state, wakeups, vitals, metrics, log, signal: stop } = context;
  const position = new LogPosition(state);
  const failures = new FailureLog(log);
  const gms = new Gms(settings.gms, stop);
  const baselines = new StoredBaselines(state, new AspectHistory(gms, { cache: false }));
  const fetcher = new Loader(state, gms, settings.mlflow, stop);
  const { slack } = settings;
  const regater = new Regater({
    state,
    fetcher,
    baselines,
    policy: new SharedPolicy(state, settings.policy.current, compilePolicy),
    outputReads: slack && ((catalog, model) => readRouteInputs(catalog, slack, model)),
  });
  await publishPolicy(state, settings.policy.current);

  const pulse = vitals.watch('gate', stop);
  let workedAt = Date.now();
  let refused: { model: string; at: number } | undefined;

  const gate = async (models: string[], onDone: () => void): Promise<void> => {
    const retries: Promise<void>[] = [];
    await regater.regate(models, (result) => {
      const { model, outcome } = result;
      workedAt = Date.now();
      onDone();
      log.debug({ model, outcome }, 'Gated.');
      if ('changes' in result) metrics.observeVerdict(result.changes);
      // If Redis fails too, the model comes due again when its lease ends.
      else if (outcome !== 'superseded') retries.push(retryLater(result).catch(() => {}));
      if (outcome !== 'failed') metrics.countGated(outcome);
    });
    await Promise.all(retries);
  };
  const retryLater = async (result: GateResult): Promise<void> => {
    const { model } = result;
    const error = 'error' in result ? result.error : new SetupError(REFUSAL);
    // The dispatcher meets a fatal error too, and ends the role.
    if (error instanceof Fatal) return;
    if (result.outcome === 'left-due') refused = { model, at: Date.now() };
    if (!stop.aborted) {
      failures.report('Cannot check a model, and will try again', error, { model });
      if (result.outcome === 'failed') metrics.countGated('failed');
      // In this order, so that a commit by another worker in between cannot leave it failing and not due.
      await noteFailingModel(state, model);
    }
    await queue.due.mark([model], Date.now() + RETRY_AFTER_MS);
  };
  const failed = (error: unknown): never => {
    pulse.fail(error);
    workedAt = Date.now();
    throw error;
  };
  const dispatch = async (): Promise<number> => {
    const [{ phase, isFarBehind }] = await Promise.all([position.read(), queue.measure()]);
    const isReady = phase === 'ready';
    const nextAt = isReady ? await queue.dispatch(isFarBehind ? MAX_WAIT_FOR_THE_LOG_MS : 0).catch(failed) : Infinity;
    if (!isReady || !queue.isFull) workedAt = Date.now();
    if (Date.now() - workedAt >= MAX_EVALUATION_MS)
      pulse.stall('models are queued, and none has been checked for five minutes');
    else if (refused && Date.now() < refused.at + 2 * RETRY_AFTER_MS)
      pulse.fail(`${shortName(refused.model)}: ${REFUSAL}`);
    else pulse.beat();
    return isFarBehind && nextAt > 0 ? Date.now() + 100 : nextAt;
  };
  const queue = new GateQueue(state, gate, (error) => log.debug({ err: error }, 'Queue error.'));

  try {
    await together(stop, [
      (signal) =>
        repeat({ failure: 'Cannot queue models', log, signal, alarm: wakeups.alarm('gate', signal) }, dispatch),
      (signal) =>
        followPolicy(
          { ...context, signal },
          () => new ReadOnlyCatalog(state, fetcher, new AspectHistory(gms, { cache: true }), signal),
        ),
      (signal) => followMlflow({ ...context, signal }),
      (signal) => showFirstLoad({ ...context, signal }, position),
    ]);
  } finally {
    await queue.close();
  }
}

function showFirstLoad({ log, progress, signal }: RoleContext, position: LogPosition): Promise<void> {
  return repeat({ failure: 'Cannot read the progress', log, signal }, async () => {
    const [{ phase }, { total, unchecked }] = await Promise.all([position.read(), position.modelCounts()]);
    if (phase === 'ready' && unchecked === 0) {
      progress.end();
      log.info({ models: total }, `Watching ${plural(total, 'model')}.`);
      return 'done';
    }
    if (phase === 'catching-up') progress.show('Reading recent changes; checked', 0, total);
    if (phase === 'ready') progress.show('Gating models', total - unchecked, total);
    return Date.now() + 100;
  });
}
