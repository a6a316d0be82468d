import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { CitedOverride } from '../../../core/gate/overrides.ts';
import type { ModelReport } from '../../../core/gate/report.ts';
import { encodeUrn } from '../../../core/urn/urn.ts';
import { addressOf, queryOf } from '../../../reports/page-addresses.ts';
import type { ModelSyncStatus } from '../../../watcher/status.ts';
import { LiveModelView } from '../../report/browser/live-model-view.tsx';
import type { ModelViewProps } from '../../report/model-view.tsx';
import type { ModelHistory } from '../../report/timeline.tsx';
import { Declaration } from '../actions/declare.tsx';
import { RemarkActions, useOpenWaivers } from '../actions/remark-actions.tsx';
import { Blank, Loaded, Notice } from '../parts/states.tsx';
import { Ago, Name, nameFor } from '../parts/words.tsx';
import { type ViewProps, amended, navigate, useTitle } from '../state/router.ts';
import { useSession } from '../state/session.ts';
import { type Answer, useAnswer } from '../state/use-answer.ts';

/** The graph walks the whole lineage on the server, and a busy model is gated many times a minute. */
const GRAPH_REST_MS = 3000;
const MAX_TIMER_MS = 2 ** 31 - 1;

interface ModelAnswer {
  model: ModelReport;
  currency: ModelSyncStatus;
  verdictSince: string | null;
  changedAt: string | null;
}

export function Model({ query }: ViewProps): JSX.Element {
  const name = query.get('urn') ?? '';
  const answer = useAnswer<ModelAnswer>(name ? `/models/${encodeUrn(name)}` : undefined);
  useTitle(nameFor(name) || 'Model');
  return (
    <>
      {!answer.value && <h1>{name ? <Name urn={name} /> : 'No model is named'}</h1>}
      {!name || answer.error?.status === 404 ? (
        <Blank title="There is no verdict to show">
          {answer.error?.message} <a href={addressOf('fleet')}>Go to the fleet</a>
        </Blank>
      ) : (
        <Loaded answer={answer}>{(verdict) => <Evidence query={query} verdict={verdict} />}</Loaded>
      )}
    </>
  );
}

function Evidence({
  query,
  verdict: { model, currency, verdictSince, changedAt },
}: ViewProps & { verdict: ModelAnswer }): JSX.Element {
  const { status, revision } = useSession().live;
  const path = `/models/${encodeUrn(model.urn)}`;
  const isOverridden = useRef(false);
  const lineage = useAnswer<Pick<ModelViewProps, 'graph' | 'overrides'>>(`${path}/lineage`, {
    // An override comes and goes without the model being gated again, and one that is revoked must not linger.
    version: `${currency.gatedAt} ${isOverridden.current ? revision : Math.floor(Date.now() / 60_000)}`,
    restMs: GRAPH_REST_MS,
  });
  const overrides = useExpiring(lineage.value?.overrides);
  isOverridden.current = overrides.some((override) => override.status === 'applied');
  const after = query.get('after');
  const history = useAnswer<ModelHistory & { next: string | null }>(`${path}/history${queryOf({ after })}`, {
    version: `${changedAt}`,
  });
  const next = history.value?.next;
  const waivers = useOpenWaivers();
  const [report, graph] = [useUnchanged(model), useUnchanged(lineage.value?.graph)];
  return (
    <div class={currency.current ? 'stack' : 'stack in-doubt'}>
      {currency.failing && (
        <Notice tone="warn" title="This verdict may be out of date.">
          The last attempt to check the model failed, and the watcher's log says why.
        </Notice>
      )}
      {history.error && history.value === undefined && (
        <Notice tone="warn" title="The timeline could not be loaded.">
          {history.error.message}
        </Notice>
      )}
      <p class="model-bar muted">
        <span>
          {currency.gatedAt && (
            <>
              Last checked <Ago time={currency.gatedAt} />.{' '}
            </>
          )}
          {currency.pending && <b>It is being checked again.</b>}
        </span>
        <a href={addressOf('matrix', { q: model.urn.slice(0, 200), labels: 'all' })}>Its inputs against every label</a>
      </p>
      <LiveModelView
        report={report}
        graph={graph}
        graphNote={graphNoteOf(lineage)}
        isGraphLoading={lineage.isLoading}
        overrides={overrides}
        history={history.value}
        historyLinks={
          (after || next) && (
            <p class="model-bar">
              {after && <a href={amended({ after: null })}>Latest changes</a>}
              {next && <a href={amended({ after: next })}>Older changes</a>}
            </p>
          )
        }
        actions={<Declaration report={report} />}
        actionsFor={(remark) => <RemarkActions remark={remark} model={report} waivers={waivers} />}
        verdictSince={verdictSince}
        uiUrl={status?.uiUrl}
        chosen={query.get('chosen') ?? undefined}
        onChoose={(chosen) => navigate(amended({ chosen }), 'replace')}
      />
    </div>
  );
}

/** They expire on time, whether or not the watcher can be asked. */
function useExpiring(overrides: readonly CitedOverride[] = []): CitedOverride[] {
  const [lastWaking, wake] = useState(0);
  const now = Date.now();
  const soonest = Math.min(...overrides.map(({ expires }) => Date.parse(expires)).filter((end) => end > now));
  useEffect(() => {
    if (soonest === Infinity) return undefined;
    const timer = setTimeout(() => wake(Date.now()), Math.min(soonest - Date.now(), MAX_TIMER_MS));
    return () => clearTimeout(timer);
  }, [soonest, lastWaking]);
  return overrides.map((each) => (Date.parse(each.expires) <= now ? { ...each, status: 'expired' } : each));
}

function graphNoteOf({ value, error }: Answer<unknown>): string | undefined {
  if (error) return `The lineage ${value ? 'may be out of date' : 'could not be loaded'}. ${error.message}`;
  return value ? undefined : 'Loading the rest of the lineage…';
}

/** Each answer brings a new copy, for which the graph would be laid out again. */
function useUnchanged<T>(value: T): T {
  return useMemo(() => value, [JSON.stringify(value)]);
}
