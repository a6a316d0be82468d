import { listSome, plural, printableLines } from '../../core/support/text.ts';
import { toV1Path } from '../../core/urn/field-path.ts';
import { candidateUrns, parseReference } from '../../core/urn/reference.ts';
import { environmentOf, shortName, splitColumnUrn } from '../../core/urn/urn.ts';
import { type Candidate, RECORDED, type Reason, type Suggestions } from './candidates.ts';

const WORDS: Record<Reason, string> = {
  declared: 'declared now',
  feature: 'a feature comes from it',
  job: 'the training job lists it',
  signature: 'in the signature',
  'run-parameter': 'named by a parameter or tag of the run',
  guess: 'a guess from the names that the run logged',
  'marked-target': 'labelled is_target',
  'other-version': 'declared for another version',
  'similar-name': 'spelt like a name in the signature',
  'target-name': 'named like a label',
  'model-name': 'named like the model',
  logged: 'in the data that the run logged',
  'in-table': 'in a table that it reads',
};

/** A declaration file to be edited. Whatever is a guess is commented out. */
export function suggestionsText({ model, tables, inputs, labels, unmatched, omitted }: Suggestions): string {
  const line = (start: string, { urn, reasons }: Candidate, chosen: readonly Reason[]): string => {
    const mark = reasons.some((reason) => chosen.includes(reason)) ? '' : '# ';
    return `${mark}${start} ${JSON.stringify(writtenForm(urn, model))} # ${reasons.map((each) => WORDS[each]).join('; ')}`;
  };
  const hasChosenInputs = inputs.some(({ reasons }) => reasons.some((reason) => RECORDED.includes(reason)));
  const lines = [
    '# Candidates only. Keep every column that the model reads and no other, and choose one label.',
    '# Then: regate declare --file FILE',
    tables.length > 0
      ? `# Looked in ${listSome(tables.map(shortName), 10)}.`
      : '# The model is linked to no table. Name those to look in with --input platform:name.',
    ...(unmatched.length > 0 ? [`# In the signature, but no column has the name: ${unmatched.join(', ')}`] : []),
    ...(omitted > 0 ? [`# The weakest ${plural(omitted, 'candidate')} did not fit.`] : []),
    `model: ${JSON.stringify(model)}`,
    hasChosenInputs ? 'inputs:' : '# inputs:',
    ...inputs.map((input) => `  ${line('-', input, RECORDED)}`),
    ...(labels.length > 0
      ? labels.map((label) => line('label:', label, ['declared', 'run-parameter']))
      : ['# label: nothing suggests one']),
  ];
  return printableLines(lines);
}

/** The short form, where it is sure to be read back as the same thing. */
export function writtenForm(urn: string, model: string): string {
  const { dataset, column } = splitColumnUrn(urn);
  const reference = parseReference(shortName(urn));
  const isSame =
    reference !== undefined &&
    candidateUrns(reference, environmentOf(model) ?? 'PROD')[0] === dataset &&
    reference.column === (column && toV1Path(column));
  return isSame ? shortName(urn) : urn;
}
