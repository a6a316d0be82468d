import type { JSX } from 'preact';
import type { Finding, Gap, ModelReport } from '../../../core/gate/report.ts';
import type { StoredWaiver } from '../../../store/stored-waivers.ts';
import { Badge } from '../../report/parts/badges.tsx';
import { useAnswer } from '../state/use-answer.ts';
import { Review, describeRequester } from './review.tsx';
import { Waive } from './waive.tsx';

export function useOpenWaivers(): StoredWaiver[] {
  return useAnswer<{ waivers: StoredWaiver[] }>('/waivers?status=pending&status=active').value?.waivers ?? [];
}

interface RemarkActionsProps {
  remark: Finding | Gap;
  /** Without it, they are for the whole cause. */
  model?: Pick<ModelReport, 'urn' | 'group'>;
  waivers: readonly StoredWaiver[];
}

/** The requests that wait on a finding or gap, and what an approver can do about it. */
export function RemarkActions({ remark, model, waivers }: RemarkActionsProps): JSX.Element {
  const isAbout = ({ rule, kind, subject, model: { urn } }: StoredWaiver): boolean =>
    rule === remark.rule &&
    (subject === remark.subject || (subject === 'model' && remark.subject === model?.urn)) &&
    (!model || (kind === remark.kind && urn.some((each) => each === model.urn || each === model.group)));
  const pending = waivers.filter((waiver) => waiver.status === 'pending' && isAbout(waiver));
  const cited = waivers.find(({ id }) => id === remark.waiver?.id);
  return (
    <>
      {pending.map((grant) => (
        <div key={grant.id} class="actions">
          <Badge tone="warn" word="waits for approval" /> {describeRequester(grant)} has asked to waive this.
          <Review grant={grant} />
        </div>
      ))}
      <div class="actions">
        {cited && <Review grant={cited} />}
        {pending.length === 0 && <Waive remark={remark} model={model} />}
      </div>
    </>
  );
}
