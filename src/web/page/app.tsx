import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Frame } from './frame.tsx';
import { Api, type ApiError } from './state/api.ts';
import { readToken, storeToken } from './state/token.ts';
import { ApiOff, SignIn } from './views/sign-in.tsx';

/** The page tries the API with what it has, and asks for a sign-in or a token only once that is refused. */
export function App(): JSX.Element {
  const [access, setAccess] = useState<{ token?: string; refusal?: ApiError | 'signed-out' }>({ token: readToken() });
  const { token, refusal } = access;
  const api = useMemo(() => {
    const onRefused = (error: ApiError): void => {
      if (error.status === 401) storeToken(undefined);
      setAccess({ token, refusal: error });
    };
    return new Api({ pageUrl: location.href, token, onRefused });
  }, [access]);

  const signIn = (given: string): void => {
    storeToken(given);
    setAccess({ token: given });
  };
  const signOut = async (): Promise<void> => {
    // Were the page to look signed out while the cookie still works, the next person at this browser would get in.
    if (token === undefined && !(await fetch('auth/sign-out', { method: 'POST' })).ok)
      throw new Error('Not signed out.');
    storeToken(undefined);
    setAccess({ refusal: 'signed-out' });
  };

  if (!refusal) return <Frame api={api} hasToken={token !== undefined} onSignOut={signOut} />;
  if (refusal !== 'signed-out' && refusal.status === 403) return <ApiOff reason={refusal.message} />;
  return <SignIn wasWrong={token !== undefined} onToken={signIn} />;
}
