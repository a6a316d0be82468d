import { setTimeout as sleep } from 'node:timers/promises';
import { reasonOf } from '../../src/core/support/errors.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { hiddenTypes } from '../../src/store/hidden.ts';
import { MlflowStore } from '../../src/store/mlflow-store.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { askForResync } from '../harness/damage.ts';
import { type Installation, outstandingWork } from '../harness/quiet.ts';
import { skipWait, stateOf } from '../harness/stored.ts';
import type { Scene } from './injector.ts';

const MAX_WAIT_MS = 240_000;
const POLL_MS = 400;

/** Waits until every process is up and nothing is left to do. */
export async function untilSettled({ stage, fleet }: Scene): Promise<void> {
  const since = Date.now();
  await stage.hub.indexed();
  await until(async () => {
    if (!fleet.isWhole) return ['starting'];
    const { polledAt } = await new MlflowStore(await stateOf(stage.installation)).pollTimes();
    return polledAt > since ? workLeftIn(stage.installation) : ['a poll of MLflow'];
  });
}

/** What DataHub has refused is asked for again after a minute. This moves that timer up, and leaves the asking to the watchers. */
export async function skipWaitAfterRefusals({ stage }: Scene): Promise<void> {
  await skipWait(stage.installation, 'refetch:later');
}

/** So is an incident whose asset was erased or forbidden, or whose evidence was lost with the state. */
export async function skipWaitOfIncidents({ stage }: Scene): Promise<void> {
  await skipWait(stage.installation, 'writes:due', isIncident);
}

/** Asks for a resync, and waits for its end. */
export async function resync({ stage }: Scene): Promise<void> {
  const hasEnded = await askForResync(stage.installation);
  await until(async () => ((await hasEnded()) ? [] : ['the resync']));
}

/** An incident whose evidence has gone is looked at again for as long as that lasts, which is a timer and not work. */
async function workLeftIn(installation: Installation): Promise<string[]> {
  const state = await stateOf(installation);
  const [postponed, { unserved }, withheld] = await Promise.all([
    new DueSet(state, 'refetch:later').count(Date.now()),
    readStoredStatus(state),
    hiddenTypes(state),
  ]);
  if (postponed > 0 || unserved || withheld.includes('mlModel')) return ['what was refused'];
  const work = await outstandingWork(installation);
  if (work.join() !== 'writes') return work;
  const owed = [...(await new DueSet(state, 'writes:due').times()).keys()];
  return owed.length > 0 && owed.every(isIncident) ? [] : work;
}

function isIncident(urn: string): boolean {
  return urn.startsWith('urn:li:incident:');
}

async function until(workLeft: () => Promise<string[]>): Promise<void> {
  const deadline = Date.now() + MAX_WAIT_MS;
  for (let quietChecks = 0; quietChecks < 2; await sleep(POLL_MS)) {
    // The runner's own connections have to recover from the faults too.
    const work = await workLeft().catch((error: unknown) => [reasonOf(error)]);
    quietChecks = work.length === 0 ? quietChecks + 1 : 0;
    if (work.length > 0 && Date.now() > deadline)
      throw new Error(`The watchers never fell quiet, and are still busy with ${work.join(', ')}.`);
  }
}
