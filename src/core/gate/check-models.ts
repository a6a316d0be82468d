import { CatalogReader, type CatalogSource } from '../facts/catalog.ts';
import { type Selector, selects } from '../facts/selector.ts';
import type { Override } from '../policy/break-glass.ts';
import type { Policy } from '../policy/policy.ts';
import type { Waiver } from '../policy/waivers.ts';
import type { Severity } from '../rules/rule.ts';
import { nonEmpty } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { plural } from '../support/text.ts';
import type { WriteReport } from './audit.ts';
import { type MissingLink, missingLinks } from './coverage.ts';
import { evaluateModel } from './evaluate.ts';
import { findAllModels } from './find-model.ts';
import { withoutHiddenWaivers } from './hidden-waivers.ts';
import { type CitedHidden, type Hidden, citeHidden } from './hidden.ts';
import { mapModels } from './map-models.ts';
import type { Gating } from './obstacles.ts';
import { type CitedOverride, applyOverrides } from './overrides.ts';
import { type ModelReport, type Verdict, worstVerdict } from './report.ts';
import { teamsOwning } from './team-rules.ts';
import { type WaiverReview, reviewWaivers } from './waiver-review.ts';
import type { WatcherDifference } from './watcher-verdict.ts';
import type { WritePlan } from './write-plan.ts';

/** What `check --format json` prints. */
export interface CheckReport extends Partial<WriteReport> {
  schemaVersion: 1;
  source: 'live' | 'files' | 'watcher';
  /** The instant that freshness and waivers were judged at. */
  checkedAt: string;
  /** Whether a watcher's baselines and stored waivers took part. */
  baselinesConsulted: boolean;
  policyHash: string;
  failOn: Severity;
  /** The worst of the models', and `unknown` at best if any that were asked about are hidden. */
  verdict: Verdict;
  models: ModelReport[];
  hidden: CitedHidden[];
  coverage: MissingLink[];
  waivers: WaiverReview;
  /** Those that bear on a model's exit code, or did. They change no verdict. */
  overrides: CitedOverride[];
  /** The `match` of each entry under the policy's `models` that selects no model in the catalog. */
  unmatchedDeclarations: Selector[];
  /** The teams whose files apply to no model that is in scope, if there are any. */
  unmatchedTeams?: string[];
  /** Only in a live check, and only if there are any. */
  watcherDiffers?: WatcherDifference[];
}

/** What only a watcher knows. */
export interface WatcherMemory {
  waivers: Waiver[];
  overrides: Override[];
  /** The same catalog, with the watcher's baselines. */
  addTo(catalog: CatalogSource): CatalogSource;
}

interface CheckRequest {
  catalog: CatalogSource & { models(): string[]; hidden?(): Hidden[] };
  source: CheckReport['source'];
  policy: Policy;
  policyHash: string;
  memory?: WatcherMemory;
  names: readonly string[];
  all: boolean;
  now: number;
  onProgress?: (done: number, total: number) => void;
  onPlan?: (model: string, plan: WritePlan) => void;
}

export async function checkModels(request: CheckRequest): Promise<CheckReport> {
  const { source, policyHash, memory, names, all, now, onProgress, onPlan } = request;
  const catalog = memory?.addTo(request.catalog) ?? request.catalog;
  const policy = { ...request.policy, waivers: [...request.policy.waivers, ...(memory?.waivers ?? [])] };
  const known = request.catalog.models();
  const { versions: named } = await findAllModels({ catalog, policy }, known, names);
  const urns = [...new Set([...named, ...(all ? known : [])])];
  const clock = { now, dataAsOf: now };
  let done = 0;
  const reports = await mapModels(urns, async (urn) => {
    const { report, plan } = await evaluateModel(catalog, urn, { policy, clock, ignoreScope: named.includes(urn) });
    if (plan) onPlan?.(urn, plan);
    onProgress?.(++done, urns.length);
    return report;
  });

  const models = reports.filter((report) => report !== undefined);
  const hidden = citeHidden(request.catalog.hidden?.() ?? [], all);
  if (models.length === 0 && !hidden.some(({ required }) => required)) {
    throw new SetupError(
      known.length === 0
        ? 'There is no model to check.'
        : `The policy's scope leaves out all there is to check (${plural(known.length, 'model')}), as deleted, archived or excluded. A model that you name is checked anyway.`,
    );
  }
  const overrides = [...policy.breakGlass, ...(memory?.overrides ?? [])];
  const gated = { catalog, policy, policyHash, known, models, hidden, all, now, overrides };
  return reportOn({ ...gated, source, baselinesConsulted: memory !== undefined, ownWaivers: request.policy.waivers });
}

interface GatedModels extends Gating, Pick<CheckReport, 'baselinesConsulted' | 'policyHash' | 'models' | 'hidden'> {
  /** Every model in the catalog, and whether all that are in scope were asked about. */
  known: string[];
  all: boolean;
  now: number;
  /** Those of the policy's files, without the stored ones. */
  ownWaivers: Waiver[];
  overrides: Override[];
}

/** The report on models that have been gated, here or by a watcher. */
export async function reportOn<Source extends CheckReport['source']>(
  gated: GatedModels & { source: Source },
): Promise<CheckReport & { source: Source }> {
  const { catalog, policy, models, hidden, now } = gated;
  // A waiver or a declaration may be for a model that is hidden.
  const isWhole = gated.all && !hidden.some(({ required }) => required);
  const review = reviewWaivers(gated.ownWaivers, now, isWhole ? models : undefined);
  const report = {
    schemaVersion: 1 as const,
    source: gated.source,
    checkedAt: new Date(now).toISOString(),
    baselinesConsulted: gated.baselinesConsulted,
    policyHash: gated.policyHash,
    failOn: policy.failOn,
    verdict: worstVerdict(models, hidden),
    models,
    hidden,
    coverage: missingLinks(models),
    waivers: await withoutHiddenWaivers(review, { catalog, policy, models, now }),
    unmatchedDeclarations: isWhole ? await unmatchedDeclarations(catalog, gated.known, policy) : [],
    unmatchedTeams: isWhole ? nonEmpty(await unmatchedTeams(catalog, models, policy)) : undefined,
  };
  return applyOverrides(report, gated.overrides, { catalog, policy });
}

/** A slip in `match` would otherwise leave a model undeclared without a word. */
function unmatchedDeclarations(source: CatalogSource, known: string[], policy: Policy): Promise<Selector[]> {
  const reader = new CatalogReader(source);
  return reader.settle(() =>
    policy.models.map(({ match }) => match).filter((match) => !known.some((urn) => selects(reader, match, urn))),
  );
}

/** A slip in a file's name would otherwise leave a team's rules out without a word. */
function unmatchedTeams(source: CatalogSource, models: readonly ModelReport[], { teams }: Policy): Promise<string[]> {
  const reader = new CatalogReader(source);
  return reader.settle(() => {
    const matched = new Set(models.flatMap(({ urn }) => teamsOwning(reader, teams, urn)));
    return teams.filter((team) => !matched.has(team)).map(({ name }) => name);
  });
}
