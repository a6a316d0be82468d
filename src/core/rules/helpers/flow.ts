import type { ColumnWalk } from '../../lineage/column-walk.ts';
import type { Column } from '../../lineage/columns.ts';
import { listByTable } from '../../urn/urn.ts';

/** Words for how a column reaches a model's known inputs, and the names of those inputs. */
export function describeFlow(walk: ColumnWalk, column: Column): { relation: string; inputs: string } {
  const fed = walk.knownInputsFedBy(column);
  const inputs = listByTable(fed.map(({ urn }) => urn));
  const relation =
    fed[0] === column ? 'is an input of the model' : `flows into the ${fed.length > 1 ? 'inputs' : 'input'} ${inputs}`;
  return { relation: walk.trace(column).input.origin === 'name' ? `${relation} (matched by name)` : relation, inputs };
}
