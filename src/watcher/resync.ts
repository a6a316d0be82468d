import type { Logger } from 'pino';
import { REVERSE_EDGE_ASPECTS } from '../core/facts/aspects.ts';
import { isLookup } from '../core/facts/lookups.ts';
import { chunks } from '../core/support/collections.ts';
import { plural } from '../core/support/text.ts';
import { isModel } from '../core/urn/urn.ts';
import type { Gms, StoredEntity } from '../datahub/gms/client.ts';
import { factsOf } from '../datahub/gms/snapshots.ts';
import { indexNames, invalidate, slotsMirroredEverywhere } from '../store/changes.ts';
import { DueSet } from '../store/due-set.ts';
import { hiddenTypes } from '../store/hidden.ts';
import { LogPosition } from '../store/log-position.ts';
import { countRepairs, evictUnread, lastResync, noteResync, unknownAmong } from '../store/resyncs.ts';
import type { State } from '../store/state.ts';
import { mirroredUrns } from '../store/stored-entities.ts';
import { allModels } from '../store/verdicts.ts';
import { pause, repeat } from '../util/loop.ts';
import { Fetcher } from './fetcher.ts';
import { listing } from './scan.ts';

const ENTITIES_PER_ROUND = 500;
/** So few are due at once that a live change never waits long behind them. */
const MODELS_PER_ROUND = 50;
/** GMS publishes an event a moment after it commits the change. */
const PUBLISH_DELAY_MS = 200;
/** One that is asked for starts no sooner than this part of the period after the last. */
export const EARLIEST_PART = 1 / 12;

interface ResyncOptions {
  state: State;
  gms: Gms;
  log: Logger;
  signal: AbortSignal;
}

export async function nextResyncAt(state: State, every: number): Promise<number> {
  const last = await lastResync(state);
  return last ? last.at + every * (last.isWanted ? EARLIEST_PART : 1) : Infinity;
}

/** Compares the whole mirror with GMS, and repairs what no event told of. */
export async function resync(options: ResyncOptions): Promise<void> {
  const { state, log, signal } = options;
  const startedAt = Date.now();
  const repaired = await repairKnown(options);
  await gateAll(options);
  // Last, since a listing that fails must start again.
  for (const [type, aspect] of Object.entries(REVERSE_EDGE_ASPECTS))
    repaired.push(...(await findUnknown(options, type, aspect)));
  signal.throwIfAborted();

  await noteResync(state, startedAt);
  const details = {
    repairs: repaired.length,
    entities: repaired.slice(0, 20),
    seconds: (Date.now() - startedAt) / 1000,
  };
  if (repaired.length === 0) log.info(details, 'The resync found nothing to repair.');
  else log.warn(details, `The resync made ${plural(repaired.length, 'repair')}: changes for which no event came.`);
}

/** While models are hidden no check of all of them can pass, so a privilege that is given back must not wait for a resync. */
export async function relistHiddenModels(options: ResyncOptions): Promise<void> {
  const { state } = options;
  const [hidden, { phase }] = await Promise.all([hiddenTypes(state), new LogPosition(state).read()]);
  if (hidden.includes('mlModel') && phase === 'ready') await findUnknown(options, 'mlModel', 'mlModelProperties');
}

async function repairKnown(options: ResyncOptions): Promise<string[]> {
  const { state, gms, log, signal } = options;
  const fetcher = new Fetcher(state, gms);
  const repaired: string[] = [];
  const repair = async (urns: readonly string[]): Promise<'done'> => {
    const entities = (await evictUnread(state, urns)).filter((urn) => !isLookup(urn));
    repaired.push(...(await fetcher.repair(entities, () => untilLogIsRead(options))));
    return 'done';
  };
  const failure = 'Cannot resync with DataHub, and will try again';
  let waiting: string[] = [];
  for await (const urns of mirroredUrns(state)) {
    waiting.push(...urns);
    if (waiting.length < ENTITIES_PER_ROUND) continue;
    const round = waiting;
    waiting = [];
    await repeat({ failure, log, signal }, () => repair(round));
    signal.throwIfAborted();
  }
  await repeat({ failure, log, signal }, () => repair(waiting));
  return repaired;
}

async function findUnknown(options: ResyncOptions, type: string, aspect: string): Promise<string[]> {
  const { state, gms } = options;
  const slots = slotsMirroredEverywhere(type);
  const isMirrored = (entity: StoredEntity): boolean =>
    isModel(entity.urn) ||
    factsOf(entity, { prefix: state.name, now: Date.now() }).some(
      ({ slot, fact }) => slots.includes(slot) && fact !== undefined,
    );

  const found = new Set<string>();
  for await (const { entities } of listing(state, gms, type, aspect)) {
    if (type === 'dataset')
      await indexNames(
        state,
        entities.map(({ urn }) => urn),
      );
    const suspects = await unknownAmong(
      state,
      entities.filter(isMirrored).map(({ urn }) => urn),
    );
    if (suspects.length === 0) continue;
    await untilLogIsRead(options);
    const unknown = (await unknownAmong(state, suspects)).filter((urn) => !found.has(urn));
    await invalidate(state, unknown);
    await countRepairs(state, unknown.length);
    for (const urn of unknown) found.add(urn);
  }
  return [...found];
}

/** No fact may have changed, but a verdict that a fault left behind is put right all the same. */
async function gateAll({ state, signal }: ResyncOptions): Promise<void> {
  const due = new DueSet(state, 'due');
  for (const models of chunks(await allModels(state), MODELS_PER_ROUND)) {
    while ((await due.count(Date.now())) >= MODELS_PER_ROUND && !signal.aborted) await pause(100, signal);
    signal.throwIfAborted();
    await due.mark(models, Date.now());
    await pause(100, signal);
  }
}

/** A difference whose event is merely on its way is no repair. The wait also makes the sweep yield to a backlog. */
async function untilLogIsRead({ state, signal }: ResyncOptions): Promise<void> {
  const [position, until] = [new LogPosition(state), Date.now() + PUBLISH_DELAY_MS];
  while ((await position.read()).caughtUpAt < until) {
    await pause(200, signal);
    signal.throwIfAborted();
  }
}
