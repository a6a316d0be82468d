import type { JSX } from 'preact';
import { VERDICTS, type Verdict } from '../../../core/gate/report.ts';
import { queryOf } from '../../../reports/page-addresses.ts';
import type { FleetAnswer } from '../../../server/api/routes/fleet.ts';
import { Mark } from '../../report/parts/badges.tsx';
import { FilterBar, MODEL_FILTERS, ModelFilters, filtered } from '../parts/filters.tsx';
import { Listing, PAGE_SIZE } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { counted, figure } from '../parts/words.tsx';
import { type ViewProps, amended, navigate, picked } from '../state/router.ts';
import { isCurrent, useSession } from '../state/session.ts';
import { useAnswer } from '../state/use-answer.ts';
import { ModelRow } from './fleet-row.tsx';

const MEANINGS: Record<Verdict, string> = {
  block: 'A finding blocks them',
  unknown: 'Could not be checked',
  warn: 'Lesser findings or gaps',
  pass: 'Nothing open',
};

const COLUMNS = {
  Verdict: 'tight',
  Model: '',
  Rules: 'minor',
  Owner: 'optional',
  Domain: 'optional',
  Since: 'tight optional',
};

export function Fleet({ query }: ViewProps): JSX.Element {
  const answer = useAnswer<FleetAnswer>(
    `/models${queryOf({ ...picked(query, [...MODEL_FILTERS, 'after']), fold: 'true', limit: PAGE_SIZE })}`,
  );
  const facets = answer.value?.matching;
  return (
    <>
      <ViewHead title="Fleet">
        Every model in scope with its serving version first, from the worst verdict down. A model counts under the
        verdict of each of its versions.
      </ViewHead>
      <Counts query={query} fleet={answer.value} isStale={answer.error !== undefined} />
      <FilterBar query={query} names={MODEL_FILTERS}>
        <ModelFilters query={query} facets={facets} />
      </FilterBar>
      <Loaded answer={answer}>{(fleet) => <Models query={query} fleet={fleet} />}</Loaded>
    </>
  );
}

function Counts({ query, fleet, isStale }: ViewProps & { fleet?: FleetAnswer; isStale: boolean }): JSX.Element {
  const { verdict: counts, passingWithWaivers = 0 } = fleet?.matching ?? {};
  const chosen = query.getAll('verdict');
  const toggle = (verdict: Verdict): void =>
    navigate(filtered({ verdict: VERDICTS.filter((each) => chosen.includes(each) !== (each === verdict)) }));
  return (
    <div class={isStale ? 'counts in-doubt' : 'counts'} role="group" aria-label="Models with a version of each verdict">
      {VERDICTS.map((verdict) => {
        const models = counts?.find(({ value }) => value === verdict)?.models;
        return (
          <button
            key={verdict}
            type="button"
            class={`card tone-${verdict}`}
            aria-pressed={chosen.includes(verdict)}
            onClick={() => toggle(verdict)}
          >
            <span class="counts-word">
              <Mark tone={verdict} /> {verdict}
            </span>{' '}
            <span class="counts-figure">{models === undefined ? '–' : figure(models)}</span>{' '}
            <span class="muted">
              {MEANINGS[verdict]}
              {verdict === 'pass' && passingWithWaivers > 0 && `; ${figure(passingWithWaivers)} with waivers`}
            </span>
          </button>
        );
      })}
    </div>
  );
}

function Models({ query, fleet: { models, total, next, facets } }: ViewProps & { fleet: FleetAnswer }): JSX.Element {
  const session = useSession();
  if (total === 0 && facets.verdict.some((each) => each.models > 0))
    return <Blank title="No model matches">Try fewer words or filters.</Blank>;
  if (total === 0) {
    return (
      <Blank title="No model has a verdict yet">
        {isCurrent(session) && session.live.status?.watcher.unchecked === 0
          ? "The watcher sees no ML model in the policy's scope. One appears here as soon as it is ingested."
          : 'Models appear here as the watcher checks them.'}
      </Blank>
    );
  }
  return (
    <Listing
      name="Models"
      columns={COLUMNS}
      summary={`${models.length < total ? `${models.length} of ` : ''}${counted(total, 'model')}`}
      pages={{ 'First page': query.has('after') && amended({ after: null }), Next: next && amended({ after: next }) }}
    >
      {models.map((model) => (
        <ModelRow key={model.group ?? model.urn} model={model} />
      ))}
    </Listing>
  );
}
