import type { CheckReport } from '../core/gate/check-models.ts';
import { describeHidden } from '../core/gate/hidden.ts';
import { decidingVerdict } from '../core/gate/overrides.ts';
import type { ModelReport, Verdict } from '../core/gate/report.ts';
import { groupBy } from '../core/support/collections.ts';
import { listSome } from '../core/support/text.ts';
import { formatInstant } from '../core/support/time.ts';
import { shortName } from '../core/urn/urn.ts';
import {
  type SharedFinding,
  baselineNote,
  causesOf,
  describeCoverage,
  describeCuts,
  describeEvidence,
  describeModel,
  describeOverride,
  describeReach,
  describeRest,
  describeRules,
  foldCauses,
  foldGaps,
  nextStep,
  policyNotes,
  shortPath,
  tally,
  watcherNotes,
  worstFirst,
} from './digest.ts';
import { asCode, asMarkdown } from './markdown-text.ts';
import { nameVersions } from './versions.ts';
import { describeDecision } from './write-back.ts';

/** GitHub refuses a comment of more than 65,536 characters. No report has more than seven lists, and the overrides. */
const MAX_LIST = 8500;
const MAX_OVERRIDES = 3500;
const MAX_LISTED = 20;
const MAX_HOPS = 8;

const SIGNS: Record<Verdict, string> = { block: '⛔', unknown: '❔', warn: '⚠️', pass: '✅' };

