import type { Loss } from './rebuild.ts';
import type { State } from './state.ts';

/** What `regate status` says of the state as a whole. The counts are since the state began. */
export interface StateSummary {
  policyHash?: string;
  unreadRecords?: number;
  resyncedAt?: number;
  rebuilt?: { at: number; because: Loss };
  setAside: number;
  repairs: number;
  resyncs: number;
}

export async function readSummary(state: State): Promise<StateSummary> {
  const [{ policyHash, unread, resyncedAt, rebuiltAt, rebuiltBecause }, { setAside, repairs, resyncs }] =
    await Promise.all([
      state.fields('meta', ['policyHash', 'unread', 'resyncedAt', 'rebuiltAt', 'rebuiltBecause']),
      state.fields('counters', ['setAside', 'repairs', 'resyncs']),
    ]);
  return {
    policyHash,
    unreadRecords: unread ? Number(unread) : undefined,
    resyncedAt: resyncedAt ? Number(resyncedAt) : undefined,
    rebuilt: rebuiltAt ? { at: Number(rebuiltAt), because: rebuiltBecause as Loss } : undefined,
    setAside: Number(setAside ?? 0),
    repairs: Number(repairs ?? 0),
    resyncs: Number(resyncs ?? 0),
  };
}
