import { z } from 'zod';
import { list, optional } from '../../core/facts/aspect-shapes.ts';
import { isOwnLink } from '../../core/facts/own-writes.ts';
import { fingerprintOf } from '../../core/gate/fingerprint.ts';
import { isNoBetter, openCounts } from '../../core/gate/report.ts';
import { plural } from '../../core/support/text.ts';
import { uiLink } from '../../core/urn/ui-link.ts';
import { encodeUrn } from '../../core/urn/urn.ts';
import {
  type Change,
  type PlannedVerdict,
  type Situation,
  type WriteSettings,
  replacement,
  stampOf,
  writableVerdict,
} from './change.ts';

const ASPECT = 'institutionalMemory';
const links = optional(z.looseObject({ elements: list(z.looseObject({ description: z.string().catch('') })) }));

/** The link to the evidence, for as long as the verdict is not `pass`. DataHub has no patch for links on every release. */
export function linkChanges(situation: Situation): Change[] {
  const { entity, wanted, settings } = situation;
  const verdict = wanted.verdict?.report.verdict === 'pass' ? undefined : writableVerdict(wanted);
  const stored = links.parse(entity.aspects.get(ASPECT)?.value);
  const ours = stored?.elements.filter((link) => isOwnLink(link.description, settings.prefix)) ?? [];
  const description = verdict && describe(verdict, settings.prefix);
  if (ours.map((link) => link.description).join('\n') === (description ?? '')) return [];

  const theirs = stored?.elements.filter((link) => !ours.includes(link)) ?? [];
  const link = verdict && { url: evidenceUrlOf(verdict, settings), description, createStamp: stampOf(situation) };
  return [
    {
      kind: 'link',
      key: 'link',
      summary: link ? `link to the evidence at ${link.url}` : 'remove the link to the evidence',
      isWorse:
        verdict !== undefined && isNoBetter(verdict.report.verdict, /: (\w+)/.exec(ours[0]?.description ?? '')?.[1]),
      proposals: [replacement(entity, ASPECT, { ...stored, elements: link ? [...theirs, link] : theirs })],
    },
  ];
}

function describe({ report }: PlannedVerdict, prefix: string): string {
  const { findings, gaps } = openCounts(report);
  return `${prefix} verdict: ${report.verdict}, with ${plural(findings, 'finding')} and ${plural(gaps, 'gap')} (${fingerprintOf(report)})`;
}

/** Without the UI's address the link is relative, which serves inside the UI. */
function evidenceUrlOf({ report: { urn }, run }: PlannedVerdict, { evidenceUrl, uiUrl = '' }: WriteSettings): string {
  if (evidenceUrl) return evidenceUrl.replaceAll('{urn}', encodeUrn(urn));
  return run ? `${uiLink(uiUrl, run)}/Properties` : `${uiLink(uiUrl, urn)}/Lineage`;
}
