import type { FunctionComponent, JSX } from 'preact';
import { useErrorBoundary, useRef } from 'preact/hooks';
import { type View, addressOf } from '../../reports/page-addresses.ts';
import { Account, type AccountProps } from './parts/account.tsx';
import { Brand } from './parts/brand.tsx';
import { Notice } from './parts/states.tsx';
import { CurrencyBadge, CurrencyNotices } from './parts/sync-status.tsx';
import type { Api } from './state/api.ts';
import { useArrival, useKeptFocus } from './state/focus.ts';
import { type ViewProps, useQuery, useTitle } from './state/router.ts';
import { SessionContext, isCurrent, useNewSession } from './state/session.ts';
import { FindingCause, GapCause } from './views/cause.tsx';
import { Causes } from './views/causes.tsx';
import { Coverage } from './views/coverage.tsx';
import { Exceptions } from './views/exceptions.tsx';
import { Fleet } from './views/fleet.tsx';
import { MatrixView } from './views/matrix.tsx';
import { Model } from './views/model.tsx';

const TABS = {
  fleet: 'Fleet',
  causes: 'Root causes',
  coverage: 'Coverage',
  matrix: 'Leakage matrix',
  exceptions: 'Waivers',
} as const;

const VIEWS: Record<View, { Content: FunctionComponent<ViewProps>; tab: keyof typeof TABS; identity?: string[] }> = {
  fleet: { Content: Fleet, tab: 'fleet' },
  model: { Content: Model, tab: 'fleet', identity: ['urn'] },
  causes: { Content: Causes, tab: 'causes' },
  cause: { Content: FindingCause, tab: 'causes', identity: ['rule', 'subject'] },
  coverage: { Content: Coverage, tab: 'coverage' },
  gap: { Content: GapCause, tab: 'coverage', identity: ['kind', 'subject'] },
  matrix: { Content: MatrixView, tab: 'matrix' },
  exceptions: { Content: Exceptions, tab: 'exceptions' },
};

export function Frame({ api, ...account }: { api: Api } & AccountProps): JSX.Element {
  const session = useNewSession(api);
  const query = useQuery();
  const name = query.get('view') ?? 'fleet';
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name as View] : undefined;
  const Content = view?.Content ?? NoSuchView;
  // What is shown of one model or cause must never stay under the name of the next.
  const place = JSON.stringify([name, view?.identity?.map((each) => query.get(each))]);

  const main = useRef<HTMLElement>(null);
  useArrival(main, place);
  useKeptFocus(main);

  return (
    <SessionContext.Provider value={session}>
      <header class="top">
        <button type="button" class="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <Brand />
        <nav aria-label="Views">
          {Object.entries(TABS).map(([tab, label]) => (
            <a
              key={tab}
              href={addressOf(tab as View)}
              aria-current={tab === name ? 'page' : tab === view?.tab || undefined}
            >
              {label}
            </a>
          ))}
        </nav>
        <CurrencyBadge />
        <Account {...account} />
      </header>
      <main ref={main} tabIndex={-1} class={isCurrent(session) ? 'content' : 'content in-doubt'}>
        <CurrencyNotices />
        <Guarded key={place}>
          <Content query={query} />
        </Guarded>
        <div class="outcome" role="status">
          {session.announcement && <p class="card">{session.announcement}</p>}
        </div>
      </main>
    </SessionContext.Provider>
  );
}

/** Otherwise a view that fails to draw would leave its last picture standing, under a badge that says "Live". */
function Guarded({ children }: { children: JSX.Element }): JSX.Element {
  const [error] = useErrorBoundary((thrown: unknown) => reportError(thrown)) as [unknown, unknown];
  if (!error) return children;
  return (
    <Notice tone="block" title="This view failed.">
      Load the page again, since the watcher may have been upgraded. The browser's console has the error.
    </Notice>
  );
}

function NoSuchView(): JSX.Element {
  useTitle('No such view');
  return (
    <div class="blank card">
      <h1>There is no such view</h1>
      <a href={addressOf('fleet')}>Go to the fleet</a>
    </div>
  );
}
