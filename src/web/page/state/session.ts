import { QueryClient } from '@tanstack/preact-query';
import { createContext } from 'preact';
import { useCallback, useContext, useEffect, useMemo, useState } from 'preact/hooks';
import type { Api } from './api.ts';
import { type LiveState, followWatcher } from './live.ts';

export interface Session {
  api: Api;
  queries: QueryClient;
  live: LiveState;
  /** Something on show was read before the present stream opened. */
  isCatchingUp: boolean;
  /** Says that of one answer, until what it returns is called. */
  noteCatchingUp: () => () => void;
  /** What has come of the reader's last change, for a while. */
  announcement?: string;
  announce: (sentence: string) => void;
}

/** The stream of diffs says when to ask again, and an answer that is no longer on show must not come back as if it were current. */
const QUERIES = {
  staleTime: Infinity,
  gcTime: 0,
  retry: false,
  structuralSharing: false,
  networkMode: 'always',
} as const;

const ANNOUNCED_FOR_MS = 10_000;

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('There is no session.');
  return session;
}

export function useNewSession(api: Api): Session {
  const [oldAnswers, setOldAnswers] = useState(0);
  const noteCatchingUp = useCallback(() => {
    setOldAnswers((count) => count + 1);
    return () => setOldAnswers((count) => count - 1);
  }, []);
  const queries = useMemo(() => new QueryClient({ defaultOptions: { queries: QUERIES } }), [api]);
  const [announcement, announce] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => announce(undefined), ANNOUNCED_FOR_MS);
    return () => clearTimeout(timer);
  }, [announcement]);
  return { api, queries, live: useLive(api), isCatchingUp: oldAnswers > 0, noteCatchingUp, announcement, announce };
}

/** A hidden tab lets go of the stream, since a browser allows one host only six connections. */
function useLive(api: Api): LiveState {
  const [live, setLive] = useState<LiveState>({ revision: 0, connection: 0, stream: 'connecting' });
  useEffect(() => {
    let following: AbortController | undefined;
    const follow = (): void => {
      following?.abort();
      following = new AbortController();
      setLive((before) => ({ ...before, status: undefined, stream: 'connecting' }));
      if (document.hidden) return;
      followWatcher(api, (change) => setLive((before) => ({ ...before, ...change(before) })), following.signal);
    };
    follow();
    document.addEventListener('visibilitychange', follow);
    return () => {
      following?.abort();
      document.removeEventListener('visibilitychange', follow);
    };
  }, [api]);
  return live;
}

/** Whether what is on show can be taken for how things stand now. */
export function isCurrent({ live: { status, failure, stream }, isCatchingUp }: Session): boolean {
  if (stream !== 'open' || failure || isCatchingUp || !status) return false;
  return status.watcher.current && status.gates.failing + status.gates.overdue === 0;
}
