const FIRST_WAIT_MS = 100;
const SHORTEST_GAP_MS = 1000;
const MAX_GAP_MS = 5000;

/** Has `action` run soon after a call, and ever less often while calls keep coming. No call goes without a run after it. */
export function coalesce(action: () => void): () => void {
  let isWaiting = false;
  let isOwed = false;
  const runIn = (wait: number): void => {
    isWaiting = true;
    setTimeout(() => {
      isWaiting = false;
      if (!isOwed) return;
      isOwed = false;
      runIn(Math.min(Math.max(2 * wait, SHORTEST_GAP_MS), MAX_GAP_MS));
      action();
    }, wait);
  };
  return () => {
    isOwed = true;
    if (!isWaiting) runIn(FIRST_WAIT_MS);
  };
}
