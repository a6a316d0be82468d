import type { Finding, Gap, ModelReport } from '../../../core/gate/report.ts';
import { SEVERITIES } from '../../../core/rules/rule.ts';
import type { Tone } from './badges.tsx';

/** Names a finding or gap of one model, as in a URL. It outlasts changes of message, severity and waiver. */
export function remarkKey({ rule, kind, subject }: { rule: string; kind: string; subject: string }): string {
  return `${rule}/${kind}/${subject}`;
}

export function toneOf(remark: Finding | Gap): Tone {
  if (remark.waived) return 'waived';
  return 'severity' in remark ? remark.severity : 'unknown';
}

/** For the tone of a finding or gap. */
export function wordOf(tone: Tone): string {
  return tone === 'unknown' ? 'not checked' : tone;
}

/** In the order that decides a verdict: what blocks, required gaps, other findings, other gaps, and what is waived. */
export function gravestFirst({ findings, gaps }: Pick<ModelReport, 'findings' | 'gaps'>): (Finding | Gap)[] {
  const rank = (remark: Finding | Gap): number => {
    if (remark.waived) return 4;
    if ('severity' in remark) return remark.blocking ? 0 : 2;
    return remark.required ? 1 : 3;
  };
  const weight = (remark: Finding | Gap): number => ('severity' in remark ? SEVERITIES.indexOf(remark.severity) : -1);
  return [...findings, ...gaps].sort((a, b) => rank(a) - rank(b) || weight(b) - weight(a));
}
