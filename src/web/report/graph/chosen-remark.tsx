import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { describeOwners, nextStep } from '../../../reports/digest.ts';
import { EntityName } from '../parts/entity-name.tsx';
import { Message } from '../parts/message.tsx';
import { RemarkBadge } from '../parts/remark-list.tsx';
import { toneOf } from '../parts/remarks.ts';
import type { ViewContext } from '../parts/view-context.ts';
import type { Trail } from './scene.ts';

/** The caption of the lit path. On a narrow screen, where the graph shows one box at a time, it has the path as a list. */
export function ChosenRemark({ trail: { remark, ways }, view }: { trail: Trail; view: ViewContext }): JSX.Element {
  const owners = view.ownersOf(remark);
  const toModel =
    'path' in remark ? remark.path : [remark.subject, ...(ways[0] ?? []).slice(1).map(({ node }) => node.urn)];
  const toCard = ({ currentTarget }: Event): void =>
    (currentTarget as Element).closest('.model')?.querySelector<HTMLElement>('.remark.chosen')?.focus();
  return (
    <div class={`graph-caption tone-${toneOf(remark)}`}>
      <p>
        <RemarkBadge remark={remark} /> <Message remark={remark} />{' '}
        {owners && <span class="muted">Ask {printable(describeOwners(owners))}.</span>}
      </p>
      <Steps name="Path to the model" urns={toModel} />
      {'labelPath' in remark && <Steps name="Path to the label" urns={remark.labelPath ?? []} />}
      <p>
        {printable(nextStep(remark))}{' '}
        <button type="button" class="button" onClick={toCard}>
          Go to its card
        </button>
      </p>
    </div>
  );
}

function Steps({ name, urns }: { name: string; urns: readonly string[] }): JSX.Element | null {
  if (urns.length < 2) return null;
  return (
    <ol class="graph-path" aria-label={name}>
      {urns.map((urn) => (
        <li>
          <EntityName urn={urn} />
        </li>
      ))}
    </ol>
  );
}
