import { Mlflow } from '../src/mlflow/client.ts';
import { Lease } from '../src/store/lease.ts';
import { MlflowStore } from '../src/store/mlflow-store.ts';
import { repeat } from '../src/util/loop.ts';
import { pollMlflow } from '../src/watcher/mlflow-poll.ts';
import type { RoleContext } from './context.ts';

/** MLflow has no log to follow, so it is polled: at intervals, and whenever a check at the server asks. */
export function followMlflow({ settings, state, wakeups, vitals, log, signal }: RoleContext): Promise<void> {
  const mlflow = settings.mlflow && new Mlflow(settings.mlflow, signal);
  const store = new MlflowStore(state, mlflow?.address);
  const lease = new Lease(state, 'mlflow');
  const pulse = vitals.watch('mlflow', signal);
  const failure = 'Cannot poll MLflow, and will try again; verdicts keep what it last said';

  return repeat({ failure, log, signal, pulse, alarm: wakeups.alarm('mlflow', signal) }, async () => {
    await store.adoptAddress();
    if (!mlflow) return Infinity;
    const { polledAt, wantedAt } = await store.pollTimes();
    const nextAt = polledAt + settings.mlflowPollEvery;
    const isDue = Date.now() >= nextAt || wantedAt > polledAt;
    if (!isDue) return nextAt;
    await lease.hold(() => pollMlflow(lease.state, mlflow), signal);
    return Date.now() + 200;
  });
}
