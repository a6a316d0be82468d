import type { Lineage } from '../lineage/lineage.ts';
import { tableOrSelf } from '../urn/urn.ts';
import type { Gap } from './report.ts';
import type { RuleOutcome } from './run-rule.ts';

const OF_THE_MODEL = ['no-data', 'possible-inputs', 'no-label'];

/**
 * Where the link from a model to its data is missing, every rule about data has a gap, and one step closes them all.
 * Only the missing link is kept. The rules stay `unknown`, and a gap that is required where the link is not stays too.
 */
export function withoutConsequences(outcomes: readonly RuleOutcome[], lineage: Lineage): RuleOutcome[] {
  const links = outcomes
    .flatMap(({ gaps }) => gaps)
    .filter(
      ({ rule, kind }) => rule === 'lineage' && ['no-data', 'unresolved-reference', 'guessed-inputs'].includes(kind),
    );
  if (links.length === 0) return [...outcomes];
  const { tables } = lineage;
  const reachesATable = lineage.inputsInTables.length > 0;

  const causeOf = (gap: Gap): Gap | undefined => {
    if (gap.rule === 'lineage') return undefined;
    if (OF_THE_MODEL.includes(gap.kind)) return reachesATable ? undefined : links[0];
    const table = tableOrSelf(gap.subject);
    const guess = links.find(({ kind }) => kind === 'guessed-inputs');
    const isGuessedAway = guess && tables.has(table) && tables.isUnresolvedReference(tables.tableOf(table));
    return isGuessedAway
      ? guess
      : links.find(({ kind, subject }) => kind === 'unresolved-reference' && subject === table);
  };
  return outcomes.map((outcome) => {
    const gaps = outcome.gaps.filter((gap) => {
      const cause = causeOf(gap);
      return !cause || gap.waived || (gap.required && (!cause.required || cause.waived));
    });
    return { ...outcome, gaps };
  });
}

/** All else that cannot be checked of a table or column that is not there follows from that. Gives each gap the one to mend. */
export function rootGapAmong<T extends Pick<Gap, 'kind' | 'subject' | 'waived'>>(gaps: readonly T[]): (gap: T) => T {
  const isAbsence = ({ kind }: T): boolean => kind === 'never-ingested' || kind === 'unknown-input';
  const absences = new Map(gaps.filter((gap) => isAbsence(gap) && !gap.waived).map((gap) => [gap.subject, gap]));
  return (gap) => (isAbsence(gap) ? gap : (absences.get(gap.subject) ?? gap));
}
