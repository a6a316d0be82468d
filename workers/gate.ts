import { Gms } from '../src/datahub/gms.ts';
import { SchemaVersions } from '../src/datahub/schema-versions.ts';
import { Fetcher } from '../src/mirror/fetcher.ts';
import { GateQueue } from '../src/mirror/gate-queue.ts';
import { LogPosition } from '../src/mirror/log-position.ts';
import { Regater } from '../src/mirror/regate.ts';
import { StoredBaselines } from '../src/mirror/stored-baselines.ts';
import { FailureLog, Fatal, repeat, together } from '../src/support/loop.ts';
import { plural } from '../src/support/text.ts';
import type { RoleContext } from './context.ts';
import { followPolicy } from './policy.ts';

const RETRY_AFTER_MS = 3000;

/** Queues the models that are due, and gates them. */
export async function runGate(context: RoleContext): Promise<void> {
  const { settings, state, wakeups, log, signal: stop } = context;
  const position = new LogPosition(state);
  const failures = new FailureLog(log);
  const gms = new Gms(settings.gms, stop);
  const baselines = new StoredBaselines(state, new SchemaVersions(gms, { cache: false }));
  const regater = new Regater(state, new Fetcher(state, gms, settings.prefix), baselines, settings.policy.current);
  await regater.publishPolicy();

  const gate = async (model: string): Promise<void> => {
    try {
      const outcome = await regater.regate(model);
      log.debug({ model, outcome }, 'Gated.');
      if (outcome === 'left-due') await queue.due.mark([model], Date.now() + RETRY_AFTER_MS);
    } catch (error) {
      // The dispatcher meets a fatal error too, and ends the role.
      if (error instanceof Fatal) return;
      if (!stop.aborted) failures.report('Cannot gate a model, and will try again', error, { model });
      await queue.due.mark([model], Date.now() + RETRY_AFTER_MS);
    }
  };
  const queue = new GateQueue(state, gate, (error) => log.debug({ err: error }, 'Queue error.'));

  try {
    await together(stop, [
      (signal) =>
        repeat({ failure: 'Cannot queue models', log, signal, alarm: wakeups.alarm('gate') }, async () =>
          (await position.read()).phase === 'ready' ? queue.dispatch() : Infinity,
        ),
      (signal) => followPolicy({ ...context, signal }, regater),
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
    if (phase === 'catching-up') progress.show('Reading recent changes; gated', 0, total);
    if (phase === 'ready') progress.show('Gating models', total - unchecked, total);
    return Date.now() + 100;
  });
}
