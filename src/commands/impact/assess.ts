import { type Catalog, CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { exists, isRemoved } from '../../core/facts/entity.ts';
import { allUrnsOf } from '../../core/facts/siblings.ts';
import type { WatcherMemory } from '../../core/gate/check-models.ts';
import { evaluateModel } from '../../core/gate/evaluate.ts';
import { mapModels } from '../../core/gate/map-models.ts';
import { VERDICTS } from '../../core/gate/report.ts';
import type { Policy } from '../../core/policy/policy.ts';
import type { Clock } from '../../core/rules/rule.ts';
import { compareText, getOrCreate, sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean } from '../../core/support/text.ts';
import { foldPath } from '../../core/urn/field-path.ts';
import { isDataset, isModel } from '../../core/urn/urn.ts';
import { adviceOn } from './advice.ts';
import { type AppliedOperation, applyOperation } from './apply-operations.ts';
import { blastRadiusOf, walkDownstream } from './blast-radius.ts';
import { changedAssetsIn } from './changed-assets.ts';
import { type Comparison, impactOn, worseFindings } from './compare.ts';
import type { DownstreamSource } from './downstream.ts';
import { assetEvidence, lineageEvidence, modelEvidence } from './evidence.ts';
import { schemaEditsOf, withForeseenDrift } from './foresight.ts';
import type { Operation } from './operation.ts';
import { type EditedEntity, type FactEdits, Overlay } from './overlay.ts';
import { type AssessedChange, type ChangedAsset, type ImpactReport, type ModelImpact, isIncomplete } from './report.ts';
import { riskOf } from './risk.ts';

export type ProposedChange =
  | { kind: 'operations'; operations: readonly Operation[] }
  | { kind: 'metadata'; edits: FactEdits }
  | { kind: 'policy'; policy: Policy; policyHash: string };

export interface ImpactRequest {
  change: ProposedChange;
  catalog: CatalogSource;
  /** Every model in the catalog, in scope or not. */
  models: readonly string[];
  /** The models whose last verdict read any of these. Without it, every model is gated to find out. */
  modelsReading?: (urns: readonly string[]) => Promise<string[]>;
  /** Without it the blast radius is missing, and so the decision is never `proceed`. */
  downstream?: DownstreamSource;
  /** More names to resolve or correct a dataset's by, beside those that models read. */
  datasets?: () => Promise<string[]>;
  /** Why `models` may be incomplete. */
  unlisted?: readonly string[];
  source: ImpactReport['source'];
  policy: Policy;
  policyHash: string;
  /** Needless with a watcher's own catalog, and a policy that holds its waivers. */
  memory?: WatcherMemory;
  now: number;
  /** What freshness is judged at, if not `now`. */
  dataAsOf?: number;
  /** The rules of which any new finding stops the change, blocking or not. */
  stopOn?: readonly string[];
  onProgress?: (done: number, total: number) => void;
}

/** What a change would do. Writes nothing, and rejects with a `SetupError` if the change names what is not there. */
export async function assessImpact(request: ImpactRequest): Promise<ImpactReport> {
  const { change, memory, now, stopOn = [] } = request;
  const withWaivers = (policy: Policy): Policy =>
    memory ? { ...policy, waivers: [...policy.waivers, ...memory.waivers] } : policy;
  const policy = withWaivers(request.policy);
  const candidate = change.kind === 'policy' ? withWaivers(change.policy) : policy;
  requireRules(stopOn, candidate);
  const clock = { now, dataAsOf: request.dataAsOf ?? now };
  const base = memory?.addTo(request.catalog) ?? request.catalog;
  // With no edits, an overlay still keeps the gate from storing a baseline.
  const [today, overlay] = [new Overlay(base, now), new Overlay(base, now)];

  const applied: AppliedOperation[] = [];
  if (change.kind === 'metadata') await overlay.apply(change.edits);
  const datasetsNamed = knownDatasets(request, today, { policy, clock });
  for (const operation of change.kind === 'operations' ? change.operations : [])
    applied.push(await applyOperation(operation, { overlay, aliases: policy.aliases, datasetsNamed }));

  const operations = applied.map(({ operation }) => operation);
  const unapplied = applied
    .filter(({ doubts }) => doubts.some(({ about }) => about === 'schema'))
    .map(({ operation }) => operation);
  const [edited, touched] = [overlay.edited(), overlay.touched()];
  const assets = withNamedAssets(changedAssetsIn(edited), operations);
  const schemaEdits = schemaEditsOf(edited, unapplied);
  const reader = new CatalogReader(today, policy.aliases);
  const downstream = await walkDownstream(reader, request.downstream, assets, policy.limits);

  const narrowed =
    change.kind === 'policy'
      ? undefined
      : await request.modelsReading?.([...new Set([...touched, ...downstream.datasets])]);
  const models = sortedUnique([...(narrowed ?? request.models), ...[...touched].filter(isModel)]);
  let done = 0;
  const comparisons = await mapModels(models, async (urn): Promise<Comparison> => {
    const { report: before, reads } = await evaluateModel(today, urn, { policy, clock });
    const options = { policy: candidate, clock };
    const isConcerned = change.kind === 'policy' || reads.some((each) => touched.has(each));
    const gated = isConcerned ? (await evaluateModel(overlay, urn, options)).report : before;
    const after = gated && before && (await withForeseenDrift(gated, overlay, schemaEdits, options));
    request.onProgress?.(++done, models.length);
    return { urn, before, after: after ?? gated, applied: gated };
  });

  const impacts = comparisons.flatMap((comparison) => impactOn(comparison) ?? []).sort(worstOffFirst);
  const impactsByUrn = new Map(impacts.map((impact) => [impact.urn, impact]));
  const worse = comparisons
    .filter(({ urn }) => impactsByUrn.has(urn))
    .map((each) => ({ urn: each.urn, findings: worseFindings(each) }));
  const blocked = worse.filter(({ findings }) => findings.some(({ blocking }) => blocking));
  const isStopped =
    blocked.length > 0 || worse.some(({ findings }) => findings.some(({ rule }) => stopOn.includes(rule)));
  const worseOff = worse.filter(
    ({ urn, findings }) => findings.length > 0 || impactsByUrn.get(urn)?.gaps.added.some(({ waived }) => !waived),
  );

  const inScope = comparisons.filter(({ before, after }) => before ?? after).length;
  const named = operations.map(({ dataset }) => dataset);
  const evidence = [
    ...(await reader.settle(() => assetEvidence(reader, assets, named))),
    ...applied.flatMap(({ doubts }) => doubts),
    ...modelEvidence({ known: request.models.length, asked: models.length, inScope }, request.unlisted ?? []),
    ...(await lineageEvidence({
      reader,
      limits: policy.limits,
      assets,
      edited,
      schemaEdits,
      datasets: downstream.datasets,
      comparisons,
    })),
    ...downstream.evidence,
  ];
  const concerned = [...assets, ...impacts].map(({ urn }) => urn);
  const blastRadius = await reader.settle(() => blastRadiusOf(reader, downstream.dependants, concerned));
  const broken = [...schemaEdits.keys(), ...edited.filter(isDeleted).map(({ before }) => before.urn)];
  const facts = { change: describeChange(change, assets, operations), models: impacts, blastRadius, evidence };

  return {
    schemaVersion: 1,
    decision: isStopped ? 'stop' : worseOff.length > 0 || evidence.some(isIncomplete) ? 'review' : 'proceed',
    source: request.source,
    checkedAt: new Date(now).toISOString(),
    baselinesConsulted: memory !== undefined || request.source === 'watcher',
    policyHash: request.policyHash,
    failOn: candidate.failOn,
    ...facts,
    risk: riskOf({
      'blocked-models': blocked.length,
      'weakened-models': worseOff.length - blocked.length,
      'incomplete-evidence': evidence.filter(isIncomplete).length,
      'broken-assets': await reader.settle(() => countTables(reader, broken)),
      datasets: blastRadius.datasets.length,
      jobs: blastRadius.jobs.length,
      'charts-and-dashboards': blastRadius.charts.length + blastRadius.dashboards.length,
      queries: blastRadius.queries.length,
    }),
    advice: adviceOn(
      facts,
      worseOff.map(({ urn }) => urn),
    ),
  };
}

/** A misspelt rule would never stop anything. */
function requireRules(names: readonly string[], { ruleSet }: Policy): void {
  const known = ruleSet.map(({ id }) => id);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new SetupError(`There is no rule ${unknown} to stop on${didYouMean(unknown, known)}.`);
}

/** Every operation may ask, and no model is gated twice for it. */
function knownDatasets(
  request: ImpactRequest,
  catalog: CatalogSource,
  options: { policy: Policy; clock: Clock },
): (likely: readonly string[]) => Promise<string[]> {
  const readBy = new Map<string, Promise<string[]>>();
  const gate = async (model: string): Promise<string[]> =>
    (await evaluateModel(catalog, model, options)).report?.upstreamDatasets ?? [];
  let listed: Promise<string[]> | undefined;
  let ofAll: Promise<string[]> | undefined;
  const namesFrom = async (models: readonly string[]): Promise<string[]> => {
    const read = await mapModels(models, (model) => getOrCreate(readBy, model, () => gate(model)));
    listed ??= request.datasets?.();
    return sortedUnique([...read.flat(), ...((await listed) ?? [])]).filter(isDataset);
  };
  return async (likely) =>
    request.modelsReading ? namesFrom(await request.modelsReading(likely)) : (ofAll ??= namesFrom(request.models));
}

/** An operation's table is changed even where the catalog knows too little of it for any fact to differ. */
function withNamedAssets(assets: readonly ChangedAsset[], operations: readonly Operation[]): ChangedAsset[] {
  const all = new Map(assets.map((asset) => [asset.urn, asset]));
  for (const operation of operations) {
    const { dataset: urn } = operation;
    const { aspects = [], columns = [] } = all.get(urn) ?? {};
    const named = 'column' in operation && operation.column !== undefined ? [operation.column] : [];
    const isListed = (name: string): boolean =>
      columns.some((column) => foldPath(column).normalize() === foldPath(name).normalize());
    all.set(urn, { urn, aspects, columns: [...columns, ...named.filter((name) => !isListed(name))] });
  }
  return [...all.values()];
}

function describeChange(change: ProposedChange, assets: ChangedAsset[], operations: Operation[]): AssessedChange {
  if (change.kind === 'policy') return { kind: 'policy', policyHash: change.policyHash, assets };
  return change.kind === 'metadata' ? { kind: 'metadata', assets } : { kind: 'operations', operations, assets };
}

/** Siblings count once. */
function countTables(catalog: Catalog, urns: readonly string[]): number {
  return new Set(urns.map((urn) => sortedUnique(allUrnsOf(catalog, urn))[0])).size;
}

function isDeleted({ before, after }: EditedEntity): boolean {
  return exists(before) && !isRemoved(before) && (isRemoved(after) || !exists(after));
}

function worstOffFirst(a: ModelImpact, b: ModelImpact): number {
  const rank = (verdict: ModelImpact['after']): number => (verdict ? VERDICTS.indexOf(verdict) : VERDICTS.length);
  return rank(a.after) - rank(b.after) || rank(b.before) - rank(a.before) || compareText(a.urn, b.urn);
}
