import { z } from 'zod';
import type { CheckReport } from '../../../core/gate/check-models.ts';
import { describeHidden } from '../../../core/gate/hidden.ts';
import { type Finding, type Gap, openCounts } from '../../../core/gate/report.ts';
import { nonEmpty } from '../../../core/support/collections.ts';
import { SetupError } from '../../../core/support/errors.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { plural } from '../../../core/support/text.ts';
import { shortName } from '../../../core/urn/urn.ts';
import { baselineNote, causesOf, ownersToAsk, shortPath, tally, worstFirst } from '../../../reports/digest.ts';
import { defineTool, modelName, modelNames, offset } from '../tool.ts';

const MAX_HOPS = 12;
const MAX_CAUSES = 10;

const MEANINGS = {
  block: 'a finding is grave enough to block',
  unknown: 'a required rule could not be checked, which is not a pass',
  warn: 'there are lesser findings, or something could not be checked',
  pass: 'every rule that applies had its evidence and found nothing in the metadata',
};

function verdictSentences(report: CheckReport): string[] {
  return [
    `Verdict: ${report.verdict} (${MEANINGS[report.verdict]}).`,
    ...report.hidden.map(describeHidden),
    ...baselineNote(report),
  ];
}

export function pathText(path: readonly string[] | undefined): string | undefined {
  return path && shortPath(path, MAX_HOPS).join(' → ');
}

export function briefFinding(finding: Finding): object {
  const { rule, kind, severity, blocking, subject, message, fix, path, labelPath, inputs, modelOwners, guess, waiver } =
    finding;
  const edges = finding.edges?.map(({ from, to }) => `${shortName(from)} → ${shortName(to)}`);
  const owners = ownersToAsk(finding).flatMap(({ names }) => names);
  const paths = { path: pathText(path), labelPath: pathText(labelPath) };
  return {
    rule,
    kind,
    severity,
    blocking,
    subject,
    message,
    fix,
    ...paths,
    inputs: inputs?.map(shortName),
    edges,
    owners: nonEmpty(owners),
    modelOwners: modelOwners?.names,
    guess,
    waiver,
  };
}

export function briefGap({ rule, kind, required, subject, message, fix, waiver }: Gap): object {
  return { rule, kind, required, subject, message, fix, waiver };
}

export const checkTool = defineTool({
  name: 'check_models',
  title: 'Check ML models',
  description:
    'Gives each ML model a verdict (block, unknown, warn or pass) from its upstream lineage in DataHub, worst first, ' +
    'with the gravest root causes. With no model named, checks all in scope. Use explain_model for the evidence.',
  input: mapping({ models: modelNames, offset }),
  async run({ models: names, offset: skipped }, judge) {
    const report = await judge.check(names);
    const causes = causesOf(report.models).filter(({ finding }) => !finding.waived);
    const models = worstFirst(report.models).slice(skipped);
    return {
      summary: [`${tally(report.models)}; ${plural(causes.length, 'root cause')}.`, ...verdictSentences(report)].join(
        ' ',
      ),
      data: {
        verdict: report.verdict,
        source: report.source,
        models: models.map((model) => ({
          urn: model.urn,
          serving: model.serving,
          verdict: model.verdict,
          ...openCounts(model),
        })),
        gravestCauses: causes
          .slice(0, MAX_CAUSES)
          .map(({ finding: { rule, kind, severity, subject }, models: hit }) => ({
            rule,
            kind,
            severity,
            subject,
            models: hit.length,
          })),
        watcherDiffers: report.watcherDiffers?.map(({ message }) => message),
        missingMost: report.coverage.slice(0, MAX_CAUSES),
        overrides: report.overrides.map(({ model, status, by, expires }) => ({ model, status, by, expires })),
      },
    };
  },
});

export const explainTool = defineTool({
  name: 'explain_model',
  title: "Explain a model's verdict",
  description:
    "One model's findings (what is wrong, by which path, who owns it, how to fix it) and gaps (what could not be " +
    'checked, and how to make it checkable), gravest first, with the inputs and label that regate knows of.',
  input: mapping({
    model: modelName,
    rule: z.string().max(100).optional().describe('Only this rule, such as pii or leakage.'),
    offset,
  }),
  async run({ model: name, rule, offset: skipped }, judge) {
    const report = await judge.check([await judge.version(name)]);
    const [model] = report.models;
    if (!model) throw new SetupError(`There is no verdict on ${name}.`);
    const rules = Object.keys(model.rules);
    if (rule !== undefined && !rules.includes(rule))
      throw new SetupError(`There is no rule ${rule}; there are ${rules.join(', ')}.`);

    const wanted = <Item extends Finding | Gap>(items: Item[], counts: (item: Item) => boolean): Item[] =>
      items
        .filter((item) => item.rule === (rule ?? item.rule))
        .sort((a, b) => Number(a.waived) - Number(b.waived) || Number(counts(b)) - Number(counts(a)))
        .slice(skipped);
    const { findings, gaps } = openCounts(model);
    return {
      summary: [`Open: ${plural(findings, 'finding')}, ${plural(gaps, 'gap')}.`, ...verdictSentences(report)].join(' '),
      data: {
        urn: model.urn,
        serving: model.serving,
        verdict: model.verdict,
        watcherDiffers: report.watcherDiffers?.[0]?.message,
        rules: model.rules,
        findings: wanted(model.findings, ({ blocking }) => blocking).map(briefFinding),
        gaps: wanted(model.gaps, ({ required }) => required).map(briefGap),
        label: model.label && shortName(model.label),
        labelOrigin: model.labelOrigin,
        inputs: model.inputs.map(({ urn, origin }) => `${shortName(urn)} (${origin})`),
        assumedSources: model.assumedSources.map(shortName),
        trained: model.trained,
      },
    };
  },
});
