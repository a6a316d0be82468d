import { createParser } from 'eventsource-parser';
import type { WatcherAnswer } from '../../../server/api/routes/watcher.ts';
import { type Api, ApiError } from './api.ts';
import { coalesce } from './coalesce.ts';

const ASK_EVERY_MS = 5000;
/** Owners, messages and what is pending change with no diff. */
const ASKS_PER_REFRESH = 4;
const MAX_ASK_MS = 8000;
/** The server sends a comment every 15 s. */
const MAX_SILENCE_MS = 40_000;
const MAX_RETRY_MS = 10_000;
/** A stream that ends sooner counts as a failure, even though it opened. */
const STEADY_AFTER_MS = 10_000;

export interface LiveState {
  /** Rises whenever what is on show may be out of date. */
  revision: number;
  /** Rises with each stream that opens. What was read before that may have missed a diff. */
  connection: number;
  status?: WatcherAnswer;
  /** When `status` came. */
  heardAt?: number;
  /** Why the last question for it failed. */
  failure?: string;
  stream: 'connecting' | 'open' | 'lost';
}

type Update = (change: (state: LiveState) => Partial<LiveState>) => void;

/**
 * Follows the watcher until `signal`. A diff only makes the views read their answers again, so a burst costs a few
 * requests, and a `gap` needs nothing more.
 */
export function followWatcher(api: Api, update: Update, signal: AbortSignal): void {
  const guarded: Update = (change) => signal.aborted || update(change);
  const refresh = coalesce(() => guarded(({ revision }) => ({ revision: revision + 1 })));
  const ask = async (): Promise<void> => {
    try {
      const status = await api.get<WatcherAnswer>('/watcher', signal, MAX_ASK_MS);
      guarded((before) => {
        if (before.failure || (before.status && before.status.watcher.current !== status.watcher.current)) refresh();
        return { status, heardAt: Date.now(), failure: undefined };
      });
    } catch (error) {
      guarded(() => ({ failure: error instanceof ApiError ? error.message : `${error as string}` }));
    }
  };

  const keepAsking = async (): Promise<void> => {
    for (let asks = 1; !signal.aborted; asks++) {
      await ask();
      await sleep(ASK_EVERY_MS);
      if (asks % ASKS_PER_REFRESH === 0) refresh();
    }
  };
  const keepListening = async (): Promise<void> => {
    let failures = 0;
    while (!signal.aborted) {
      let openedAt = Infinity;
      await listen(api, signal, (event) => {
        if (event !== 'ready') return refresh();
        if (failures > 0) void ask();
        openedAt = Math.min(openedAt, Date.now());
        guarded(({ revision, connection }) => ({ stream: 'open', revision: revision + 1, connection: connection + 1 }));
      }).catch(() => undefined);
      if (Date.now() - openedAt >= STEADY_AFTER_MS) failures = 0;
      guarded(() => ({ stream: 'lost' }));
      // Spread out, so that the pages of a restarted watcher do not all come back at once.
      await sleep(Math.min(500 * 2 ** failures++, MAX_RETRY_MS) * (0.5 + Math.random() / 2));
    }
  };
  void keepAsking();
  void keepListening();
}

/** Until the stream ends, fails or falls silent. With `fetch`, since an `EventSource` cannot send a token. */
async function listen(api: Api, signal: AbortSignal, onEvent: (event?: string) => void): Promise<void> {
  const ending = new AbortController();
  const end = (): void => ending.abort();
  signal.addEventListener('abort', end);
  let silence = setTimeout(end, MAX_ASK_MS);
  try {
    const { body } = await api.open('/diffs', ending.signal);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent: ({ event }) => onEvent(event) });
    for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(end, MAX_SILENCE_MS);
      parser.feed(part.value);
    }
  } finally {
    clearTimeout(silence);
    signal.removeEventListener('abort', end);
  }
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
