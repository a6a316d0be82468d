import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { addressOf, queryOf } from '../../../reports/page-addresses.ts';
import type { CausesAnswer } from '../../../server/api/routes/causes.ts';
import { Badge } from '../../report/parts/badges.tsx';
import { Choice, FilterBar, SearchBox, Toggle } from '../parts/filters.tsx';
import { Listing, Reach, pagingByOffset } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { Name, Names, counted, figure, nameFor } from '../parts/words.tsx';
import { type ViewProps, picked } from '../state/router.ts';
import { useAnswer } from '../state/use-answer.ts';

const FILTERS = ['q', 'rule', 'only'];
const COLUMNS = { 'Models hit': 'tight', Effect: 'tight', Cause: '', 'Whom to ask': 'optional' };

export function Causes({ query }: ViewProps): JSX.Element {
  const answer = useAnswer<CausesAnswer>(`/causes${queryOf(picked(query, [...FILTERS, 'offset']))}`);
  return (
    <>
      <ViewHead title="Root causes">
        What is wrong, once each, ranked by the models it hits; a blocked model counts as ten. Waived findings are left
        out.
      </ViewHead>
      <FilterBar query={query} names={FILTERS}>
        <SearchBox query={query} label="Search tables and columns" />
        <Choice query={query} name="rule" options={answer.value?.rules.map((value) => ({ value, name: value }))} />
        <Toggle query={query} name="only" value="blocking">
          Only those that block
        </Toggle>
      </FilterBar>
      <Loaded answer={answer}>
        {(ranking) => (
          <>
            <Ranking query={query} ranking={ranking} />
            {ranking.fleet.withGaps > 0 && (
              <p class="muted">
                {counted(ranking.fleet.withGaps, 'model')} could not be checked in full, which may hide more.{' '}
                <a href={addressOf('coverage')}>See what is missing</a>.
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Ranking({
  query,
  ranking: { causes, total, rules, fleet },
}: ViewProps & { ranking: CausesAnswer }): JSX.Element {
  if (rules.length === 0)
    return <Blank title="No open finding">Among the {counted(fleet.models, 'model')} with a verdict.</Blank>;
  if (total === 0) return <Blank title="No cause matches">Try fewer words or filters.</Blank>;
  const most = Math.max(...causes.map(({ models }) => models));
  return (
    <Listing name="Root causes" columns={COLUMNS} {...pagingByOffset({ query }, total, 'cause')}>
      {causes.map(({ rule, subject, severity, models, blocked, message = '', owners }) => (
        <tr key={`${rule} ${subject}`}>
          <td class="tight tone-block">
            <Reach count={models} held={blocked} most={most} />
          </td>
          <td class="tight">
            {blocked > 0 ? (
              <Badge tone="block" word={`blocks ${figure(blocked)}`} />
            ) : (
              <Badge tone="warn" word="warns" />
            )}
            <p class="muted small">{severity}</p>
          </td>
          <td class="lead">
            <a href={addressOf('cause', { rule, subject })}>
              <b>{rule}</b> at <Name urn={subject} />
            </a>
            <p class="muted excerpt">{withoutSubject(printable(message), nameFor(subject))}</p>
          </td>
          <td class="optional">
            <Names names={owners?.names ?? []} none="No owner" />
          </td>
        </tr>
      ))}
    </Listing>
  );
}

/** The line above has just named it. */
function withoutSubject(message: string, name: string): string {
  return message.startsWith(`${name} `) ? `It${message.slice(name.length)}` : message;
}
