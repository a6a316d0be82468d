import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Api } from './api.ts';
import { type LiveState, followWatcher } from './live.ts';

export interface Session {
  api: Api;
  live: LiveState;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('There is no session.');
  return session;
}

/** A hidden tab lets go of the stream, since a browser allows one host only six connections. */
export function useLive(api: Api): LiveState {
  const [live, setLive] = useState<LiveState>({ revision: 0, stream: 'connecting' });
  useEffect(() => {
    let following: AbortController | undefined;
    const follow = (): void => {
      following?.abort();
      following = new AbortController();
      setLive((before) => ({ ...before, stream: 'connecting' }));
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
export function isCurrent({ status, failure, stream }: LiveState): boolean {
  return stream === 'open' && !failure && status?.watcher.current === true;
}
