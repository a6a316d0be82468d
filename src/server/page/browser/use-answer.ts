import { useEffect, useRef, useState } from 'preact/hooks';
import type { ApiError } from './api.ts';
import { useSession } from './session.ts';

export interface Answer<T> {
  /** The last that came. It stays through a failure, and while another path loads. */
  value?: T;
  error?: ApiError;
  /** Nothing has come for this path yet. */
  isLoading: boolean;
  again: () => void;
}

export interface Asking {
  /** It is asked again when this changes, and after a failure. By default, whenever anything may have changed. */
  version?: string;
  /** The least time from one answer to the next question. */
  restMs?: number;
}

/** What the API answers at a path, kept up to date with one request at a time. */
export function useAnswer<T>(path: string | undefined, { version, restMs = 0 }: Asking = {}): Answer<T> {
  const { api, live } = useSession();
  const [last, setLast] = useState<{ path?: string; value?: T; error?: ApiError }>({});
  const [tries, setTries] = useState(0);
  const askAgain = useRef<() => void>(undefined);

  // Before the next effect, so that a new path is not asked for twice.
  useEffect(() => askAgain.current?.(), [version ?? live.revision]);
  useEffect(() => {
    if (last.error && version !== undefined) askAgain.current?.();
  }, [live.revision]);

  useEffect(() => {
    if (path === undefined) return undefined;
    const leaving = new AbortController();
    const { signal } = leaving;
    let [isBusy, isOwed] = [false, false];
    const ask = async (): Promise<void> => {
      isOwed = true;
      if (isBusy) return;
      isBusy = true;
      while (isOwed && !signal.aborted) {
        isOwed = false;
        const outcome = await api.get<T>(path, signal).then(
          (value) => ({ value }),
          (error: ApiError) => ({ error }),
        );
        if (signal.aborted) return;
        const isGone = 'error' in outcome && outcome.error.status === 404;
        setLast((before) => ({ path, value: before.path === path && !isGone ? before.value : undefined, ...outcome }));
        if (restMs > 0) await new Promise((resolve) => setTimeout(resolve, restMs));
      }
      isBusy = false;
    };
    askAgain.current = () => void ask();
    void ask();
    return () => {
      askAgain.current = undefined;
      leaving.abort();
    };
  }, [api, path, tries]);

  const isLoading = last.path !== path;
  const again = (): void => {
    setLast(({ value }) => ({ value }));
    setTries(tries + 1);
  };
  return { value: last.value, error: isLoading ? undefined : last.error, isLoading, again };
}
