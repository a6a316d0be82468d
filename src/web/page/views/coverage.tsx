import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { queryOf } from '../../../reports/page-addresses.ts';
import type { CoverageAnswer } from '../../../server/api/routes/causes.ts';
import { Choice, FilterBar, SearchBox } from '../parts/filters.tsx';
import { Listing, Reach, pagingByOffset } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { GapLink, Names, counted, figure } from '../parts/words.tsx';
import { type ViewProps, picked } from '../state/router.ts';
import { useAnswer } from '../state/use-answer.ts';
import { ColumnLevel } from './column-level.tsx';

const FILTERS = ['q', 'rule'];
const COLUMNS = { 'Left unknown': 'tight', 'Missing link': '', 'Rules that need it': 'optional' };

export function Coverage({ query }: ViewProps): JSX.Element {
  const answer = useAnswer<CoverageAnswer>(`/coverage${queryOf(picked(query, [...FILTERS, 'offset']))}`);
  return (
    <>
      <ViewHead title="Coverage">
        How much is checked column by column, and what the catalog lacks, ranked by the models that it leaves unknown.
      </ViewHead>
      {answer.value && <ColumnLevel {...answer.value.columnLevel} />}
      <FilterBar query={query} names={FILTERS}>
        <SearchBox query={query} label="Search tables and kinds" />
        <Choice query={query} name="rule" options={answer.value?.rules.map((value) => ({ value, name: value }))} />
      </FilterBar>
      <Loaded answer={answer}>{(ranking) => <Ranking query={query} ranking={ranking} />}</Loaded>
    </>
  );
}

function Ranking({
  query,
  ranking: { links, total, rules, fleet },
}: ViewProps & { ranking: CoverageAnswer }): JSX.Element {
  if (rules.length === 0) {
    return (
      <Blank title="No open gap">
        Among the {counted(fleet.models, 'model')} with a verdict. A table whose lineage was never recorded looks like a
        source, and is no gap.
      </Blank>
    );
  }
  if (total === 0) return <Blank title="No missing link matches">Try fewer words or filters.</Blank>;
  return (
    <Listing name="Missing links" columns={COLUMNS} {...pagingByOffset({ query }, total, 'missing link')}>
      {links.map(({ kind, subject, rules: needing, models, unknown, blocked, fix }) => (
        <tr key={`${kind} ${subject}`}>
          <td class="tight tone-unknown">
            <Reach count={unknown} held={unknown} most={links[0]?.unknown || 1} />
            {blocked > 0 && <p class="muted small">and {figure(blocked)} blocked</p>}
            {models > unknown + blocked && <p class="muted small">optional for {figure(models - unknown - blocked)}</p>}
          </td>
          <td class="lead">
            <GapLink kind={kind} subject={subject} />
            <p class="muted excerpt">{printable(fix)}</p>
          </td>
          <td class="optional">
            <Names names={needing} />
          </td>
        </tr>
      ))}
    </Listing>
  );
}
