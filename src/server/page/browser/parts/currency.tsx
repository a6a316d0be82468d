import type { JSX } from 'preact';
import { Badge } from '../../../../reports/html/badges.tsx';
import { useSession } from '../session.ts';
import { Notice } from './states.tsx';
import { counted } from './words.tsx';

export function CurrencyBadge(): JSX.Element {
  const { status, failure, stream } = useSession().live;
  const badge = (): JSX.Element => {
    if (failure || stream === 'lost') return <Badge tone="block" word="Disconnected" />;
    if (!status || stream === 'connecting') return <Badge tone="skipped" word="Connecting" />;
    const { current, rebuilding, lagSeconds } = status.watcher;
    if (!current) return <Badge tone="warn" word={rebuilding ? 'Loading the catalog' : 'Behind'} />;
    return (
      <>
        <span class="muted lag">level with DataHub {lagSeconds} s ago</span>
        <Badge tone="pass" word="Live" />
      </>
    );
  };
  return <div class="currency">{badge()}</div>;
}

/** Every reason not to take what is on show for how things stand. */
export function CurrencyNotices(): JSX.Element {
  const { status, heardAt, failure, stream } = useSession().live;
  const { reasons = [], unchecked = 0, withheld = [] } = status?.watcher ?? {};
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
      {unchecked > 0 && (
        <Notice tone="unknown" title={`${counted(unchecked, 'model')} not yet checked.`}>
          The lists and counts hold only models that have a verdict.
        </Notice>
      )}
      {withheld.length > 0 && (
        <Notice tone="unknown" title="Verdicts may be missing or too mild.">
          The watcher's DataHub token may not read every {withheld.join(', ')}.
        </Notice>
      )}
    </div>
  );
}
