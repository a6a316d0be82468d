import { type Hit, remarkKeyOf } from '../core/cause/cause.ts';
import { followHits } from '../core/cause/follow.ts';
import type { Trail } from '../core/gate/trail.ts';
import type { IncidentClaim } from '../core/gate/write-plan.ts';
import { distinctBy } from '../core/support/collections.ts';
import { SetupError } from '../core/support/errors.ts';
import { abbreviate } from './abbreviations.ts';
import { causeChanges } from './causes.ts';
import { historyOf } from './diff-stream.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';
import { readVerdicts } from './verdicts.ts';

/** It may be cut short, or run by two processes at once, so it must be safe to repeat. */
export type Migration = (state: State) => Promise<void>;

/**
 * The first takes format 1 to 2, and so on. One is added whenever a key or a fact changes shape, and then
 * `dev/record-state.ts` records the new format for test/services/upgrade.test.ts.
 */
export const MIGRATIONS: readonly Migration[] = [toFormat2];

/** Format 2 stores causes and since when each verdict has stood, shares the columns of baselines between tables, and has another mirror. */
async function toFormat2(state: State): Promise<void> {
  for await (const models of state.names('verdict')) {
    await addCauses(state, models);
    await dateVerdicts(state, models);
  }
  for await (const datasets of state.names('schemas')) await shareColumns(state, datasets);
  await loadMirrorAgain(state);
}

/** In format 1 a table's hash held the columns too, under their digests. Only the fields for times have a space. */
async function shareColumns(state: State, datasets: readonly string[]): Promise<void> {
  const keys = datasets.map((urn) => state.key('schemas', urn));
  const hashes = await state.run<string[][]>(keys.map((key) => ['HGETALL', key]));
  const moves = keys.flatMap((key, i) =>
    toPairs(hashes[i] ?? [])
      .filter(([field]) => !field.includes(' '))
      .flatMap(([digest, columns]) => [
        ['HSET', state.key('schema-columns'), digest, abbreviate(columns)],
        ['HDEL', key, digest],
      ]),
  );
  await state.run(moves);
}

/** In format 1 the claim of an incident held its finding's trail, and so remembered one that is no longer checkable. */
async function addCauses(state: State, models: readonly string[]): Promise<void> {
  const verdicts = (await readVerdicts(state, models)).map(({ model, report, plan, lastChange }) => {
    const since = lastChange ? Date.parse(lastChange.time) : Date.now();
    const hidden = (plan?.claims ?? []).flatMap((claim): Hit[] => {
      if (claim.type !== 'incident' || !claim.isUnchecked) return [];
      const { trail, finding } = claim as IncidentClaim & { trail: Trail };
      const { severity, message, fix } = finding;
      return [{ trail, severity, holds: true, message, fix, state: 'open', since }];
    });
    const distinct = distinctBy(hidden, ({ trail }) => remarkKeyOf(trail));
    return { model, ...causeChanges([], followHits(distinct, report, since)) };
  });
  await state.script('add-causes', verdicts);
}

/** Where the history no longer reaches back to the change, its oldest entry is the earliest that can be vouched for. */
async function dateVerdicts(state: State, models: readonly string[]): Promise<void> {
  for (const { model, lastChange } of await readVerdicts(state, models)) {
    const diffs = (await historyOf(state, model)).map(({ diff }) => diff);
    const since = (diffs.findLast(({ before, after }) => before !== after) ?? diffs[0] ?? lastChange)?.time;
    if (since) await state.run([['HSETNX', state.key('verdict', model), 'verdictSince', Date.parse(since)]]);
  }
}

async function loadMirrorAgain(state: State): Promise<void> {
  for (const family of ['entity', 'readers', 'awaiting-write', 'causes'])
    for await (const urns of state.names(family))
      await state.run(urns.map((urn) => ['UNLINK', state.key(family, urn)]));
  for await (const models of state.names('verdict'))
    await state.run(
      models.map((model) => ['HDEL', state.key('verdict', model), 'readers', 'awaiting-write', 'counter']),
    );
  for await (const names of state.names('queue', 'gate'))
    await state.run(names.map((name) => ['UNLINK', state.key('queue', 'gate', name)]));
  await state.run([
    ['HDEL', state.key('meta'), 'source'],
    ['HSET', state.key('meta'), 'phase', 'scanning'],
    // The rules have changed too, and no policy hash need show that.
    ['SUNIONSTORE', state.key('unchecked'), state.key('models')],
    ['ZUNIONSTORE', state.key('due'), 2, state.key('due'), state.key('models'), 'AGGREGATE', 'MIN'],
  ]);
}

export function formatAfter(migrations: readonly Migration[]): number {
  return migrations.length + 1;
}

export function refuseNewer(stored: string, own: number): void {
  if (/^[1-9]\d*$/.test(stored) && Number(stored) <= own) return;
  throw new SetupError(
    `Redis holds regate state in format ${stored}, and this release reads up to format ${own}; upgrade regate.`,
  );
}
