import { randomUUID } from 'node:crypto';
import type { State } from './state.ts';

export type Loss = 'wiped' | 'rewound';

interface Evidence {
  isRewound?: boolean;
  /** The caller has been running since before the loss, so its `toldAt` is the last. */
  isWitness?: boolean;
  /** When the state was last seen whole. Without it, any rebuild on record is taken to be for this loss. */
  since?: number;
  /** The last time that Slack was told something, where that is known. */
  toldAt?: number;
}

export const LOSS_MESSAGES: Record<Loss, string> = {
  wiped:
    'Redis was wiped. Rebuilding from DataHub; baselines, stored waivers and overrides, history and audit come back only from an export.',
  rewound: 'Redis has gone back to an earlier state. Reading the log again from there; what it stored since is lost.',
};

/** A rewind starts a new epoch, so every process's next access, the caller's too, fails with `StateLost`. */
export async function beginRebuild(
  state: State,
  { isRewound = false, isWitness = false, since = 0, toldAt }: Evidence,
): Promise<{ loss: Loss; isFirst: boolean }> {
  const input = {
    now: `${Date.now()}`,
    newEpoch: randomUUID(),
    since: `${since}`,
    isRewound,
    isWitness,
    toldAt: toldAt?.toString(),
  };
  const [loss, isFirst] = (await state.script('begin-rebuild', input)) as [Loss, number];
  return { loss, isFirst: isFirst === 1 };
}

/** If Redis's clock has been put back, voids the times that were stored under the fast one. Returns by how much, or 0. */
export async function resetTimes(state: State): Promise<number> {
  return (await state.script('reset-times', { now: `${Date.now()}` })) as number;
}
