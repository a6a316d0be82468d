import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Brand } from '../parts/brand.tsx';
import { Notice } from '../parts/states.tsx';
import { useTitle } from '../state/router.ts';

export function SignIn({ wasWrong, onToken }: { wasWrong: boolean; onToken: (token: string) => void }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useTitle('Sign in');
  useLayoutEffect(() => field.current?.focus(), []);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    onToken(field.current?.value.trim() ?? '');
  };
  return (
    <main class="door">
      <form class="card stack" onSubmit={onSubmit}>
        <Brand />
        <h1>This watcher needs its token</h1>
        {wasWrong && (
          <div role="alert">
            <Notice tone="block" title="The watcher has another token." />
          </div>
        )}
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
        <p class="muted">
          It is the watcher's <code>REGATE_API_TOKEN</code>. Only this tab keeps it, until you close it or sign out.
        </p>
        <button type="submit" class="button primary">
          Sign in
        </button>
      </form>
    </main>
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
