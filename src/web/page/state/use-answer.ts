import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ApiError } from './api.ts';
import { useSession } from './session.ts';

export interface Answer<T> {
  /** The last that came. It stays through a failure, and while another topic loads. */
  value?: T;
  /** That `value` is about. */
  topic?: string;
  error?: ApiError;
  /** Nothing has come for this topic yet. */
  isLoading: boolean;
  again: () => void;
}

export interface Asking {
  /** What the reader has asked for; by default, the path. A new topic is asked about at once, a new path of the same topic is not. */
  topic?: string;
  /** It is asked again when this changes. By default, whenever anything may have changed. */
  version?: string;
  /** Whether one with a `version` is also asked again after a failure. */
  retries?: boolean;
  /** The least time from one answer to the next question on the same topic. */
  restMs?: number;
}

interface Heard<T> {
  topic?: string;
  /** Those under which `value` was asked for. */
  connection: number;
  version?: string;
  value?: T;
  error?: ApiError;
}

/** What the API answers at a path, kept up to date with one request at a time. */
export function useAnswer<T>(path: string | undefined, asking: Asking = {}): Answer<T> {
  const { topic = path, version, retries = true, restMs = 0 } = asking;
  const { api, live, noteCatchingUp } = useSession();
  const [last, setLast] = useState<Heard<T>>({ connection: live.connection });
  const [tries, setTries] = useState(0);
  const askAgain = useRef<() => void>(undefined);
  const present = useRef({ path, version, connection: live.connection });
  present.current = { path, version, connection: live.connection };

  // Before the last effect, so that a new topic is not asked about twice.
  useEffect(() => askAgain.current?.(), [version ?? live.revision]);
  useEffect(() => {
    if (last.error && version !== undefined && retries) askAgain.current?.();
  }, [live.revision]);

  // A version comes from another answer, which vouches for this one unless it has changed.
  const isVouchedFor = version !== undefined && version === last.version;
  const isOld = path !== undefined && !isVouchedFor && last.connection !== live.connection;
  useLayoutEffect(() => (isOld ? noteCatchingUp() : undefined), [isOld]);

  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let [isBusy, isOwed] = [false, false];
    const ask = async (): Promise<void> => {
      isOwed = true;
      if (isBusy) return;
      isBusy = true;
      while (isOwed && !signal.aborted && present.current.path !== undefined) {
        isOwed = false;
        const asked = { connection: present.current.connection, version: present.current.version };
        const outcome = await api.get<T>(present.current.path, signal).then(
          (value) => ({ value }),
          (error: ApiError) => ({ error }),
        );
        if (signal.aborted) return;
        const isGone = 'error' in outcome && outcome.error.status === 404;
        setLast((before) => {
          const keepsValue = 'error' in outcome && !isGone && before.topic === topic && before.value !== undefined;
          return keepsValue ? { ...before, ...outcome } : { topic, ...asked, ...outcome };
        });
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
  }, [api, topic, tries]);

  const isLoading = last.topic !== topic;
  const again = (): void => {
    setLast((before) => ({ ...before, topic: undefined, error: undefined }));
    setTries(tries + 1);
  };
  return { value: last.value, topic: last.topic, error: isLoading ? undefined : last.error, isLoading, again };
}
