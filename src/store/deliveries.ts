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

/** The verdict that DataHub's runs have reached. */
export interface RecordedVerdict {
  verdict: Verdict | null;
  fingerprint?: string;
  /** The diff that brought it, and its run. Both are unknown if it was read from the model's properties. */
  diffId?: string;
  run?: string;
}

export async function readDeliveries(state: State, targets: readonly string[]): Promise<Delivery[]> {
  const [stored] = await state.run<[(string | null)[]]>([['HMGET', state.key('writes', 'deliveries'), ...targets]]);
  return stored.map((json) => (json ? (JSON.parse(json) as Delivery) : { pending: {}, told: [] }));
}

/** By target. */
export async function storeDeliveries(state: State, all: ReadonlyMap<string, Delivery>): Promise<void> {
  const [deliveries, failing] = [state.key('writes', 'deliveries'), state.key('writes', 'failing')];
  await state.run(
    [...all].flatMap(([target, delivery]) => {
      const pending = Object.values(delivery.pending);
      const error = pending.find((each) => each.error)?.error;
      return [
        pending.length + delivery.told.length > 0 || delivery.recorded
          ? ['HSET', deliveries, target, JSON.stringify(delivery)]
          : ['HDEL', deliveries, target],
        error ? ['HSET', failing, target, error] : ['HDEL', failing, target],
      ];
    }),
  );
}
