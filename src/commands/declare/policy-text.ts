import { plural, printableLines } from '../../core/support/text.ts';
import { nameOf } from '../../core/urn/urn.ts';
import { writtenForm } from './candidates-text.ts';
import type { DraftPart } from './draft.ts';
import type { SuggestedEntry, SuggestedPolicy } from './suggest-policy.ts';

const TITLES: Record<DraftPart['status'], string> = {
  known: 'Known',
  guess: 'A guess',
  ambiguous: 'Ambiguous',
  unknown: 'Not known',
};

/** A policy that adds these entries to the one that it `extends`. What is ambiguous is commented out. */
export function suggestedPolicyText({ models }: SuggestedPolicy, parent: string): string {
  const names = models.map(({ group, model }) => nameOf(group ?? model).toLowerCase());
  const isUnique = (name: string): boolean => names.indexOf(name) === names.lastIndexOf(name) && !name.includes('*');
  return printableLines([
    '# What each registered model reads and predicts. Review it, and use it with --policy or REGATE_POLICY.',
    '# Using it confirms the guesses, which can then block. Where a part is commented out, choose or write one.',
    `extends: ${JSON.stringify(parent)}`,
    'models:',
    ...models.flatMap((entry, i) => ['', ...entryLines(entry, isUnique(names[i] ?? ''))]),
  ]);
}

export function suggestedPolicyTally({ models }: SuggestedPolicy): string {
  const count = (...statuses: DraftPart['status'][]): number =>
    models.filter(({ inputs }) => statuses.includes(inputs.status)).length;
  const withoutLabel = models.filter(({ label }) => label.urns.length === 0).length;
  return `${plural(models.length, 'model')}: the inputs of ${count('known')} are known, of ${count('guess')} guessed, and of ${count('ambiguous', 'unknown')} left to you; ${withoutLabel} still without a label.`;
}

function entryLines({ group, model, inputs, label }: SuggestedEntry, isNameUnique: boolean): string[] {
  const quoted = (urn: string): string => JSON.stringify(writtenForm(urn, model));
  const match = group
    ? `group: ${JSON.stringify(isNameUnique ? nameOf(group) : group)}`
    : `urn: ${JSON.stringify(model)}`;
  const partLines = (part: DraftPart, noun: string, lines: (urns: string[]) => string[]): string[] => [
    `# ${noun}. ${TITLES[part.status]}: ${part.reason}.`,
    ...(part.urns.length > 0 ? lines(part.urns) : []),
    ...part.candidates.flatMap(lines).map((line) => `# ${line}`),
  ];
  const body = [
    ...partLines(inputs, 'Inputs', (urns) => ['inputs:', ...urns.map((urn) => `  - ${quoted(urn)}`)]),
    ...partLines(label, 'Label', ([urn = '']) => [`label: ${quoted(urn)}`]),
  ];
  const mark = inputs.urns.length + label.urns.length > 0 ? '' : '# ';
  return [
    `  ${mark}- match: { ${match} }${group ? ` # from ${nameOf(model)}` : ''}`,
    ...body.map((line) => `    ${line}`),
  ];
}
