/** How long news is held before it goes out, so that a half-applied ingestion run cancels itself out. */
export interface Waits {
  worse: number;
  better: number;
}

/** Verdicts under one table trickle in, and should make one message. The first is held for at most this many waits. */
const MAX_HOLD = 12;

/** When differences first noticed at these times should go out together. */
export function releaseTime(noticedAt: readonly number[], wait: number): number {
  const first = noticedAt.reduce((a, b) => Math.min(a, b), Infinity);
  const last = noticedAt.reduce((a, b) => Math.max(a, b), first);
  return Math.min(last + wait, first + MAX_HOLD * wait);
}
