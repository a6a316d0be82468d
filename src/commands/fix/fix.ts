import pLimit from 'p-limit';
import { CatalogReader } from '../../core/facts/catalog.ts';
import { exists } from '../../core/facts/entity.ts';
import type { WriteReport } from '../../core/gate/audit.ts';
import { checkModels } from '../../core/gate/check-models.ts';
import { findAllModels } from '../../core/gate/find-model.ts';
import type { Finding, Gap, ModelReport } from '../../core/gate/report.ts';
import { groupBy, sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean } from '../../core/support/text.ts';
import { shortName, tableOrSelf } from '../../core/urn/urn.ts';
import { stampOf } from '../../datahub/writes/change.ts';
import { type CatalogOptions, openCatalog, withMemory } from '../common/open-catalog.ts';
import { openEditor } from '../edits/open-editor.ts';
import { labelEdit, ownerEdit } from './edits.ts';
import { findOwner, inheritedLabels, lacksOwner, ownableOf } from './remedies.ts';

const CONCURRENT_MODELS = 16;

export interface FixOptions extends CatalogOptions {
  models: readonly string[];
  all?: boolean;
  /** Only the findings and gaps about these assets, or about their columns. URNs, or names as reports give them. */
  subjects?: readonly string[];
  /** The user or group to give whatever has no owner. */
  owner?: string;
  confirm?: boolean;
}

/** Something that a person has to do, once for all the models that it concerns. */
export interface Step extends Pick<Finding, 'rule' | 'kind' | 'subject' | 'message' | 'fix'> {
  models: string[];
}

/** What `fix --format json` prints. */
export interface FixReport extends WriteReport {
  schemaVersion: 1;
  steps: Step[];
}

/** Applies the remedies that need no judgement, and lists the rest. */
export async function fix(options: FixOptions, warn: (message: string) => void): Promise<FixReport> {
  const { models: names, all = false, subjects = [], confirm = false } = options;
  if (names.length === 0 && !all) throw new SetupError('Name a model to fix, or pass --all.');
  const opened = await openCatalog(options, warn);
  const { catalog, policy } = withMemory(opened);
  const editor = await openEditor(opened, { by: 'fix', confirm, warn });
  const owner = options.owner === undefined ? undefined : await findOwner(catalog, options.owner);
  const { versions, groups } = await findAllModels(opened, opened.catalog.models(), names);
  const reports = stillOpen((await checkModels({ ...opened, names: versions, all })).models, subjects);
  const stamp = stampOf({ settings: { prefix: opened.configuration.file.prefix, kinds: [] }, now: Date.now() });

  const labels = await pLimit(CONCURRENT_MODELS).map(reports, ({ urn, findings }) =>
    inheritedLabels(
      catalog,
      urn,
      findings.filter(({ guess }) => !guess),
      policy,
    ),
  );
  for (const [dataset, alike] of groupBy(labels.flat(), (label) => label.dataset))
    await editor.make(labelEdit(dataset, alike, stamp));

  const owned = new Set<string>();
  if (owner !== undefined) {
    const reader = new CatalogReader(catalog, policy.aliases);
    const unowned = reports.flatMap(({ findings }) => findings.filter(lacksOwner).map(({ subject }) => subject));
    // An owner on the group is that of every later version too.
    const groupOf = (subject: string): string | undefined => {
      const { group } = reports.find(({ urn }) => urn === subject) ?? {};
      return group && (all || groups.includes(group)) ? group : undefined;
    };
    const assets = await reader.settle(() =>
      groupBy(sortedUnique(unowned), (subject) => {
        const group = groupOf(subject);
        return group && exists(reader.entity(group)) ? group : ownableOf(reader, subject);
      }),
    );
    for (const [asset, alike] of assets)
      if (await editor.make(ownerEdit(asset, owner, stamp))) for (const subject of alike) owned.add(subject);
  }
  const steps = stepsFor(reports).filter((step) => !(lacksOwner(step) && owned.has(step.subject)));
  return { schemaVersion: 1, ...(await editor.report()), steps };
}

/** The reports without what is waived, or about other subjects than those asked for. */
function stillOpen(reports: readonly ModelReport[], subjects: readonly string[]): ModelReport[] {
  const groups = new Map(reports.map(({ urn, group }) => [urn, group ?? urn]));
  const namesOf = ({ subject }: Finding | Gap): string[] =>
    [subject, tableOrSelf(subject), groups.get(subject) ?? subject].flatMap((urn) => [urn, shortName(urn)]);
  const known = sortedUnique(
    reports.flatMap(({ findings, gaps }) => [...findings, ...gaps].filter(({ waived }) => !waived).flatMap(namesOf)),
  );
  const stray = subjects.find((subject) => !known.includes(subject));
  if (stray !== undefined) throw new SetupError(`No open finding or gap is about ${stray}${didYouMean(stray, known)}.`);

  const isOpen = (remark: Finding | Gap): boolean =>
    !remark.waived && (subjects.length === 0 || namesOf(remark).some((name) => subjects.includes(name)));
  return reports.map((report) => ({
    ...report,
    findings: report.findings.filter(isOpen),
    gaps: report.gaps.filter(isOpen),
  }));
}

/** What blocks comes first, then other findings, then gaps. */
function stepsFor(reports: readonly ModelReport[]): Step[] {
  const remarks = (pick: (report: ModelReport) => (Finding | Gap)[]): ((Finding | Gap) & { model: string })[] =>
    reports.flatMap((report) => pick(report).map((remark) => ({ ...remark, model: report.urn })));
  const all = [
    ...remarks(({ findings }) => findings.filter(({ blocking }) => blocking)),
    ...remarks(({ findings }) => findings.filter(({ blocking }) => !blocking)),
    ...remarks(({ gaps }) => gaps),
  ];
  // Two rules that lose the trail at one table ask for the same thing.
  return [...groupBy(all, ({ kind, subject, fix: advice }) => `${kind} ${subject} ${advice}`).values()].flatMap(
    (alike) =>
      alike.slice(0, 1).map(({ rule, kind, subject, message, fix: advice }) => ({
        rule,
        kind,
        subject,
        message,
        fix: advice,
        models: sortedUnique(alike.map(({ model }) => model)),
      })),
  );
}
