import { type Guesses, describeTargets } from '../lineage/guesses.ts';
import { CONFIRM_GUESSES } from '../rules/helpers/missing-data.ts';
import { isAtLeast } from '../rules/rule.ts';
import { gather } from '../support/collections.ts';
import { columnUrn, shortName } from '../urn/urn.ts';
import type { Finding, Gap } from './report.ts';
import type { EngineGap, RuleOutcome } from './run-rule.ts';

// The rules run on the facts, and again as if the guesses were right. The second run can only add warnings to the first.

/** The gaps that come of not knowing the inputs. */
const ABOUT_INPUTS = ['no-data', 'no-source', 'unresolved-reference', 'possible-inputs', 'no-classification'];

export function guessGaps(model: string, { inputs, label }: Guesses): EngineGap[] {
  if (!inputs) return [];
  const ofLabel = label ? ` ${describeLabel(label)}` : '';
  const message = `${shortName(model)} may read ${describeTargets(inputs.targets)}. This is a guess: ${inputs.reason}.${ofLabel}`;
  return [{ kind: 'guessed-inputs', subject: model, message, fix: CONFIRM_GUESSES, isOptional: true }];
}

function describeLabel(label: NonNullable<Guesses['label']>): string {
  return `Its label may be ${shortName(columnUrn(label))}. This is a guess: ${label.reason}.`;
}

/** A rule's outcome on the facts, with the findings that only the guesses lead to, and without the gaps that they answer. */
export function withGuessedFindings(known: RuleOutcome, guessed: RuleOutcome, guesses: Guesses): RuleOutcome {
  const isNew = ({ subject }: Finding): boolean => !known.findings.some((each) => each.subject === subject);
  // Who owns a table matters only once it is sure that the model reads it.
  const added = guessed.findings.filter((finding) => isNew(finding) && finding.kind !== 'no-owner').map(asGuess);
  const gaps = gather(known.gaps, (gap): Gap[] => {
    if (gap.waived || guessed.gaps.some(({ kind, subject }) => kind === gap.kind && subject === gap.subject))
      return [gap];
    if (guesses.inputs && ABOUT_INPUTS.includes(gap.kind)) return [];
    if (!guesses.label || gap.kind !== 'no-label') return [gap];
    return guesses.inputs
      ? []
      : [{ ...gap, message: `${gap.message} ${describeLabel(guesses.label)}`, fix: CONFIRM_GUESSES }];
  });
  return {
    ...known,
    status: added.some(({ waived }) => !waived) ? 'fail' : known.status,
    findings: [...known.findings, ...added],
    gaps,
    awaitsWrites: [...known.awaitsWrites, ...guessed.awaitsWrites],
    changesAt: Math.min(known.changesAt, guessed.changesAt),
  };
}

function asGuess(finding: Finding): Finding {
  return {
    ...finding,
    severity: isAtLeast(finding.severity, 'medium') ? 'medium' : finding.severity,
    blocking: false,
    guess: true,
    message: `If the guess is right: ${finding.message}`,
  };
}
