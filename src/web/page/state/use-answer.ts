import { keepPreviousData, useQuery } from '@tanstack/preact-query';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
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
  value: T;
}

/** What the API answers at a path, kept up to date with one request at a time. */
export function useAnswer<T>(path: string | undefined, asking: Asking = {}): Answer<T> {
  const { topic = path, version, retries = true, restMs = 0 } = asking;
  const { api, queries, live, noteCatchingUp } = useSession();
  const { connection, revision } = live;
  const asked = useRef({ version, revision });
  const { data, error, isFetching, isPlaceholderData, dataUpdatedAt, errorUpdatedAt, refetch } = useQuery<
    Heard<T>,
    ApiError
  >(
    {
      queryKey: [topic],
      enabled: path !== undefined,
      placeholderData: keepPreviousData,
      async queryFn({ signal }) {
        asked.current = { version, revision };
        return { topic, connection, version, value: await api.get<T>(path ?? '', signal) };
      },
    },
    queries,
  );

  const hasMoved = revision !== asked.current.revision;
  const isOwed =
    version === undefined ? hasMoved : version !== asked.current.version || (error !== null && retries && hasMoved);
  useEffect(() => {
    if (!isOwed || isFetching || path === undefined) return undefined;
    const timer = setTimeout(() => void refetch(), Math.max(dataUpdatedAt, errorUpdatedAt) + restMs - Date.now());
    return () => clearTimeout(timer);
  }, [isOwed, isFetching, dataUpdatedAt, errorUpdatedAt, path === undefined]);

  const heard = error?.status === 404 ? undefined : data;
  // A version comes from another answer, which vouches for this one unless it has changed.
  const isVouchedFor = version !== undefined && version === heard?.version;
  const isOld = path !== undefined && heard !== undefined && !isVouchedFor && heard.connection !== connection;
  useLayoutEffect(() => (isOld ? noteCatchingUp() : undefined), [isOld]);

  const isLoading = path !== undefined && error === null && (data === undefined || isPlaceholderData);
  const again = (): void => void queries.resetQueries({ queryKey: [topic], exact: true });
  return { value: heard?.value, topic: heard?.topic ?? topic, error: error ?? undefined, isLoading, again };
}
