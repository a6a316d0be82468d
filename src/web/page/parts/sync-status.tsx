import { Fragment, type JSX } from 'preact';
import { describeHidden } from '../../../core/gate/hidden.ts';
import { Badge } from '../../report/parts/badges.tsx';
import { isCurrent, useSession } from '../state/session.ts';
import { Notice } from './states.tsx';
import { ModelLink, counted, figure } from './words.tsx';

const JUST_NOW_S = 5;

export function CurrencyBadge(): JSX.Element {
  const session = useSession();
  const { status, failure, stream } = session.live;
  const badge = (): JSX.Element => {
    if (failure || stream === 'lost') return <Badge tone="block" word="Disconnected" />;
    if (!status || stream === 'connecting' || session.isCatchingUp) return <Badge tone="skipped" word="Connecting" />;
    const { current, rebuilding, lagSeconds } = status.watcher;
    if (!current) return <Badge tone="warn" word={rebuilding ? 'Loading the catalog' : 'Behind'} />;
    if (!isCurrent(session)) return <Badge tone="warn" word="Partly out of date" />;
    return (
      <>
        <span class="muted lag">
          {lagSeconds !== null && `Synced with DataHub ${lagSeconds < JUST_NOW_S ? 'just now' : `${lagSeconds} s ago`}`}
        </span>
        <Badge tone="pass" word="Live" />
      </>
    );
  };
  return <div class="currency">{badge()}</div>;
}

/** Every reason not to take what is on show for how things stand. */
export function CurrencyNotices(): JSX.Element {
  const { status, heardAt, failure, stream } = useSession().live;
  const { reasons = [], unchecked = 0 } = status?.watcher ?? {};
  const { failing = 0, failingModels = [], overdue = 0 } = status?.gates ?? {};
  const isLost = failure !== undefined || stream === 'lost';
  return (
    <div class="page-notices" role="status">
      {isLost && (
        <Notice tone="block" title="Disconnected.">
          {failure ?? 'The stream of changes has broken off.'}{' '}
          {heardAt !== undefined &&
            `What you see may be out of date${failure ? `: the last answer came at ${new Date(heardAt).toLocaleTimeString()}` : ''}. `}
          Trying again.
        </Notice>
      )}
      {!failure && reasons.length > 0 && (
        <Notice tone="warn" title="These verdicts may be out of date.">
          The watcher is not current: {reasons.join('; ').replace(/\.$/, '')}.
        </Notice>
      )}
      {failing > 0 && (
        <Notice tone="unknown" title={`${counted(failing, 'model')} could not be checked.`}>
          The last attempt failed for{' '}
          {failingModels.map((urn, i) => (
            <Fragment key={urn}>
              {i > 0 && ', '}
              <ModelLink urn={urn} />
            </Fragment>
          ))}
          {failing > failingModels.length && ` and ${figure(failing - failingModels.length)} more`}, so any verdict
          shown is an earlier one. The watcher's log says why.
        </Notice>
      )}
      {overdue > 0 && reasons.length === 0 && (
        <Notice tone="warn" title={`${counted(overdue, 'model')} overdue for a check.`}>
          Until the watcher catches up, the verdicts shown may be out of date.
        </Notice>
      )}
      {unchecked > 0 && (
        <Notice tone="unknown" title={`${counted(unchecked, 'model')} not yet checked.`}>
          The lists and counts hold only models that have a verdict.
        </Notice>
      )}
      {status?.hidden.map((each) => (
        <Notice
          key={each.type}
          tone="unknown"
          title={each.type === 'mlModel' ? 'Models are hidden.' : 'Part of the catalog is hidden.'}
        >
          {describeHidden({ ...each, required: each.type === 'mlModel' })}
        </Notice>
      ))}
    </div>
  );
}
