import { z } from 'zod';
import { storedWaiver } from '../../../commands/api/grant-shapes.ts';
import * as shapes from '../../../commands/api/shapes.ts';
import { findModel } from '../../../core/gate/find-model.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { isModel } from '../../../core/urn/urn.ts';
import { waiversCitedBy } from '../../../reports/waiver-news.ts';
import { diffsById, historyIdsOf } from '../../../store/diff-stream.ts';
import { listWaivers } from '../../../store/stored-waivers.ts';
import { allModels, readVerdicts } from '../../../store/verdicts.ts';
import { WatcherBehind } from '../../../watcher/catch-up.ts';
import { modelSyncStatuses, readSyncStatus } from '../../../watcher/status.ts';
import { diffId } from '../diff-events.ts';
import { HttpError, orNotFound } from '../http-error.ts';
import { defineRoute } from '../route.ts';

const { nextPage: next, pageSize, schemaVersion, text } = shapes;
const ofModel = z.object({ model: shapes.modelName });

export const getModel = defineRoute({
  id: 'getModel',
  method: 'get',
  path: '/models/{model}',
  summary: "A model's stored verdict with its evidence, and how current that is",
  need: 'read',
  params: ofModel,
  answer: z.object({
    schemaVersion,
    watcher: shapes.syncStatus,
    currency: shapes.modelCurrency,
    ...shapes.changeTimes,
    policyHash: text.optional(),
    model: shapes.modelReport,
  }),
  async handle({ params: { model: name }, watcher: view, signal }) {
    const { state } = view;
    const watcher = await readSyncStatus(state);
    const urn = isModel(name)
      ? name
      : await orNotFound(async () => findModel(await view.gating(signal), await allModels(state), name)).catch(
          (error: unknown) => Promise.reject(watcher.rebuilding ? new WatcherBehind(watcher.reasons) : error),
        );
    // Before the verdict, so that one committed in between is not vouched for while its predecessor is shown.
    const [currency] = await modelSyncStatuses(state, [urn], watcher);
    const [stored] = await readVerdicts(state, [urn]);
    if (!stored?.report || !currency) {
      if (watcher.rebuilding || currency?.pending) throw new WatcherBehind([`it has yet to check ${name}`]);
      await orNotFound(() => view.versionNamed(urn, signal));
      throw new HttpError(404, `The watcher keeps no verdict on ${name}, which is deleted or out of scope.`);
    }
    const { report, policyHash, lastChange, since } = stored;
    return {
      schemaVersion: 1,
      watcher,
      currency,
      verdictSince: since ?? null,
      changedAt: lastChange?.time ?? null,
      policyHash,
      model: report,
    } as const;
  },
});

export const getHistory = defineRoute({
  id: 'getHistory',
  method: 'get',
  path: '/models/{model}/history',
  summary: "A model's changes of verdict, newest first",
  need: 'read',
  params: ofModel,
  query: mapping({ limit: pageSize(50, 200), after: diffId.optional() }),
  answer: z.object({
    schemaVersion,
    model: text,
    diffs: z.array(shapes.diff),
    waivers: z.array(storedWaiver).describe('The stored ones that these diffs cite, as they stand now.'),
    next,
  }),
  async handle({ params, query: { limit, after }, watcher: view, signal }) {
    const { state } = view;
    const model = await orNotFound(() => view.versionNamed(params.model, signal));
    const ids = await historyIdsOf(state, model);
    const older = after === undefined ? ids : ids.slice(0, Math.max(ids.indexOf(after), 0));
    const page = older.slice(-limit).reverse();
    const diffs = (await diffsById(state, page)).map(({ diff }) => diff);
    // Once the stream has dropped one, it has dropped all before it.
    const hasMore = older.length > limit && diffs.length === page.length;
    const cited = new Set(diffs.flatMap(waiversCitedBy));
    const waivers = cited.size > 0 ? (await listWaivers(state)).filter(({ id }) => cited.has(id)) : [];
    return { schemaVersion: 1, model, diffs, waivers, next: (hasMore && page.at(-1)) || null } as const;
  },
});
