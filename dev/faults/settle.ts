import { setTimeout as sleep } from 'node:timers/promises';
import { reasonOf } from '../../src/core/support/errors.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { MlflowStore } from '../../src/store/mlflow-store.ts';
import { type Installation, outstandingWork, stateKey } from '../harness/quiet.ts';
import { stateOf } from '../harness/stored.ts';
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
  const [{ redis }, key] = [stage.installation, stateKey('refetch:later')];
  for (const urn of await redis.zrange(key, 0, -1)) await redis.zadd(key, 'XX', 'LT', Date.now(), urn);
}

/** So is an incident whose asset was erased or forbidden, or whose evidence was lost with the state. */
export async function skipWaitOfIncidents({ stage }: Scene): Promise<void> {
  const { redis } = stage.installation;
  const owed = await redis.zrange(stateKey('writes:due'), 0, -1);
  await new DueSet(await stateOf(stage.installation), 'writes:due').mark(owed.filter(isIncident), Date.now());
  await redis.publish(stateKey('wake'), 'sinks');
}

/** Asks for a resync, and waits for its end. */
export async function resync({ stage }: Scene): Promise<void> {
  const { redis } = stage.installation;
  const [meta, askedAt] = [stateKey('meta'), Date.now()];
  await redis.multi().hset(meta, 'resyncWanted', askedAt).hdel(meta, 'resyncedAt').exec();
  await until(async () => (Number(await redis.hget(meta, 'resyncedAt')) >= askedAt ? [] : ['the resync']));
}

/** An incident whose evidence has gone is looked at again for as long as that lasts, which is a timer and not work. */
async function workLeftIn(installation: Installation): Promise<string[]> {
  const { redis } = installation;
  const refused = await Promise.all([
    redis.zcount(stateKey('refetch:later'), '-inf', Date.now()),
    redis.zcard(stateKey('refetch:failing')),
    redis.sismember(stateKey('withheld'), 'mlModel'),
  ]);
  if (refused.some((count) => count > 0)) return ['what was refused'];
  const work = await outstandingWork(installation);
  if (work.join() !== 'writes') return work;
  const owed = await installation.redis.zrangebyscore(stateKey('writes:due'), '-inf', '+inf');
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
