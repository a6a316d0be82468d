import { CatalogReader } from '../../core/facts/catalog.ts';
import { groupsOf } from '../../core/facts/model-links.ts';
import { trainingOf } from '../../core/facts/registry.ts';
import { compareVersions } from '../../core/facts/versions.ts';
import { mapModels } from '../../core/gate/map-models.ts';
import type { Gating } from '../../core/gate/obstacles.ts';
import { traceGuesses, traceModel } from '../../core/gate/trace-model.ts';
import { loggedDataOf } from '../../core/lineage/logged-data.ts';
import { urnOf } from '../../core/lineage/written-names.ts';
import { isInScope, versionsUnder } from '../../core/policy/scope.ts';
import { compareText, groupBy, sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { listSome } from '../../core/support/text.ts';
import { nameOf } from '../../core/urn/urn.ts';
import { ColumnSearch, type Schemas } from '../common/column-search.ts';
import { type DraftPart, type Evidence, draftOf, namesToSearch } from './draft.ts';

export interface SuggestedEntry {
  /** Null for a model that is in none. */
  group: string | null;
  /** The version that it was worked out from. */
  model: string;
  inputs: DraftPart;
  label: DraftPart;
}

/** What `declare --all --suggest --format json` prints. */
export interface SuggestedPolicy {
  schemaVersion: 1;
  models: SuggestedEntry[];
}

interface Version extends Evidence {
  reader: CatalogReader;
}

const BEST_FIRST: DraftPart['status'][] = ['known', 'guess', 'ambiguous', 'unknown'];

/** One entry for each registered model in scope, from the version that serves or else the newest that says something. */
export async function suggestPolicy(
  gating: Gating,
  models: readonly string[],
  schemas: Schemas,
): Promise<SuggestedPolicy> {
  const inScope = await mapModels(models, async (model) => {
    const reader = new CatalogReader(gating.catalog, gating.policy.aliases);
    return (await isInScope(reader, model, gating.policy)) ? [await versionOf(reader, model, gating)] : [];
  });
  const versions = inScope.flat();
  if (versions.length === 0)
    throw new SetupError("There is no model in the policy's scope to suggest a declaration for.");

  const search = await ColumnSearch.open(schemas, versions.flatMap(namesToSearch));
  const groups = groupBy(versions, ({ reader, model }) => groupsOf(reader.entity(model))[0] ?? model);
  const entries = await mapModels([...groups], ([key, alike]) => entryOf(key, alike, search, gating));
  return { schemaVersion: 1, models: entries.sort((a, b) => compareText(a.group ?? a.model, b.group ?? b.model)) };
}

/** The same for one version, in scope or not. */
export async function suggestFor(gating: Gating, model: string, schemas: Schemas): Promise<SuggestedEntry> {
  const version = await versionOf(new CatalogReader(gating.catalog, gating.policy.aliases), model, gating);
  return entryOf(model, [version], await ColumnSearch.open(schemas, namesToSearch(version)), gating);
}

async function versionOf(reader: CatalogReader, model: string, { policy }: Gating): Promise<Version> {
  const { data, failure } = await reader.settle(() => ({
    data: loggedDataOf(reader, model),
    failure: trainingOf(reader, reader.entity(model))?.failure,
  }));
  // A draft without MLflow's facts would look complete, and be kept.
  if (failure?.isOutage) throw new SetupError(failure.reason);
  const lineage = await traceModel(reader, model, policy);
  const { guesses = {} } = (await traceGuesses(reader, lineage, policy)) ?? {};
  return { reader, model, lineage, guesses, data };
}

async function entryOf(
  key: string,
  versions: readonly Version[],
  search: ColumnSearch,
  { policy }: Gating,
): Promise<SuggestedEntry> {
  const drafts = await Promise.all(
    versions.map(({ reader, ...evidence }) =>
      reader.settle(() => ({
        ...draftOf(reader, evidence, search),
        entity: reader.entity(evidence.model),
        isServing: versionsUnder(reader, policy).serving(reader.entity(evidence.model)) === true,
      })),
    ),
  );
  drafts.sort((a, b) => Number(b.isServing) - Number(a.isServing) || compareVersions(b.entity, a.entity));
  const says = ({ status }: DraftPart): boolean => status !== 'unknown';
  const main = (drafts.find(({ inputs }) => says(inputs)) ?? drafts[0]) as (typeof drafts)[number];
  const labels = drafts
    .map(({ label }) => label)
    .sort((a, b) => BEST_FIRST.indexOf(a.status) - BEST_FIRST.indexOf(b.status));

  const { urn: model } = main.entity;
  const known = labels.filter(({ status }) => status === 'known').map(({ urns }) => urns);
  const ownInputs = versions.flatMap(({ lineage: { declaration } }) =>
    declaration.inputs?.[0]?.origin === 'property' ? [declaration.inputs.map(urnOf)] : [],
  );
  return {
    group: key === model ? null : key,
    model,
    inputs: unlessContested(main.inputs, ownInputs, versions),
    label: unlessContested(main.label.urns.length > 0 ? main.label : (labels[0] ?? main.label), known, versions),
  };
}

/** An entry wins over what each version declares or records, so it must not contradict any of them. */
function unlessContested(part: DraftPart, others: readonly string[][], versions: readonly Version[]): DraftPart {
  const keyOf = (urns: readonly string[]): string => sortedUnique(urns).join().toLowerCase();
  const different = [
    ...groupBy(
      [part.urns, ...others].filter((urns) => urns.length > 0),
      keyOf,
    ).values(),
  ];
  if (different.length <= 1) return part;
  const reason = `its versions differ (${listSome(versions.map(({ model }) => nameOf(model)))}), and an entry would hold for all`;
  return { status: 'ambiguous', reason, urns: [], candidates: different.map(([urns]) => urns) };
}
