// `cause:<id>` holds each model's hits, a verdict lists the ids of its causes, and `causes` says when each last changed.

import { type Cause, type Hit, causeIdOf } from '../core/cause/cause.ts';
import { chunks, groupBy } from '../core/support/collections.ts';
import { toPairs } from './encoding.ts';
import type { Command, State } from './state.ts';
import type { StoredVerdict } from './verdicts.ts';

/** What a commit writes of a model's hits. */
export interface CauseChanges {
  /** A JSON list. */
  ids: string;
  /** By id, the model's hits as JSON, or '' where it has none left. */
  changed: Record<string, string>;
}

export function causeChanges(before: readonly Hit[], after: readonly Hit[]): CauseChanges {
  const [old, fresh] = [groupBy(before, causeIdOf), groupBy(after, causeIdOf)];
  const changed: CauseChanges['changed'] = {};
  for (const id of new Set([...old.keys(), ...fresh.keys()])) {
    const json = JSON.stringify(fresh.get(id)) ?? '';
    if (json !== JSON.stringify(old.get(id))) changed[id] = json;
  }
  return { ids: JSON.stringify([...fresh.keys()]), changed };
}

/** `hitsIn` reads their replies. */
export function readingHits(state: State, model: string, causeIds: readonly string[]): Command[] {
  return causeIds.map((id) => ['HGET', state.key('cause', id), model]);
}

export function hitsIn(replies: readonly unknown[]): Hit[] {
  return replies.flatMap((json) => (typeof json === 'string' ? (JSON.parse(json) as Hit[]) : []));
}

/** For each verdict, the hits that were committed with it. Undefined where another report has been committed since. */
export async function hitsOf(
  state: State,
  verdicts: readonly Pick<StoredVerdict, 'model' | 'causeIds' | 'digest'>[],
): Promise<(Hit[] | undefined)[]> {
  const replies = await state.run<(string | null)[]>(
    verdicts.flatMap(({ model, causeIds }) => [
      ['HGET', state.key('verdict', model), 'digest'],
      ...readingHits(state, model, causeIds),
    ]),
  );
  return verdicts.map(({ causeIds, digest }) => {
    const [present, ...hits] = replies.splice(0, 1 + causeIds.length);
    return (present ?? undefined) === digest ? hitsIn(hits) : undefined;
  });
}

/** For each model, the hits of its verdict now. */
export async function latestHits(state: State, models: readonly string[]): Promise<Hit[][]> {
  const hits: Hit[][] = [];
  for (const some of chunks(models, 100)) {
    const lists = await state.run<(string | null)[]>(
      some.map((model) => ['HGET', state.key('verdict', model), 'causes']),
    );
    const questions = some.map((model, i) => readingHits(state, model, JSON.parse(lists[i] ?? '[]') as string[]));
    const replies = await state.run(questions.flat());
    hits.push(...questions.map(({ length }) => hitsIn(replies.splice(0, length))));
  }
  return hits;
}

export async function readCauses(state: State, ids: readonly string[]): Promise<Cause[]> {
  const hashes = await state.run<string[][]>(ids.map((id) => ['HGETALL', state.key('cause', id)]));
  return ids.map((id, i) => ({
    id,
    hits: new Map(toPairs(hashes[i] ?? []).map(([model, json]) => [model, JSON.parse(json) as Hit[]])),
  }));
}

export async function readHits(state: State, id: string, model: string): Promise<Hit[]> {
  return hitsIn(await state.run(readingHits(state, model, [id])));
}

/** The causes that have changed since a version, the version now, and how many causes there are. */
export async function causesChangedSince(
  state: State,
  version: number,
): Promise<{ ids: string[]; version: number; total: number }> {
  const [ids, now, total] = await state.run<[string[], string | null, number]>([
    ['ZRANGEBYSCORE', state.key('causes'), `(${version}`, '+inf'],
    ['HGET', state.key('meta'), 'causesVersion'],
    ['ZCARD', state.key('causes')],
  ]);
  return { ids, version: Number(now), total };
}
