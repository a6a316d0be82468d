import type { VerdictChange } from '../core/gate/diff.ts';
import type { CitedWaiver, Finding, Gap } from '../core/gate/report.ts';
import { formatInstant } from '../core/support/time.ts';

/** What is known of a stored waiver besides what a diff cites. */
export interface ReviewedWaiver {
  id: string;
  approval?: { approved?: { by: string } };
  revoked?: { by: string; reason: string; at: string };
}

export function waiversCitedBy({ findings, gaps }: VerdictChange): string[] {
  return [...findings.added, ...findings.gone, ...gaps.added, ...gaps.gone].flatMap(({ waiver }) => waiver?.id ?? []);
}

/** The waiver that covered this finding or gap until the change. With one, it is open again and not new. */
export function endedWaiverOf({ findings, gaps }: VerdictChange, added: Finding | Gap): CitedWaiver | undefined {
  if (added.waived) return undefined;
  const gone: (Finding | Gap)[] = 'severity' in added ? findings.gone : gaps.gone;
  return gone.find(({ rule, kind, subject }) => rule === added.rule && kind === added.kind && subject === added.subject)
    ?.waiver;
}

/** Who did what to the waivers in a diff, and why. */
export function waiverNews(diff: VerdictChange & { time: string }, stored: readonly ReviewedWaiver[]): string[] {
  const time = Date.parse(diff.time);
  const recordOf = ({ id }: CitedWaiver): ReviewedWaiver | undefined => stored.find((each) => each.id === id);
  const granted = (waiver: CitedWaiver): string => {
    const approver = recordOf(waiver)?.approval?.approved?.by;
    const who = approver ? `${waiver.by}, approved by ${approver},` : waiver.by;
    return `Waived by ${who} until ${formatInstant(Date.parse(waiver.expires))}: ${waiver.reason}`;
  };
  const ended = (waiver: CitedWaiver): string => {
    const { revoked } = recordOf(waiver) ?? {};
    const end = Date.parse(waiver.expires);
    if (revoked && Date.parse(revoked.at) < end)
      return `${revoked.by} revoked the waiver by ${waiver.by}: ${revoked.reason}`;
    if (end <= time) return `The waiver by ${waiver.by} expired at ${formatInstant(end)}`;
    return `The waiver by ${waiver.by} no longer covers this`;
  };
  const news = [...diff.findings.added, ...diff.gaps.added].flatMap((remark) => {
    const former = endedWaiverOf(diff, remark);
    return remark.waiver ? granted(remark.waiver) : former ? ended(former) : [];
  });
  return [...new Set(news)];
}
