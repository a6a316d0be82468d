import type { ComponentChildren, JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { Mark, type Tone } from '../../report/parts/badges.tsx';
import { amended } from '../state/router.ts';
import { useSession } from '../state/session.ts';
import type { Answer } from '../state/use-answer.ts';

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, children }: Titled & { tone: Tone }): JSX.Element {
  return (
    <p class={`page-notice tone-${tone}`}>
      <Mark tone={tone} />
      <span>
        <strong>{title}</strong> {children}
      </span>
    </p>
  );
}

export function Blank({ title, children }: Titled): JSX.Element {
  return (
    <div class="blank card">
      <h2>{title}</h2>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

interface LoadedProps<T> {
  answer: Answer<T>;
  /** What is said while there is nothing to show. */
  waiting?: string;
  children: (value: T) => ComponentChildren;
}

/** An answer as it loads, once it is there, and when it fails. */
export function Loaded<T>({ answer, waiting = 'Loading…', children }: LoadedProps<T>): JSX.Element {
  const { value, error, isLoading, again } = answer;
  const { failure } = useSession().live;
  if (error?.parameter) return <WrongFilter name={error.parameter} />;
  // The frame says so when the watcher is away altogether.
  const isNews = error && (value === undefined || error.message !== failure);
  return (
    <div class={error ? 'stack in-doubt' : 'stack'} aria-busy={isLoading}>
      {isNews && (
        <div role="alert">
          <Notice tone="block" title={value === undefined ? 'This could not be loaded.' : 'This may be out of date.'}>
            {error.message}{' '}
            <button type="button" class="button" onClick={again}>
              Try again
            </button>
          </Notice>
        </div>
      )}
      {value !== undefined ? children(value) : !error && <p class="blank card muted">{waiting}</p>}
    </div>
  );
}

function WrongFilter({ name }: { name: string }): JSX.Element {
  const value = new URLSearchParams(location.search).getAll(name).join(', ');
  return (
    <div role="alert">
      <Blank title="This address has a mistake">
        {printable(
          value ? `"${value.slice(0, 200)}" is not something that "${name}" can be. ` : `It lacks "${name}". `,
        )}
        {value && <a href={amended({ [name]: null })}>Leave it out</a>}
      </Blank>
    </div>
  );
}
