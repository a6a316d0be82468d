import { z } from 'zod';
import * as shapes from '../../../commands/api/shapes.ts';
import { applyOverrides } from '../../../core/gate/overrides.ts';
import { listOf, sortedUnique } from '../../../core/support/collections.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { storedOverrides } from '../../../store/stored-overrides.ts';
import { readVerdicts } from '../../../store/verdicts.ts';
import { within } from '../../../util/loop.ts';
import { type SyncStatus, modelSyncStatuses, readSyncStatus } from '../../../watcher/status.ts';
import { facetsOf, matchingFacets } from '../fleet-facets.ts';
import { type FleetRow, byRegisteredModel, sortKeyOf } from '../fleet-row.ts';
import { filterFleet } from '../fleet-search.ts';
import { defineRoute } from '../route.ts';
import { WatcherView } from '../watcher-view.ts';

const { count, instant, named, pageSize, repeatable, schemaVersion, text, texts } = shapes;

const MAX_OTHER_VERSIONS = 20;
const MAX_OVERRIDES_MS = 3000;

const facet = z.array(z.object({ value: text, name: text, models: count }));
const facets = z.object({ verdict: facet, rule: facet, owner: facet, domain: facet });
const version = z.object({
  ...named.shape,
  ...shapes.version,
  verdict: shapes.verdict,
  ...shapes.changeTimes,
  failingRules: texts,
  blockingRules: texts.describe('The failing rules that block it.'),
  unknownRules: texts,
  findings: count.describe('Not waived.'),
  gaps: count.describe('Not waived.'),
  waived: count.describe('Findings and gaps.'),
  overriddenUntil: instant.optional().describe('An override lets it through a check.'),
  owners: z.array(named),
  domains: z.array(z.object({ ...named.shape, path: text.describe('Its name after those of the domains above it.') })),
  isIncomplete: z.literal(true).optional().describe('DataHub did not answer, so owners and domains may be missing.'),
  currency: shapes.modelCurrency,
});

const answer = z.object({
  schemaVersion,
  watcher: shapes.syncStatus,
  total: count.describe('The models that match, on all pages.'),
  models: z.array(
    z.object({
      ...version.shape,
      others: z
        .object({ total: count, versions: z.array(version).describe('The first twenty.') })
        .optional()
        .describe('With `fold`, the other matching versions of its registered model.'),
    }),
  ),
  next: shapes.nextPage,
  facets: facets.describe('The values of each filter, counted over the whole fleet.'),
  matching: facets
    .extend({ passingWithWaivers: count })
    .describe('The same, each counted as `total` would be with that value and the other filters.'),
  passingWithWaivers: count.describe('The models of the whole fleet that pass with something waived.'),
  lastDiff: text.describe('Follow /diffs after this one to miss no change to the list.'),
});
export type FleetAnswer = z.output<typeof answer>;
export type ListedVersion = z.output<typeof version>;

export const listModels = defineRoute({
  id: 'listModels',
  method: 'get',
  path: '/models',
  summary: 'The fleet: every model with a verdict, worst first',
  need: 'read',
  query: mapping({
    q: text.max(200).optional().describe('Words, each of which the name or URN must hold.'),
    column: text.max(200).optional().describe('Words, each of which the names of its inputs and label must hold.'),
    verdict: repeatable(shapes.verdict),
    rule: repeatable(text).describe('A rule that fails or is unknown.'),
    owner: repeatable(text).describe("The URN, id or name of the model's owner."),
    domain: repeatable(text).describe("The URN, id or name of the model's domain, or of one above it."),
    fold: z.literal('true').optional().describe('One entry for each registered model, led by its serving version.'),
    limit: pageSize(100, 1000),
    after: text
      .refine((cursor) => /^\durn:li:/.test(decode(cursor)), 'expected the `next` of an earlier page')
      .optional(),
  }),
  answer,
  async handle({ query: { limit, after, fold, ...filter }, watcher: view, signal }) {
    const { rows, position } = await view.fleet.rows();
    const entriesOf = (some: readonly FleetRow[]): [FleetRow, ...FleetRow[]][] =>
      fold ? byRegisteredModel(some) : some.map((row) => [row]);
    const entries = entriesOf(filterFleet(rows, filter));
    const lastKey = decode(after ?? '');
    const start = entries.findIndex(([row]) => sortKeyOf(row) > lastKey);
    const page = start < 0 ? [] : entries.slice(start, start + limit);
    const last = page.at(-1);

    const watcher = await readSyncStatus(view.state);
    const shown = page.flatMap((versions) => versions.slice(0, 1 + MAX_OTHER_VERSIONS));
    const byUrn = await listed(view, shown, watcher, signal);
    const withWaivers = rows.filter(({ verdict, waived }) => verdict === 'pass' && waived > 0);
    return {
      schemaVersion: 1,
      watcher,
      total: entries.length,
      models: page.flatMap(([first, ...rest]) => {
        const others = { total: rest.length, versions: rest.flatMap(({ urn }) => byUrn.get(urn) ?? []) };
        return listOf(byUrn.get(first.urn)).map((lead) => (rest.length > 0 ? { ...lead, others } : lead));
      }),
      next: last && last !== entries.at(-1) ? Buffer.from(sortKeyOf(last[0])).toString('base64url') : null,
      facets: facetsOf(rows),
      matching: {
        ...matchingFacets(rows, filter, fold !== undefined),
        passingWithWaivers: entriesOf(filterFleet(withWaivers, { ...filter, verdict: undefined })).length,
      },
      passingWithWaivers: withWaivers.length,
      lastDiff: position,
    } as const;
  },
});

function decode(cursor: string): string {
  return Buffer.from(cursor, 'base64url').toString();
}

async function listed(
  view: WatcherView,
  rows: readonly FleetRow[],
  watcher: SyncStatus,
  signal: AbortSignal,
): Promise<Map<string, ListedVersion>> {
  const [statuses, overridden] = await Promise.all([
    modelSyncStatuses(
      view.state,
      rows.map(({ urn }) => urn),
      watcher,
    ),
    // The verdicts stand without the marks, which may need DataHub.
    within(MAX_OVERRIDES_MS, overriddenUntil(view, rows, signal)).catch(() => undefined),
  ]);
  return new Map(
    rows.flatMap(({ columnNames: _names, coverageSteps: _steps, ...row }, i) =>
      listOf(statuses[i]).map(
        (currency) => [row.urn, { ...row, overriddenUntil: overridden?.get(row.urn), currency }] as const,
      ),
    ),
  );
}

/** Only an override that covers all that holds its model up counts. */
async function overriddenUntil(
  view: WatcherView,
  rows: readonly FleetRow[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const [{ policy }, stored] = await Promise.all([view.policy(), storedOverrides(view.state)]);
  const now = Date.now();
  const urns = new Set(rows.map(({ urn }) => urn));
  const granted = [...policy.breakGlass, ...stored].filter(
    ({ model, expires }) => urns.has(model) && Date.parse(expires) > now,
  );
  if (granted.length === 0) return new Map();
  const verdicts = await readVerdicts(view.state, sortedUnique(granted.map(({ model }) => model)));
  const { overrides } = await applyOverrides(
    { checkedAt: new Date(now).toISOString(), models: verdicts.flatMap(({ report }) => report ?? []) },
    granted,
    await view.gating(signal),
  );
  return new Map(overrides.filter(({ status }) => status === 'applied').map(({ model, expires }) => [model, expires]));
}
