import type { JSX } from 'preact';
import type { Finding, Gap } from '../../core/gate/report.ts';
import { printable } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import type { Diff } from '../../store/diff-stream.ts';
import { VerdictBadge } from './parts/badges.tsx';
import { briefName } from './parts/message.tsx';
import { remarkKey } from './parts/remarks.ts';

const MAX_ENTRIES = 5;
const MAX_CHANGES = 4;

const CAUSES: Record<Diff['cause']['kind'], string> = {
  'first-check': 'First check',
  rebuild: 'The watcher loaded the catalog again',
  change: 'The catalog changed',
  policy: 'The policy changed',
  time: 'Time passed',
  waiver: 'A waiver changed',
  resync: 'A resync found a change',
};

export function Timeline({ history }: { history: readonly Diff[] }): JSX.Element {
  if (history.length === 0) return <p class="muted">No change of verdict is on record.</p>;
  return (
    <>
      <Entries history={history.slice(0, MAX_ENTRIES)} />
      {history.length > MAX_ENTRIES && (
        <details>
          <summary>{history.length - MAX_ENTRIES} earlier</summary>
          <Entries history={history.slice(MAX_ENTRIES)} />
        </details>
      )}
    </>
  );
}

function Entries({ history }: { history: readonly Diff[] }): JSX.Element {
  return (
    <ol class="timeline">
      {history.map((diff) => {
        const { time, before, after } = diff;
        const changes = changesOf(diff);
        return (
          <li class={`tone-${after ?? 'skipped'}`}>
            <div class="timeline-top">
              {before && before !== after && <span class="muted">{before} →</span>}
              {before === after && <span class="muted">still</span>}
              {after ? <VerdictBadge verdict={after} /> : <span>out of scope</span>}
              <time class="muted" dateTime={time}>
                {formatInstant(Date.parse(time))}
              </time>
            </div>
            <p>{printable(describeCause(diff))}</p>
            <ul class="muted">
              {changes.slice(0, MAX_CHANGES).map((change) => (
                <li>{printable(change)}</li>
              ))}
              {changes.length > MAX_CHANGES && <li>and {changes.length - MAX_CHANGES} more</li>}
            </ul>
          </li>
        );
      })}
    </ol>
  );
}

function describeCause({ cause: { kind, changes } }: Diff): string {
  const change = kind === 'change' ? changes.at(-1) : undefined;
  if (!change) return CAUSES[kind];
  // The last edit need not be the one that mattered.
  const others = changes.length > 1 ? ', among other changes' : '';
  return `${shortName(change.actor ?? 'Someone')} changed ${change.aspect ?? 'something'} of ${briefName(change.urn)}${others}`;
}

function changesOf({ findings, gaps }: Diff): string[] {
  const name = ({ rule, kind, subject }: Finding | Gap): string => `${rule}/${kind} at ${briefName(subject)}`;
  const sentence = (words: string): string => words.charAt(0).toUpperCase() + words.slice(1).replaceAll('-', ' ');
  return [
    ...findings.added.map((each) => `${each.waived ? 'Waived' : 'Found'}: ${each.severity} ${name(each)}`),
    // One that changed is told by its new form.
    ...findings.gone
      .filter(({ outcome }) => outcome !== 'changed')
      .map((each) => `${sentence(each.outcome)}: ${name(each)}`),
    ...gaps.added.map((each) => `${each.waived ? 'Gap waived' : 'Gap opened'}: ${name(each)}`),
    ...gaps.gone
      .filter((gone) => !gaps.added.some((added) => remarkKey(added) === remarkKey(gone)))
      .map((each) => `Gap gone: ${name(each)}`),
  ];
}
