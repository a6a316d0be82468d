import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

/** An alert as Alertmanager was last given it. Its labels are its identity there. */
export interface Firing {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  generatorURL?: string;
  startsAt: string;
  /** The hits that it stands for. Unknown for one that Alertmanager has and Redis has lost. */
  members?: string[];
  /** Since when its team or its `serving` has no longer been true, while that news is held. */
  outdatedAt?: number;
}

/** By the digest of their labels. `output` tells the replicas of Alertmanager apart. */
export async function readFiring(state: State, output: string): Promise<Map<string, Firing>> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key('firing', output)]]);
  return new Map(toPairs(fields).map(([id, json]) => [id, JSON.parse(json) as Firing]));
}

/** Undefined stands for one that has ended. */
export async function storeFiring(
  state: State,
  output: string,
  changes: Iterable<[string, Firing | undefined]>,
): Promise<void> {
  const key = state.key('firing', output);
  await state.run(
    [...changes].map(([id, alert]) => (alert ? ['HSET', key, id, JSON.stringify(alert)] : ['HDEL', key, id])),
  );
}
