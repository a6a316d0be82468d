import { z } from 'zod';
import { checkReport, modelName } from '../../../commands/api/shapes.ts';
import { reportOn } from '../../../core/gate/check-models.ts';
import { evaluateModel } from '../../../core/gate/evaluate.ts';
import { findAllModels } from '../../../core/gate/find-model.ts';
import { citeHidden } from '../../../core/gate/hidden.ts';
import type { ModelReport } from '../../../core/gate/report.ts';
import { chunks, compareText } from '../../../core/support/collections.ts';
import { SetupError } from '../../../core/support/errors.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { readHidden } from '../../../store/hidden.ts';
import { storedOverrides } from '../../../store/stored-overrides.ts';
import { withStoredWaivers } from '../../../store/stored-waivers.ts';
import { allModels, readVerdicts } from '../../../store/verdicts.ts';
import { CatchUp, WatcherBehind } from '../../../watcher/catch-up.ts';
import { defineRoute } from '../route.ts';

/** A pipeline that asks about so few does not wait behind a matrix. */
const FEW_MODELS = 10;

export const checkModels = defineRoute({
  id: 'checkModels',
  method: 'post',
  path: '/check',
  summary: 'The report of `regate check`, once the watcher has taken in every change made before the request',
  need: 'read',
  body: mapping({
    models: z.array(modelName).max(1000).default([]).describe('Checked even if they are out of scope.'),
    all: z.boolean().default(false).describe("Every model in the policy's scope."),
  }).refine(({ models, all }) => all || models.length > 0, 'name a model, or ask for all'),
  answer: checkReport,
  async handle({ body: { models: names, all }, watcher: view, signal }) {
    const { state } = view;
    const catchUp = new CatchUp(state, signal);
    await Promise.all([catchUp.facts(), catchUp.aliases()]);

    const catalog = view.catalog(signal);
    const known = (await allModels(state)).sort(compareText);
    const isLarge = all || names.length > FEW_MODELS;
    const inTurnIfLarge = <T>(work: () => Promise<T>): Promise<T> => (isLarge ? view.inTurn(signal, work) : work());
    const { policy, hash: policyHash } = await view.policy();
    const named = new Set((await inTurnIfLarge(() => findAllModels({ catalog, policy }, known, names))).versions);
    const urns = [...new Set([...named, ...(all ? known : [])])];
    const watcher = await catchUp.verdicts(urns);

    const now = Date.now();
    const gating = { catalog, policy: await withStoredWaivers(state, policy) };
    const outOfScope = { policy: gating.policy, clock: { now, dataAsOf: now }, ignoreScope: true };
    const gather = async (): Promise<ModelReport[]> => {
      const reports: ModelReport[] = [];
      for (const some of chunks(urns, 200)) {
        for (const { model, report: stored, policyHash: gatedUnder } of await readVerdicts(state, some)) {
          if (stored && gatedUnder !== policyHash) throw new WatcherBehind(['its policy has just changed']);
          const report = stored ?? (named.has(model) && (await evaluateModel(catalog, model, outOfScope)).report);
          if (report) reports.push(report);
        }
      }
      return reports;
    };
    const models = await inTurnIfLarge(gather);
    const hidden = citeHidden(await readHidden(state), all);
    if (models.length === 0 && !hidden.some(({ required }) => required))
      throw new SetupError("There is no model in the scope of the watcher's policy.");

    const overrides = [...policy.breakGlass, ...(await storedOverrides(state))];
    const gated = { ...gating, policyHash, known, models, hidden, all, now, overrides, ownWaivers: policy.waivers };
    const report = await inTurnIfLarge(() => reportOn({ ...gated, source: 'watcher', baselinesConsulted: true }));
    return { ...report, watcher: { ...watcher, withheld: await view.withheld() } };
  },
});
