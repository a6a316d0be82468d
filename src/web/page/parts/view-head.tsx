import type { JSX } from 'preact';
import { useTitle } from '../state/router.ts';

export function ViewHead({ title, children }: { title: string; children: string }): JSX.Element {
  useTitle(title);
  return (
    <div class="view-head">
      <h1>{title}</h1>
      <p class="muted">{children}</p>
    </div>
  );
}
