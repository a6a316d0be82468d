import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Finding, Gap } from '../../../core/gate/report.ts';
import { groupBy } from '../../../core/support/collections.ts';
import { printable } from '../../../core/support/text.ts';
import { formatInstant } from '../../../core/support/time.ts';
import { describeCuts, describeOwners, nextStep } from '../../../reports/digest.ts';
import { Badge, SeverityBadge } from './badges.tsx';
import { EntityName } from './entity-name.tsx';
import { Message } from './message.tsx';
import { remarkKey } from './remarks.ts';
import { unfold } from './reveal.ts';
import type { ViewContext } from './view-context.ts';

/** Of more than this many alike, only the first is shown until the rest is asked for. */
const MAX_ALIKE = 3;

export function RemarkBadge({ remark }: { remark: Finding | Gap }): JSX.Element {
  if ('severity' in remark) return <SeverityBadge severity={remark.severity} waived={remark.waived} />;
  return (
    <Badge tone={remark.waived ? 'waived' : 'unknown'} word={remark.waived ? 'not checked, waived' : 'not checked'} />
  );
}

/** Rules that share a gap each report it, and it is told once. */
export function RemarkList({ remarks, view }: { remarks: readonly (Finding | Gap)[]; view: ViewContext }): JSX.Element {
  const same = groupBy(remarks, (remark) =>
    'severity' in remark
      ? remark
      : [remark.kind, remark.subject, remark.waiver?.id, remark.kind === 'no-data' || remark.message].join(' '),
  );
  const alike = groupBy(same.values(), ([remark]) =>
    remark && 'severity' in remark
      ? [remark.rule, remark.kind, remark.severity, remark.waived].join(' ')
      : `${remark?.kind} ${remark?.waived}`,
  );
  const items = (some: (Finding | Gap)[][]): JSX.Element[] =>
    some.map((twins) => <RemarkItem key={twins.map(remarkKey).join()} twins={twins} view={view} />);
  return (
    <ul class="remarks">
      {[...alike].flatMap(([kind, all]) =>
        all.length <= MAX_ALIKE
          ? items(all)
          : [
              ...items(all.slice(0, 1)),
              <li class="remarks-rest" key={kind}>
                <details>
                  <summary>{all.length - 1} more like this</summary>
                  <ul class="remarks">{items(all.slice(1))}</ul>
                </details>
              </li>,
            ],
      )}
    </ul>
  );
}

function RemarkItem({ twins, view }: { twins: (Finding | Gap)[]; view: ViewContext }): JSX.Element {
  const [remark] = twins as [Finding | Gap];
  const { uiUrl, chosen, onShow, onChoose } = view;
  const isChosen = twins.some((twin) => remarkKey(twin) === chosen);
  const owners = view.ownersOf(remark);
  const isFinding = 'severity' in remark;
  const rules = [...new Set(twins.map(({ rule }) => rule))];
  const decides = isFinding ? remark.blocking && 'blocks' : remark.required && !remark.waived && 'required';
  const card = useRef<HTMLLIElement>(null);
  useLayoutEffect(() => (isChosen ? unfold(card.current) : undefined), [isChosen]);
  return (
    <li ref={card} class={isChosen ? 'remark chosen' : 'remark'} tabIndex={-1} data-place={remarkKey(remark)}>
      <div class="remark-top">
        <RemarkBadge remark={remark} />
        <span class="remark-kind">{printable(rules.length > 1 ? remark.kind : `${remark.rule}/${remark.kind}`)}</span>
        {decides && <strong class="remark-decides">{decides}</strong>}
        {onShow && (
          <button
            type="button"
            class="button"
            aria-pressed={isChosen}
            onClick={() => (isChosen ? onChoose?.(undefined) : onShow(remarkKey(remark)))}
          >
            Show path
            <span class="visually-hidden">
              {' '}
              of <EntityName urn={remark.subject} />
            </span>
          </button>
        )}
      </div>
      <p>
        <Message remark={remark} />
      </p>
      <dl class="facts">
        <dt>{remark.waiver ? 'Waiver' : 'Fix'}</dt>
        <dd>{printable(nextStep(remark).replace(/^Fix: /, ''))}</dd>
        {('severity' in remark ? describeCuts(remark) : []).map((line) => (
          <dd key={line}>{printable(line)}</dd>
        ))}
        {(owners || isFinding) && (
          <>
            <dt>Owner</dt>
            <dd>{owners ? printable(describeOwners(owners)) : 'None is recorded'}</dd>
          </>
        )}
        <dt>{isFinding && remark.path.length > 1 ? 'Path' : 'At'}</dt>
        <dd>
          <Path urns={isFinding && remark.path.length > 1 ? remark.path : [remark.subject]} uiUrl={uiUrl} />
        </dd>
        {isFinding && remark.labelPath && (
          <>
            <dt>To label</dt>
            <dd>
              <Path urns={remark.labelPath} uiUrl={uiUrl} />
            </dd>
          </>
        )}
        {rules.length > 1 && (
          <>
            <dt>Rules</dt>
            <dd>{printable(rules.join(', '))}</dd>
          </>
        )}
        {isFinding && remark.evidenceTime && (
          <>
            <dt>Evidence</dt>
            <dd>{formatInstant(Date.parse(remark.evidenceTime))}</dd>
          </>
        )}
      </dl>
      {view.actionsFor?.(remark)}
    </li>
  );
}

function Path({ urns, uiUrl }: { urns: readonly string[]; uiUrl?: string | null }): JSX.Element {
  return (
    <ol class="hops">
      {urns.map((urn) => (
        <li>
          <EntityName urn={urn} uiUrl={uiUrl} />
        </li>
      ))}
    </ol>
  );
}
