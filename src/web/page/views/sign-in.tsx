import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { queryOf } from '../../../reports/page-addresses.ts';
import type { SignInMethods } from '../../../server/api-app.ts';
import type { SignInFailure } from '../../../server/sign-in/routes.ts';
import { Brand } from '../parts/brand.tsx';
import { Notice } from '../parts/states.tsx';
import { amended, useTitle } from '../state/router.ts';

const FAILURES: Record<SignInFailure, string> = {
  failed: "The sign-in did not work. Try again; the watcher's log says more.",
  'no-role': 'You are signed in at the provider, but none of your groups has a role here.',
};

export function SignIn({ wasWrong, onToken }: { wasWrong: boolean; onToken: (token: string) => void }): JSX.Element {
  const [methods, setMethods] = useState<SignInMethods>();
  useTitle('Sign in');
  useEffect(() => {
    fetch('auth/methods')
      .then((response) => (response.ok ? (response.json() as Promise<SignInMethods>) : Promise.reject(new Error())))
      .then(setMethods, () => setMethods({ signInUrl: null, takesTokens: true }));
  }, []);
  const failure = Object.entries(FAILURES).find(
    ([code]) => code === new URLSearchParams(location.search).get('signIn'),
  );
  const problem = wasWrong ? 'Wrong token.' : failure?.[1];
  return (
    <main class="door" aria-busy={!methods}>
      {methods && (
        <div class="card stack">
          <Brand />
          <h1>{methods.signInUrl ? 'Sign in' : 'This watcher needs its token'}</h1>
          {problem && (
            <div role="alert">
              <Notice tone="block" title={problem} />
            </div>
          )}
          {methods.signInUrl && (
            <a class="button primary" href={methods.signInUrl + queryOf({ to: amended({ signIn: null }) })}>
              Sign in with your company account
            </a>
          )}
          {methods.takesTokens && <TokenForm isOnlyWay={!methods.signInUrl} onToken={onToken} />}
        </div>
      )}
    </main>
  );
}

function TokenForm({ isOnlyWay, onToken }: { isOnlyWay: boolean; onToken: (token: string) => void }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => (isOnlyWay ? field.current?.focus() : undefined), []);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    onToken(field.current?.value.trim() ?? '');
  };
  return (
    <form class="stack" onSubmit={onSubmit}>
      <label>
        API token
        <input
          ref={field}
          class="field"
          type="password"
          autocomplete="current-password"
          required
          pattern="\s*[!-~]+\s*"
          title="A token has no spaces, and only ASCII characters."
        />
      </label>
      <p class="muted">Only this tab keeps it, until you close it or sign out.</p>
      <button type="submit" class={isOnlyWay ? 'button primary' : 'button'}>
        Use this token
      </button>
    </form>
  );
}

export function ApiOff({ reason }: { reason: string }): JSX.Element {
  useTitle('No access');
  return (
    <main class="door">
      <div class="card stack">
        <Brand />
        <h1>The watcher does not answer here</h1>
        <p>{reason}</p>
      </div>
    </main>
  );
}
