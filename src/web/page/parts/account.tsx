import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../../core/support/text.ts';
import { useMe } from '../state/me.ts';

export interface AccountProps {
  hasToken: boolean;
  onSignOut: () => Promise<void>;
}

/** Who is looking, and the way out. */
export function Account({ hasToken, onSignOut }: AccountProps): JSX.Element | null {
  const me = useMe();
  const [hasFailed, setFailed] = useState(false);
  if (!hasToken && !me?.isSignedIn) return null;
  return (
    <span class="account">
      {me?.name && (
        <span class="muted small">
          {printable(me.name)}, {me.role}
        </span>
      )}
      {hasFailed && <strong role="alert">You are still signed in.</strong>}
      <button type="button" class="button" onClick={() => void onSignOut().catch(() => setFailed(true))}>
        Sign out
      </button>
    </span>
  );
}
