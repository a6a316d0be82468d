import type { JSX } from 'preact';
import { VERDICTS, type Verdict } from '../../../core/gate/report.ts';
import { printable } from '../../../core/support/text.ts';
import { queryOf } from '../../../reports/page-addresses.ts';
import { Badge, Mark, VerdictBadge } from '../../report/parts/badges.tsx';
import { FilterBar, MODEL_FILTERS, ModelFilters, filtered } from '../parts/filters.tsx';
import { Listing, PAGE_SIZE } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { Ago, ModelLink, Names, counted, figure } from '../parts/words.tsx';
import type { FleetAnswer } from '../state/fleet-answer.ts';
import { type ViewProps, amended, navigate, picked } from '../state/router.ts';
import { isCurrent, useSession } from '../state/session.ts';
import { useAnswer } from '../state/use-answer.ts';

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
  Changed: 'tight optional',
};

export function Fleet({ query }: ViewProps): JSX.Element {
  const answer = useAnswer<FleetAnswer>(
    `/models${queryOf({ ...picked(query, [...MODEL_FILTERS, 'after']), limit: PAGE_SIZE })}`,
  );
  const facets = answer.value?.facets;
  return (
    <>
      <ViewHead title="Fleet">Every model in scope, worst verdict first.</ViewHead>
      <Counts query={query} fleet={answer.value} isStale={answer.error !== undefined} />
      <FilterBar query={query} names={MODEL_FILTERS}>
        <ModelFilters query={query} facets={facets} />
      </FilterBar>
      <Loaded answer={answer}>{(fleet) => <Models query={query} fleet={fleet} />}</Loaded>
    </>
  );
}

function Counts({ query, fleet, isStale }: ViewProps & { fleet?: FleetAnswer; isStale: boolean }): JSX.Element {
  const { facets, passingWithWaivers = 0 } = fleet ?? {};
  const chosen = query.getAll('verdict');
  const toggle = (verdict: Verdict): void =>
    navigate(filtered({ verdict: VERDICTS.filter((each) => chosen.includes(each) !== (each === verdict)) }));
  return (
    <div class={isStale ? 'counts in-doubt' : 'counts'} role="group" aria-label="The whole fleet by verdict">
      {VERDICTS.map((verdict) => {
        const models = facets?.verdict.find(({ value }) => value === verdict)?.models;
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
        <Row key={model.urn} model={model} />
      ))}
    </Listing>
  );
}

function Row({ model }: { model: FleetAnswer['models'][number] }): JSX.Element {
  const { urn, verdict, failingRules, blockingRules, unknownRules, waived, owners, domains, changedAt, currency } =
    model;
  return (
    <tr class={currency.current ? undefined : 'in-doubt'}>
      <td class="tight">
        <VerdictBadge verdict={verdict} />
      </td>
      <td class="lead">
        <ModelLink urn={urn} /> {model.serving && <span class="muted">serving </span>}
        {currency.failing && <Badge tone="warn" word="out of date: its check fails" />}
        {!currency.failing && currency.pending && <Badge tone="skipped" word="being checked again" />}
      </td>
      <td class="minor">
        <span class="rule-list">
          {[...new Set([...blockingRules, ...failingRules])].map((rule) => (
            <span key={rule}>
              <Mark tone={blockingRules.includes(rule) ? 'block' : 'warn'} /> {rule}
              <span class="visually-hidden"> {blockingRules.includes(rule) ? 'blocks' : 'warns'},</span>
            </span>
          ))}
          {unknownRules.length > 0 && (
            <span class="muted" title={unknownRules.join(', ')}>
              <Mark tone="unknown" /> not checked: <Names names={unknownRules} />
            </span>
          )}
          {waived > 0 && (
            <span class="muted">
              <Mark tone="waived" /> {figure(waived)} waived
            </span>
          )}
        </span>
      </td>
      <td class="optional">
        <Names names={owners.map(({ name }) => name)} none="No owner" />
      </td>
      <td class="optional" title={printable(domains.map(({ name }) => name).join(', '))}>
        {/* The others are mostly those above it. */}
        <Names names={domains.slice(0, 1).map(({ name }) => name)} />
      </td>
      <td class="tight optional muted">{changedAt && <Ago time={changedAt} />}</td>
    </tr>
  );
}