/** A comment for a pull request: what blocks is in the open, and the rest is folded. */
export function markdownReport(report: CheckReport, { full }: { full: boolean }): string {
  const { models, verdict } = report;
  const list = (items: string[]): string => listOf(items, full);
  const open = (title: string, items: string[]): string[] => (items.length > 0 ? [`### ${title}`, list(items)] : []);
  const folded = (title: string, items: string[]): string[] =>
    items.length > 0 ? [`<details><summary>${title} (${items.length})</summary>`, list(items), '</details>'] : [];

  const causes = causesOf(models);
  const findings = (applies: (cause: SharedFinding) => boolean): string[] =>
    foldCauses(causes.filter(applies), full).flatMap(({ shown, rest }) => {
      const more = rest.length > 0 ? `\n  - And ${asMarkdown(describeRest(rest, models.length === 1))}.` : '';
      return shown.map((cause) => causeItem(cause, models.length > 1) + more);
    });
  const [only] = models.length === 1 ? models : [];
  const gaps = only
    ? gapItems(only, full)
    : describeCoverage(report).map(({ line, fix }) => `${asMarkdown(line)}\n  - Fix: ${asMarkdown(fix)}`);

  const footer = `Checked at ${formatInstant(Date.parse(report.checkedAt))} under policy ${asCode(report.policyHash)}; ${report.failOn} and above blocks.`;
  const overrides = report.overrides.map((each) => asMarkdown(describeOverride(each), [shortName(each.model)]));
  const isOverridden = overrides.length > 0 && decidingVerdict(report) === 'warn';
  const blocks = [
    `## ${SIGNS[verdict]} regate: ${verdict}${isOverridden ? ' (overridden)' : ''}`,
    ...report.hidden.map((each) => `> ${asMarkdown(describeHidden(each))}`),
    ...(only ? modelSummary(only) : [`${tally(models)}.`, list(verdictItems(models, full))]),
    ...(overrides.length > 0 ? ['### Overrides', listOf(overrides, full, MAX_OVERRIDES)] : []),
    ...open(
      'The watcher differs',
      watcherNotes(report).map((note) => asMarkdown(note)),
    ),
    ...open(
      'Blocking',
      findings(({ finding }) => finding.blocking),
    ),
    ...(verdict === 'unknown' ? open : folded)('Could not be checked', gaps),
    ...(verdict === 'warn' ? open : folded)(
      'Findings that do not block',
      findings(({ finding }) => !finding.blocking && !finding.waived),
    ),
    ...folded(
      'Waived',
      findings(({ finding }) => finding.waived),
    ),
    ...folded(
      'Notes on the policy',
      policyNotes(report).map((note) => asMarkdown(note)),
    ),
    ...folded(
      `Write-back, ${report.writeBack?.mode}`,
      (report.writeBack?.decisions ?? []).map((each) => asMarkdown(describeDecision(each))),
    ),
    `<sub>${[footer, ...baselineNote(report)].join(' ')}</sub>`,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** A model's verdict and evidence for its page in DataHub, whose editor knows no folding. */
export function dossierOf(model: ModelReport, policyHash: string): string {
  const findings = causesOf([model]).map((cause) => causeItem(cause, false));
  const lists = [
    ['Findings', findings],
    ['Could not be checked', gapItems(model, false)],
  ] as const;
  return [
    `Verdict: **${model.verdict}**, under policy ${asCode(policyHash)}.`,
    ...modelSummary(model),
    ...lists.flatMap(([title, items]) => (items.length > 0 ? [`${title}:`, listOf(items, false)] : [])),
  ].join('\n\n');
}

function listOf(items: string[], full: boolean, longest = MAX_LIST): string {
  let length = 0;
  const shown = full ? items : items.slice(0, MAX_LISTED).filter((item) => (length += item.length + 3) <= longest);
  const rest = shown.length < items.length ? [`and ${items.length - shown.length} more, which \`--full\` shows`] : [];
  return [...shown, ...rest].map((item) => `- ${item}`).join('\n');
}

function modelSummary(model: ModelReport): string[] {
  const sources = model.assumedSources.map((urn) => asCode(shortName(urn)));
  return [
    `${asCode(shortName(model.urn))}: ${asMarkdown(describeModel(model))}`,
    asMarkdown(describeRules(model, true)),
    ...(sources.length > 0 ? [`Taken as sources, having no recorded upstream: ${listSome(sources)}`] : []),
  ];
}

function versionNames(models: readonly ModelReport[]): string[] {
  return nameVersions(models, (urn) => asCode(shortName(urn)), asMarkdown);
}

function verdictItems(models: readonly ModelReport[], full: boolean): string[] {
  return [...groupBy(worstFirst(models), ({ verdict }) => verdict)].map(([verdict, alike]) => {
    const names = full ? alike.flatMap((model) => versionNames([model])) : versionNames(alike);
    return `${SIGNS[verdict]} **${verdict}**: ${listSome(names, full ? Infinity : MAX_LISTED)}`;
  });
}

export function causeItem(cause: SharedFinding, withModels: boolean): string {
  const { finding } = cause;
  const { severity, rule, kind, message, path } = finding;
  const names = path.map(shortName);
  return [
    `**${severity}** ${asCode(`${rule}/${kind}`)} ${asMarkdown(message, names)}`,
    ...(withModels ? [describeReach(cause, (urn) => asCode(shortName(urn)), asMarkdown)] : []),
    ...(path.length > 1 ? [`Path: ${shortPath(path, MAX_HOPS).map(asCode).join(' → ')}`] : []),
    asMarkdown(describeEvidence(finding)),
    asMarkdown(nextStep(finding), names),
    ...(finding.blocking ? describeCuts(finding).slice(0, MAX_LISTED) : []).map((line) => asMarkdown(line)),
  ].join('\n  - ');
}

function gapItems(model: ModelReport, full: boolean): string[] {
  return foldGaps(model.gaps, full).map(({ first, isRequired, others }) =>
    [
      `${isRequired ? '**required** ' : ''}${asCode(`${first.rule}/${first.kind}`)} ${asMarkdown(first.message, [shortName(first.subject)])}`,
      ...(others.length > 0 ? [`The same for ${listSome(others.map(asCode))}.`] : []),
      asMarkdown(nextStep(first)),
    ].join('\n  - '),
  );
}
