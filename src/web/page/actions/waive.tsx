import type { JSX } from 'preact';
import type { Finding, Gap, ModelReport } from '../../../core/gate/report.ts';
import { printable } from '../../../core/support/text.ts';
import type { StoredWaiver } from '../../../store/stored-waivers.ts';
import { nameFor } from '../parts/words.tsx';
import { Action, Attribution } from './action.tsx';

interface WaiveProps {
  remark: Finding | Gap;
  /** Without it, every model that has this finding now. */
  model?: Pick<ModelReport, 'urn' | 'group'>;
}

export function Waive({ remark: { rule, kind, subject, waived }, model }: WaiveProps): JSX.Element {
  return (
    <Action
      verb={waived ? 'Prolong' : 'Waive'}
      title={`${printable(rule)} at ${nameFor(subject)}`}
      request={({ by, reason, expires, group }) => [
        '/waivers',
        {
          ...(model ? { models: group ? [model.urn, group] : [model.urn], kind } : { models: 'all' }),
          rule,
          subject,
          by,
          reason,
          expires,
        },
      ]}
      outcome={({ waivers }: { waivers: StoredWaiver[] }) =>
        waivers.some(({ status }) => status === 'pending')
          ? 'The waiver is requested. It changes nothing until someone else approves it.'
          : 'The waiver is granted.'
      }
    >
      {!model && <p>It will hold for every model that has this finding now, and for their later versions.</p>}
      <Attribution />
      <label>
        Lasts for, or until
        <input class="field" name="expires" required defaultValue="30d" aria-describedby="expires-hint" />
      </label>
      <p id="expires-hint" class="muted small">
        A duration such as 12h or 30d, or the last day in UTC, as YYYY-MM-DD.
      </p>
      {model?.group && (
        <label class="choice">
          <input type="checkbox" name="group" value={model.group} defaultChecked /> Also for the other and later
          versions of {nameFor(model.group)}
        </label>
      )}
    </Action>
  );
}
