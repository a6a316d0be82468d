import type { Verdict } from '../core/gate/report.ts';
import type { State } from './state.ts';

/** A change that is still to be written. */
export interface Pending {
  noticedAt: number;
  failures?: number;
  retryAt?: number;
  error?: string;
}

export interface Delivery {
  /** By the key of the change. */
  pending: Record<string, Pending>;
  /** Digests of the skipped and pretended writes that the audit log already has. */
  told: string[];
  /** Of a model. */
  recorded?: RecordedVerdict;
}

export async function readDelivery(state: State, target: string): Promise<Delivery> {
  const [stored] = await state.run<[string | null]>([['HGET', state.key('writes', 'deliveries'), target]]);
  return stored ? (JSON.parse(stored) as Delivery) : { pending: {}, told: [] };
}

export async function storeDelivery(state: State, target: string, delivery: Delivery): Promise<void> {
  const [deliveries, failing] = [state.key('writes', 'deliveries'), state.key('writes', 'failing')];
  const pending = Object.values(delivery.pending);
  const error = pending.find((each) => each.error)?.error;
  await state.run([
    pending.length + delivery.told.length > 0 || delivery.recorded
      ? ['HSET', deliveries, target, JSON.stringify(delivery)]
      : ['HDEL', deliveries, target],
    error ? ['HSET', failing, target, error] : ['HDEL', failing, target],
  ]);
}

/** The verdict that DataHub's runs have reached. */
export interface RecordedVerdict {
  verdict: Verdict | null;
  fingerprint?: string;
  /** The diff that brought it, and its run. Both are unknown if it was read from the model's properties. */
  diffId?: string;
  run?: string;
}
