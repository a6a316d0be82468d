import { z } from 'zod';
import { text } from '../../core/facts/aspect-shapes.ts';
import { fingerprintOf } from '../../core/gate/fingerprint.ts';
import { isNoBetter } from '../../core/gate/report.ts';
import { findBlock, withBlock, withoutBlock } from '../../core/support/delimited-block.ts';
import { asMarkdown } from '../../reports/markdown-text.ts';
import { dossierOf } from '../../reports/markdown.ts';
import { type Change, type Situation, replacement, writableVerdict } from './change.ts';

const ASPECT = 'editableMlModelProperties';
const described = z.looseObject({ description: text }).optional();

/** The verdict with its evidence, in a block of the model's documentation. */
export function dossierChanges({ entity, wanted, settings: { prefix } }: Situation): Change[] {
  const verdict = writableVerdict(wanted);
  const stored = described.parse(entity.aspects.get(ASPECT)?.value);
  const before = stored?.description ?? '';
  const oldLabel = findBlock(before, prefix)?.label;
  const label = verdict && `${verdict.report.verdict}, ${fingerprintOf(verdict.report)}`;
  if (label === oldLabel) return [];

  const theirs = withoutBlock(before, prefix);
  // The UI shows edited documentation in place of the ingested one, which our block alone would hide.
  const ingested =
    theirs.trim() === '' ? described.parse(entity.aspects.get('mlModelProperties')?.value)?.description : undefined;
  const quotation = ingested?.trim() ? `> ${asMarkdown(ingested.trim().replace(/\s+/g, ' '))}\n\n` : '';
  const description =
    verdict && label
      ? withBlock(before, prefix, label, quotation + dossierOf(verdict.report, verdict.policyHash))
      : theirs;
  return [
    {
      kind: 'dossier',
      key: 'dossier',
      summary: verdict ? 'write the dossier into the documentation' : 'take the dossier out of the documentation',
      isWorse: verdict !== undefined && isNoBetter(verdict.report.verdict, oldLabel?.split(',')[0]),
      proposals: [replacement(entity, ASPECT, { ...stored, description: description || undefined })],
    },
  ];
}
