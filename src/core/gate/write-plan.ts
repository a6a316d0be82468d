import { WRITABLE_TYPES, type WriteLimits } from '../policy/write-limits.ts';
import { isAtLeast } from '../rules/rule.ts';
import { distinctBy, sortedUnique } from '../support/collections.ts';
import { entityTypeOf, isDataset, isModel, tableOrSelf } from '../urn/urn.ts';
import type { Finding, ModelReport } from './report.ts';

export interface TagClaim {
  type: 'tag';
  asset: string;
  rule: string;
}

export interface IncidentClaim {
  type: 'incident';
  asset: string;
  finding: Finding;
  /** The model serves, so the incident names it too. */
  namesModel?: true;
  /** The finding has gone with its evidence, which resolves nothing. */
  isUnchecked?: boolean;
}

/** What one model wants on an asset that it shares with others. */
export type Claim = TagClaim | IncidentClaim;

export interface Skip {
  kind: 'all' | 'tags' | 'assetTags' | 'incidents';
  target: string;
  rule?: string;
  reason: string;
}

/** What the policy lets a verdict put into DataHub. */
export interface WritePlan {
  /** Whether anything may be written on the model itself. */
  isModelWritable: boolean;
  /** The rules that get a tag on the model. */
  rules: string[];
  claims: Claim[];
  skipped: Skip[];
}

const INCIDENT_TYPES = ['dataset', 'dataJob', 'dataFlow'];

export function planWrites(report: ModelReport, limits: WriteLimits, isSelected: boolean): WritePlan {
  const model = report.urn;
  if (!isSelected) {
    return {
      isModelWritable: false,
      rules: [],
      claims: [],
      skipped: [{ kind: 'all', target: model, reason: "the policy's writeBack leaves out this model" }],
    };
  }
  const plan: WritePlan = { isModelWritable: true, rules: [], claims: [], skipped: [] };
  const isAllowed = (skip: Omit<Skip, 'reason'>, reason: string | undefined): boolean => {
    if (reason !== undefined) plan.skipped.push({ ...skip, reason });
    return reason === undefined;
  };
  plan.isModelWritable = isAllowed({ kind: 'all', target: model }, typeRefusal(model, limits));

  for (const finding of report.findings.filter(({ waived }) => !waived)) {
    const { rule, path } = finding;
    if (plan.isModelWritable && isAllowed({ kind: 'tags', target: model, rule }, findingRefusal(finding, limits)))
      plan.rules.push(rule);
    if (!finding.blocking) continue;

    const refusal = findingRefusal(finding, limits) ?? judgementRefusal(finding, report, limits);
    for (const { asset, owners } of assetsAtFault(finding)) {
      if (
        asset !== model &&
        isAllowed({ kind: 'assetTags', target: asset, rule }, refusal ?? typeRefusal(asset, limits))
      ) {
        plan.claims.push({ type: 'tag', asset, rule });
      }
      // A container stands for the table in it.
      const host = entityTypeOf(asset) === 'container' ? (path.find(isDataset) ?? asset) : asset;
      if (
        isAllowed(
          { kind: 'incidents', target: host, rule },
          refusal ?? incidentRefusal(rule, host) ?? typeRefusal(host, limits),
        )
      ) {
        plan.claims.push({
          type: 'incident',
          asset: host,
          finding: { ...finding, owners },
          namesModel: namesModel(plan, report),
        });
      }
    }
  }
  return { ...plan, rules: sortedUnique(plan.rules), claims: distinct(plan.claims), skipped: distinct(plan.skipped) };
}

/** Nothing is wrong with the table that a leak starts from. The fault is in those that derive an input from it. */
function assetsAtFault({
  rule,
  kind,
  subject,
  owners,
  edges = [],
}: Finding): (Pick<Finding, 'owners'> & { asset: string })[] {
  const derived = rule === 'leakage' ? edges.filter(({ to }) => !isModel(to)) : [];
  // A model that lists its own label as an input is the only thing at fault.
  return derived.length > 0 || (rule === 'leakage' && kind === 'direct')
    ? derived.map((edge) => ({ asset: tableOrSelf(edge.to), owners: edge.owners }))
    : [{ asset: tableOrSelf(subject), owners }];
}

export function namesModel({ isModelWritable }: WritePlan, { serving }: ModelReport): true | undefined {
  return (isModelWritable && serving === true) || undefined;
}

function findingRefusal({ rule, severity }: Finding, { rules, minSeverity }: WriteLimits): string | undefined {
  if (rules && !rules.includes(rule)) return 'its rule is not in writeBack.rules';
  return isAtLeast(severity, minSeverity) ? undefined : 'it is below writeBack.minSeverity';
}

function typeRefusal(urn: string, { entityTypes }: WriteLimits): string | undefined {
  const type = WRITABLE_TYPES.find((each) => each === entityTypeOf(urn));
  if (type === undefined) return `DataHub takes no tags on a ${entityTypeOf(urn)}`;
  return entityTypes.includes(type) ? undefined : `${type} is not in writeBack.entityTypes`;
}

/** These may be wrong in a way that only a person can tell, so they are kept off other people's assets. */
function judgementRefusal(
  { rule, kind, path }: Finding,
  { inputs }: ModelReport,
  limits: WriteLimits,
): string | undefined {
  const restsOnAName = inputs.some(
    ({ urn, origin }) => origin === 'name' && path.some((hop) => hop.toLowerCase() === urn.toLowerCase()),
  );
  const isUnsure =
    ['shared-ancestor', 'label-join', 'possible', 'suspected'].includes(kind) ||
    (rule === 'schema-drift' && kind === 'table');
  return (isUnsure || restsOnAName) && !limits.judgementCalls
    ? 'it needs judgement, and writeBack.judgementCalls is off'
    : undefined;
}

function incidentRefusal(rule: string, host: string): string | undefined {
  if (rule === 'incidents') return 'it is about an incident that is already there';
  return INCIDENT_TYPES.includes(entityTypeOf(host))
    ? undefined
    : `an incident is raised only on a dataset, job or flow, and this is a ${entityTypeOf(host)}`;
}

function distinct<T>(items: readonly T[]): T[] {
  return distinctBy(items, (item) => JSON.stringify(item));
}
