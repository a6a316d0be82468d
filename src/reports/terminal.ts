import { styleText } from 'node:util';
import type { Finding } from '../core/gate/report.ts';
import { printable } from '../core/support/text.ts';
import { describeCuts, describeEvidence, nextStep } from './digest.ts';

export type Style = Parameters<typeof styleText>[0];

/** Every piece of text passes through one of these, so none from the catalog can carry a terminal escape. */
export type Paint = (text: string, style?: Style) => string;

export function painter(colour: boolean): Paint {
  return (text, style) =>
    colour && style ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

/** A blank line parts those that are not empty. */
export function joinSections(sections: readonly string[][]): string {
  const texts = sections.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${texts.join('\n\n')}\n`;
}

export function findingLines(finding: Finding, paint: Paint, hops: readonly string[], reach?: string): string[] {
  const { severity, rule, kind, message, blocking, waived } = finding;
  return [
    `  ${paint(`${severity} ${rule}/${kind}`, waived ? 'dim' : blocking ? 'red' : 'yellow')}  ${paint(message)}`,
    ...hops.map((hop, i) => paint(`      ${i === 0 ? ' ' : '→'} ${hop}`, 'dim')),
    ...(reach === undefined ? [] : [paint(`    ${reach}`)]),
    paint(`    ${describeEvidence(finding)}`, 'dim'),
    paint(`    ${nextStep(finding)}`),
    ...(hops.length > 0 || reach !== undefined ? describeCuts(finding) : []).map((line) => paint(`    ${line}`)),
  ];
}
