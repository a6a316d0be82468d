import { z } from 'zod';
import * as shapes from '../../../commands/api/shapes.ts';
import { findModel } from '../../../core/gate/find-model.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { isModel } from '../../../core/urn/urn.ts';
import { diffsById, historyIdsOf } from '../../../store/diff-stream.ts';
import { allModels, readVerdicts } from '../../../store/verdicts.ts';
import { WatcherBehind } from '../../../watcher/catch-up.ts';
import { modelSyncStatuses, readSyncStatus } from '../../../watcher/status.ts';
import { diffId } from '../diff-events.ts';
import { facetsOf, filterFleet } from '../fleet-search.ts';
import { sortKeyOf } from '../fleet.ts';
import { HttpError, orNotFound } from '../http-error.ts';
import { defineRoute } from '../route.ts';

const { count, instant, named, pageSize, repeatable, schemaVersion, text, texts } = shapes;
const facet = z.array(z.object({ value: text, name: text, models: count }));
const next = text.nullable().describe('The `after` of the next page. Null on the last.');
const ofModel = z.object({ model: shapes.modelName });

export const listModels = defineRoute({
  id: 'listModels',
  method: 'get',
  path: '/models',
  summary: 'The fleet: every model with a verdict, worst first',
  need: 'read',
  query: mapping({
    q: text.max(200).optional().describe('Words, each of which the name or URN must hold.'),
    verdict: repeatable(shapes.verdict),
    rule: repeatable(text).describe('A rule that fails or is unknown.'),
    owner: repeatable(text).describe("The URN, id or name of the model's owner."),
    domain: repeatable(text).describe("The URN, id or name of the model's domain, or of one above it."),
    limit: pageSize(100, 1000),
    after: text
      .refine((cursor) => /^\durn:li:/.test(decode(cursor)), 'expected the `next` of an earlier page')
      .optional(),
  }),
  answer: z.object({
    schemaVersion,
    watcher: shapes.syncStatus,
    total: count.describe('The models that match, on all pages.'),
    models: z.array(
      z.object({
        ...named.shape,
        ...shapes.version,
        verdict: shapes.verdict,
        changedAt: instant.nullable(),
        failingRules: texts,
        blockingRules: texts.describe('The failing rules that block it.'),
        unknownRules: texts,
        findings: count.describe('Not waived.'),
        gaps: count.describe('Not waived.'),
        waived: count.describe('Findings and gaps.'),
        owners: z.array(named),
        domains: z.array(named),
        currency: shapes.modelCurrency,
      }),
    ),
    next,
    facets: z
      .object({ verdict: facet, rule: facet, owner: facet, domain: facet })
      .describe('The values of each filter, counted over the whole fleet.'),
    passingWithWaivers: count.describe('The models of the whole fleet that pass with something waived.'),
    lastDiff: text.describe('Follow /diffs after this one to miss no change to the list.'),
  }),
  async handle({ query: { limit, after, ...filter }, watcher: { state, fleet } }) {
    const { rows, position } = await fleet.rows();
    const matching = filterFleet(rows, filter);
    const lastKey = decode(after ?? '');
    const start = matching.findIndex((row) => sortKeyOf(row) > lastKey);
    const page = start < 0 ? [] : matching.slice(start, start + limit);
    const last = page.at(-1);

    const watcher = await readSyncStatus(state);
    const urns = page.map(({ urn }) => urn);
    const statuses = await modelSyncStatuses(state, urns, watcher);
    return {
      schemaVersion: 1,
      watcher,
      total: matching.length,
      models: page.flatMap((row, i) => (statuses[i] ? { ...row, currency: statuses[i] } : [])),
      next: last && last !== matching.at(-1) ? Buffer.from(sortKeyOf(last)).toString('base64url') : null,
      facets: facetsOf(rows),
      passingWithWaivers: rows.filter(({ verdict, waived }) => verdict === 'pass' && waived > 0).length,
      lastDiff: position,
    } as const;
  },
});

function decode(cursor: string): string {
  return Buffer.from(cursor, 'base64url').toString();
}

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
    changedAt: instant.nullable(),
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
      if (watcher.rebuilding || currency?.pending) throw new WatcherBehind([`it has yet to gate ${name}`]);
      await orNotFound(() => view.versionNamed(urn, signal));
      throw new HttpError(404, `The watcher keeps no verdict on ${name}, which is deleted or out of scope.`);
    }
    const { report, policyHash, lastChange } = stored;
    return {
      schemaVersion: 1,
      watcher,
      currency,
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
  answer: z.object({ schemaVersion, model: text, diffs: z.array(shapes.diff), next }),
  async handle({ params, query: { limit, after }, watcher: view, signal }) {
    const { state } = view;
    const model = await orNotFound(() => view.versionNamed(params.model, signal));
    const ids = await historyIdsOf(state, model);
    const older = after === undefined ? ids : ids.slice(0, Math.max(ids.indexOf(after), 0));
    const page = older.slice(-limit).reverse();
    const diffs = (await diffsById(state, page)).map(({ diff }) => diff);
    // Once the stream has dropped one, it has dropped all before it.
    const hasMore = older.length > limit && diffs.length === page.length;
    return { schemaVersion: 1, model, diffs, next: (hasMore && page.at(-1)) || null } as const;
  },
});
