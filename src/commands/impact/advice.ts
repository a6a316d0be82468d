import { listSome } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import type { Operation } from './operation.ts';
import { type Advice, type ImpactReport, isIncomplete } from './report.ts';

type Facts = Pick<ImpactReport, 'change' | 'models' | 'blastRadius' | 'evidence'>;
type Steps = { migration: string; rollback: string };

/** Fixed sentences, filled in from the facts. `worseOff` are the models with a new finding or gap. */
export function adviceOn({ change, models, blastRadius, evidence }: Facts, worseOff: readonly string[]): Advice {
  const { owners, ...dependants } = blastRadius;
  const names = Object.values(dependants).flatMap((some) => some.map(({ name }) => name));
  const concerned = listSome(worseOff.map(shortName));
  const steps = change.kind === 'operations' ? change.operations.map(stepsOf) : [STEPS[change.kind]];
  const when = (applies: boolean, step: string): string[] => (applies ? [step] : []);
  if (change.assets.length + models.length === 0 && !evidence.some(isIncomplete))
    return { validation: [], migration: [], rollback: [] };

  return {
    validation: [
      ...when(
        evidence.some(isIncomplete),
        'Supply the evidence that is not listed as read and ask again, or check those places by hand.',
      ),
      ...when(names.length > 0, `Make the change in a test environment, and run or open ${listSome(names)} there.`),
      ...when(worseOff.length > 0, `Score recent data with ${concerned} before and after the change, and compare.`),
      `Once ${change.kind === 'policy' ? 'the policy is in force' : 'DataHub has ingested the change'}, run regate check --all.`,
    ],
    migration: [
      ...when(
        owners.length > 0,
        `Tell ${listSome(
          owners.map(({ name }) => name),
          5,
        )}.`,
      ),
      ...when(
        worseOff.length > 0,
        `Before the change, deal with what it brings to ${concerned}: follow each fix, or have it waived.`,
      ),
      ...new Set(steps.map(({ migration }) => migration)),
    ],
    rollback: [...new Set(steps.map(({ rollback }) => rollback).reverse())],
  };
}

const STEPS: Record<'metadata' | 'policy', Steps> = {
  metadata: {
    migration: 'Ship what is added first, and what is removed only once nothing reads it.',
    rollback: 'Revert the change at its source and ingest again, or undo the run with datahub ingest rollback.',
  },
  policy: {
    migration: 'Put the waivers that it needs into the candidate, so that both take effect together.',
    rollback: 'Put the earlier policy file back.',
  },
};

function stepsOf(operation: Operation): Steps {
  const table = shortName(operation.dataset);
  const place = 'column' in operation && operation.column ? `${table}#${operation.column}` : table;
  switch (operation.op) {
    case 'drop-column':
    case 'drop-table':
      return {
        migration: `Deprecate ${place}, move its readers off it, and only then drop it.`,
        rollback: `Keep a copy of ${place} from before the drop; to go back, restore it and ingest the table again.`,
      };
    case 'rename-column':
      return {
        migration: `Add ${operation.to} beside ${place}, move readers and declared inputs over, and then drop the old name.`,
        rollback: `Give ${place} its old name back, and ingest the table again.`,
      };
    case 'retype-column':
      return {
        migration: `Fill a new ${operation.to} column from ${place}, check that no value is lost, and then swap the two.`,
        rollback: `Keep the old values of ${place}, since a cast may not be reversible; to go back, restore them and ingest the table again.`,
      };
    case 'deprecate-table':
      return {
        migration: `Name a replacement and a date in the deprecation note of ${place}.`,
        rollback: `Lift the deprecation of ${place}.`,
      };
    case 'add-label':
      return {
        migration: `If ${shortName(operation.label)} is true of ${place}, add it anyway: what it reveals is there already.`,
        rollback: `Remove ${shortName(operation.label)} from ${place}.`,
      };
  }
}
