import { z } from 'zod';
import { modelName, schemaVersion, text, texts } from '../../../commands/api/shapes.ts';
import { schemasIn } from '../../../commands/common/column-search.ts';
import type { DraftPart } from '../../../commands/declare/draft.ts';
import { declarationEdits } from '../../../commands/declare/edits.ts';
import { suggestFor } from '../../../commands/declare/suggest-policy.ts';
import { Editor } from '../../../commands/edits/editor.ts';
import { OneOffWriter } from '../../../commands/edits/one-off-writer.ts';
import { groupsOf } from '../../../core/facts/model-links.ts';
import type { Gating } from '../../../core/gate/obstacles.ts';
import { isSameList, sortedUnique } from '../../../core/support/collections.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { pointingAt } from '../../../store/stored-entities.ts';
import { readVerdicts } from '../../../store/verdicts.ts';
import { HttpError, orNotFound } from '../http-error.ts';
import { defineRoute } from '../route.ts';
import type { WatcherView } from '../watcher-view.ts';

const part = z.object({
  reason: text,
  choices: z
    .array(texts)
    .describe('Lists of columns or tables, the likeliest first. Empty where it is known, or nothing suggests it.'),
});

const suggestion = z.object({
  schemaVersion,
  target: text.describe(
    'What a declaration goes on: the registered model if its watched versions are alike, or else the version.',
  ),
  inputs: part,
  label: part,
  mayWrite: z.boolean().describe('The watcher runs under `apply`, and so can record it.'),
});

export type SuggestionAnswer = z.output<typeof suggestion>;

const params = z.object({ model: modelName });

async function suggest(view: WatcherView, name: string, signal: AbortSignal): Promise<SuggestionAnswer> {
  const model = await orNotFound(() => view.versionNamed(name, signal));
  const gating = await view.gating(signal);
  const { inputs, label } = await view.inTurn(signal, () => suggestFor(gating, model, () => schemasIn(view.gms)));
  const target = await targetOf(view, gating, model);
  const offered = ({ status, reason, urns, candidates, needsEditing }: DraftPart): z.output<typeof part> => ({
    reason,
    choices: status === 'guess' ? [urns] : needsEditing ? [] : candidates,
  });
  return { schemaVersion: 1, target, inputs: offered(inputs), label: offered(label), mayWrite: view.mayWrite };
}

/** The suggestion comes from one version. On the group it would replace what is known of the others, and clear their findings. */
async function targetOf({ state }: WatcherView, { catalog }: Gating, model: string): Promise<string> {
  const [group] = (await catalog.load([model])).flatMap(groupsOf);
  if (group === undefined) return model;
  const versions = await readVerdicts(state, await pointingAt(state, 'members', [group]));
  const known = versions.flatMap(({ report }) => (report ? JSON.stringify([report.inputs, report.label]) : []));
  const isWatched = versions.some((each) => each.model === model && each.report);
  return isWatched && new Set(known).size === 1 ? group : model;
}

export const getSuggestion = defineRoute({
  id: 'getSuggestion',
  method: 'get',
  path: '/models/{model}/declaration',
  summary: "Suggests a model's inputs and label, where they are not known",
  need: 'read',
  params,
  answer: suggestion,
  handle: ({ params: { model }, watcher, signal }) => suggest(watcher, model, signal),
});

export const confirmSuggestion = defineRoute({
  id: 'confirmSuggestion',
  method: 'post',
  path: '/models/{model}/declaration',
  summary: 'Records in DataHub one of the suggested choices of inputs, of label, or of both',
  need: 'change',
  params,
  body: mapping({ inputs: texts.min(1).optional(), label: text.optional() }).refine(
    ({ inputs, label }) => inputs ?? label,
    'give inputs, a label or both',
  ),
  answer: z.object({ schemaVersion, target: text }),
  async handle({ params: { model }, body: { inputs = [], label }, caller, watcher: view, signal }) {
    if (!view.mayWrite)
      throw new HttpError(
        409,
        'The watcher writes to DataHub only under apply; set writeBack.mode, or run regate declare.',
      );
    const suggested = await suggest(view, model, signal);
    const chosen = { inputs: sortedUnique(inputs), label: label === undefined ? [] : [label] };
    // Any other list could leave out a column, and so clear its finding with no waiver and no approval.
    for (const key of ['inputs', 'label'] as const)
      if (chosen[key].length > 0 && !suggested[key].choices.some((urns) => isSameList(sortedUnique(urns), chosen[key])))
        throw new HttpError(
          409,
          `That is not a present suggestion for the ${key}; ask for it again, or run regate declare.`,
        );
    const log = new OneOffWriter(
      view.gms,
      view.gms,
      (decisions) => view.audit(decisions, caller.identity?.name ?? 'API'),
      () => {},
    );
    const editor = new Editor(view.gms, view.gms, log);
    const declaration = { ...chosen, deploymentSettings: [], features: [], trainingRun: [], deployments: [] };
    for (const edit of declarationEdits(suggested.target, declaration))
      if (!(await editor.make(edit)))
        throw new HttpError(502, `Cannot write to DataHub: ${log.decisions.at(-1)?.reason}`);
    return { schemaVersion: 1, target: suggested.target } as const;
  },
});
