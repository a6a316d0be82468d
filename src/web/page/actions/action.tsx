import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../../core/support/text.ts';
import { Notice } from '../parts/states.tsx';
import { ApiError } from '../state/api.ts';
import { useMe } from '../state/me.ts';
import { useSession } from '../state/session.ts';

export type Fields = Partial<Record<string, string>>;

interface ActionProps {
  /** The words on the button that opens it, and on the one that does it. */
  verb: string;
  title: string;
  children: ComponentChildren;
  /** Gives the route and the body to post. */
  request: (fields: Fields) => [path: string, body: object];
  /** What has come of it, as a sentence. */
  outcome: (answer: never) => string;
}

/** A button that asks for the details of a change and then makes it. Only an approver sees it. */
export function Action(props: ActionProps): JSX.Element | null {
  const [isOpen, setOpen] = useState(false);
  if (useMe()?.role !== 'approver') return null;
  return (
    <>
      <button type="button" class="button" aria-label={`${props.verb}: ${props.title}`} onClick={() => setOpen(true)}>
        {props.verb}…
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Dialog({
  verb,
  title,
  children,
  request,
  outcome,
  onClose,
}: ActionProps & { onClose: () => void }): JSX.Element {
  const { api, queries, announce } = useSession();
  const [attempt, setAttempt] = useState<{ isBusy?: boolean; error?: Error }>({});
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (form: HTMLFormElement): Promise<void> => {
    setAttempt({ isBusy: true });
    try {
      const answer = await api.post<never>(...request(Object.fromEntries(new FormData(form)) as Fields));
      dialog.current?.close();
      announce(outcome(answer));
      await queries.invalidateQueries();
    } catch (error) {
      setAttempt({ error: error as Error });
    }
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    if (!attempt.isBusy) void submit(event.currentTarget as HTMLFormElement);
  };
  return (
    <dialog ref={dialog} class="action card" aria-labelledby={heading} onClose={onClose}>
      <form class="stack" onSubmit={onSubmit} aria-busy={attempt.isBusy}>
        <h2 id={heading}>
          {verb}: {title}
        </h2>
        {children}
        {attempt.error && (
          <div role="alert">
            <Notice
              tone="block"
              title={
                attempt.error instanceof ApiError && !attempt.error.status
                  ? 'This may not have been done.'
                  : 'This was not done.'
              }
            >
              {printable(attempt.error.message)}
            </Notice>
          </div>
        )}
        <p class="actions">
          <button type="submit" class="button primary">
            {verb}
          </button>
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </p>
      </form>
    </dialog>
  );
}

/** The reason, and a name from whoever holds the token that shows none. */
export function Attribution({ isOptional = false }: { isOptional?: boolean }): JSX.Element {
  return (
    <>
      {useMe()?.name === null && (
        <label>
          Your name
          <input class="field" name="by" required maxLength={200} />
        </label>
      )}
      <label>
        {isOptional ? 'Reason (optional)' : 'Reason'}
        <input class="field" name="reason" required={!isOptional} maxLength={500} />
      </label>
    </>
  );
}
