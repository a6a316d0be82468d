import type { JSX } from 'preact';
import type { Owners } from '../../core/facts/owners.ts';
import type { Finding, Gap, ModelReport } from '../../core/gate/report.ts';
import { plural, printable } from '../../core/support/text.ts';
import { describeOwners, nextStep } from '../../reports/digest.ts';
import { EntityName } from './parts/entity-name.tsx';
import { Message } from './parts/message.tsx';
import { RemarkBadge } from './parts/remark-list.tsx';
import { gravestFirst } from './parts/remarks.ts';
import type { ViewContext } from './parts/view-context.ts';

/** What decides the verdict, unless nothing is open. */
export function leadOf(report: ModelReport): Finding | Gap | undefined {
  return gravestFirst(report).find(({ waived }) => !waived);
}

export function describeVerdict({ verdict, findings, gaps }: ModelReport): string {
  const open = findings.filter(({ waived }) => !waived);
  const unchecked = new Set(gaps.filter(({ waived }) => !waived).map(({ rule }) => rule)).size;
  const required = new Set(gaps.filter((gap) => gap.required && !gap.waived).map(({ rule }) => rule)).size;
  const blocking = open.filter((finding) => finding.blocking).length;
  const waived = [...findings, ...gaps].filter((remark) => remark.waived).length;
  const parts = [
    blocking > 0 && `Blocked by ${plural(blocking, 'finding')}`,
    verdict === 'unknown' &&
      `${plural(required, 'required rule')}${unchecked > required ? ` and ${plural(unchecked - required, 'other')}` : ''} could not be checked`,
    verdict === 'pass' &&
      (waived > 0 ? 'Nothing is open' : 'Every rule that applies had its evidence and found nothing'),
    open.length > blocking && `${plural(open.length - blocking, 'finding')} below the threshold`,
    verdict !== 'unknown' && unchecked > 0 && `${plural(unchecked, 'rule')} could not be checked`,
    waived > 0 && `${waived} waived`,
  ];
  return parts.filter(Boolean).join(' · ');
}

/** What broke, where, and whom to ask. */
export function Headline({
  report,
  modelOwners,
  unloaded,
  view,
}: {
  report: ModelReport;
  modelOwners?: Owners;
  /** What to say while the owners that come with the lineage are not there. */
  unloaded?: string;
  view: ViewContext;
}): JSX.Element {
  const lead = leadOf(report);
  const owners = lead && view.ownersOf(lead);
  const asked = owners ?? modelOwners;
  return (
    <div class={`card headline tone-${report.verdict}`}>
      <p class="headline-verdict">{describeVerdict(report)}</p>
      {lead && (
        <>
          <p class="headline-message">
            <Message remark={lead} />
          </p>
          <dl class="facts">
            <dt>Ask</dt>
            <dd>
              {asked ? <strong>{printable(describeOwners(asked))}</strong> : (unloaded ?? 'No owner is known')}
              {asked && !owners && <span class="muted"> for the model. The cause has no known owner.</span>}
            </dd>
            <dt>Cause</dt>
            <dd>
              <RemarkBadge remark={lead} /> <EntityName urn={lead.subject} uiUrl={view.uiUrl} />
            </dd>
            <dt>Fix</dt>
            <dd>{printable(nextStep(lead).replace(/^Fix: /, ''))}</dd>
          </dl>
        </>
      )}
    </div>
  );
}
