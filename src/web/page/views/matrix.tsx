import type { JSX } from 'preact';
import type { Matrix } from '../../../commands/matrix/build-matrix.ts';
import { distinctBy } from '../../../core/support/collections.ts';
import { listSome } from '../../../core/support/text.ts';
import { queryOf } from '../../../reports/page-addresses.ts';
import type { FleetAnswer } from '../../../server/api/routes/fleet.ts';
import { Choice, FilterBar, MODEL_FILTERS, ModelFilters, SearchBox, Toggle } from '../parts/filters.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { counted, figure, nameFor } from '../parts/words.tsx';
import { type ViewProps, picked } from '../state/router.ts';
import { useAnswer } from '../state/use-answer.ts';
import { HeatMap } from './heat-map.tsx';

const MAX_MODELS = 25;
/** The server works out one matrix at a time, for all its readers. */
const REST_MS = 15_000;

export function MatrixView({ query }: ViewProps): JSX.Element {
  const filters = { ...picked(query, MODEL_FILTERS), limit: MAX_MODELS };
  const fleet = useAnswer<FleetAnswer>(`/models${queryOf(filters)}`);
  // Those that are known to have the column come first. The others may have it in a table that they read whole.
  const column = query.get('column');
  const readers = useAnswer<FleetAnswer>(column ? `/models${queryOf({ ...filters, column })}` : undefined);
  const first = column ? (readers.value?.models ?? []) : [];
  const facets = fleet.value?.matching;
  return (
    <>
      <ViewHead title="Leakage matrix">
        Each input against each label: a column that does no harm in its own model can give away another's label.
      </ViewHead>
      <FilterBar query={query} names={[...MODEL_FILTERS, 'column', 'labels']}>
        <SearchBox query={query} name="column" label="Search columns" />
        <ModelFilters query={query} facets={facets} />
        <Choice query={query} name="verdict" options={facets?.verdict} />
        <Toggle query={query} name="labels" value="all">
          Against every label in the fleet
        </Toggle>
      </FilterBar>
      <Loaded answer={fleet}>
        {(chosen) =>
          chosen.models.length === 0 ? (
            <Blank title="No model matches">The matrix is made of the models that the filters choose.</Blank>
          ) : (
            <MatrixOf
              query={query}
              models={distinctBy([...first, ...chosen.models], ({ urn }) => urn).slice(0, MAX_MODELS)}
              total={chosen.total}
              choice={`${fleet.topic} ${first.length > 0 && chosen.total > MAX_MODELS ? readers.topic : ''}`}
            />
          )
        }
      </Loaded>
    </>
  );
}

interface MatrixProps extends ViewProps {
  models: FleetAnswer['models'];
  total: number;
  /** Changes with the reader's filters, and not when verdicts bring other models to the top. */
  choice?: string;
}

function MatrixOf({ query, models, total, choice }: MatrixProps): JSX.Element {
  const labels = query.get('labels') === 'all' ? 'all' : 'own';
  const answer = useAnswer<Matrix>(`/matrix${queryOf({ model: models.map(({ urn }) => urn).sort(), labels })}`, {
    topic: `${choice} ${labels}`,
    // A model is gated again whenever something that it reads changes. Every label is too much work to do unasked.
    version: labels === 'all' ? '' : models.map(({ urn, currency }) => `${urn} ${currency.gatedAt}`).join(),
    retries: labels !== 'all',
    restMs: REST_MS,
  });
  const lacking = (what: string, urns: string[]): JSX.Element | false =>
    urns.length > 0 && (
      <p class="muted">
        {what} {listSome(urns.map(nameFor), 5)}. <code>regate declare MODEL --suggest</code> lists candidates.
      </p>
    );
  return (
    <>
      <p class="muted">
        {models.length < total
          ? `The inputs of the first ${models.length} of ${figure(total)} models, ${query.has('column') ? 'those that name the column' : 'worst verdict'} first; use the filters to choose others.`
          : `The inputs of ${counted(total, 'model')}.`}{' '}
        {labels === 'all' && (
          <>
            Against every label, it does not follow changes.{' '}
            <button type="button" class="button" onClick={answer.again}>
              Work it out again
            </button>
          </>
        )}
      </p>
      <Loaded answer={answer} waiting="Following the lineage of each input and label…">
        {(matrix) => (
          <>
            {matrix.cells.length > 0 ? (
              <HeatMap query={query} matrix={matrix} />
            ) : (
              <Blank title="Nothing could be compared">
                That takes a model with known inputs, and one with a label.
              </Blank>
            )}
            {lacking('No label is declared for', matrix.withoutLabel)}
            {lacking('No input is known for', matrix.withoutInputs)}
          </>
        )}
      </Loaded>
    </>
  );
}
