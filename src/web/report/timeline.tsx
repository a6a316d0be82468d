import type { JSX } from 'preact';
import type { Finding, Gap } from '../../core/gate/report.ts';
import { printable } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import { describeAspect } from '../../reports/aspect-words.ts';
import { endedWaiverOf, waiverNews } from '../../reports/waiver-news.ts';
import type { Diff } from '../../store/diff-stream.ts';
import type { StoredWaiver } from '../../store/stored-waivers.ts';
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
  waiver: 'The stored waivers changed',
  resync: 'A resync found a change',
};

export interface ModelHistory {
  /** Newest first. */
  diffs: readonly Diff[];
  waivers: readonly StoredWaiver[];
}

export function Timeline({ diffs, waivers }: ModelHistory): JSX.Element {
  if (diffs.length === 0) return <p class="muted">No change of verdict is on record.</p>;
  return (
    <>
      <Entries diffs={diffs.slice(0, MAX_ENTRIES)} waivers={waivers} />
      {diffs.length > MAX_ENTRIES && (
        <details>
          <summary>{diffs.length - MAX_ENTRIES} earlier</summary>
          <Entries diffs={diffs.slice(MAX_ENTRIES)} waivers={waivers} />
        </details>
      )}
    </>
  );
}

function Entries({ diffs, waivers }: ModelHistory): JSX.Element {
  return (
    <ol class="timeline">
      {diffs.map((diff) => {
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
            {reasonsFor(diff, waivers).map((reason) => (
              <p>{printable(reason)}</p>
            ))}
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

function reasonsFor(diff: Diff, waivers: ModelHistory['waivers']): string[] {
  const news = waiverNews(diff, waivers);
  const saysItAll = news.length > 0 && ['waiver', 'time'].includes(diff.cause.kind);
  return saysItAll ? news : [describeCause(diff), ...news];
}

function describeCause({ cause: { kind, changes } }: Diff): string {
  const change = kind === 'change' ? changes.at(-1) : undefined;
  if (!change) return CAUSES[kind];
  // The last edit need not be the one that mattered.
  const others = changes.length > 1 ? ', among other changes' : '';
  return `${shortName(change.actor ?? 'Someone')} changed ${describeAspect(change.aspect)} of ${briefName(change.urn)}${others}`;
}

function changesOf(diff: Diff): string[] {
  const { findings, gaps } = diff;
  const name = ({ rule, kind, subject }: Finding | Gap): string => `${rule}/${kind} at ${briefName(subject)}`;
  const sentence = (words: string): string => words.charAt(0).toUpperCase() + words.slice(1).replaceAll('-', ' ');
  return [
    ...findings.added.map(
      (each) =>
        `${each.waived ? 'Waived' : endedWaiverOf(diff, each) ? 'Open again' : 'Found'}: ${each.severity} ${name(each)}`,
    ),
    // One that changed is told by its new form.
    ...findings.gone
      .filter(({ outcome }) => outcome !== 'changed')
      .map((each) => `${sentence(each.outcome)}: ${name(each)}`),
    ...gaps.added.map(
      (each) =>
        `${each.waived ? 'Gap waived' : endedWaiverOf(diff, each) ? 'Gap open again' : 'Gap opened'}: ${name(each)}`,
    ),
    ...gaps.gone
      .filter((gone) => !gaps.added.some((added) => remarkKey(added) === remarkKey(gone)))
      .map((each) => `Gap gone: ${name(each)}`),
  ];
}
