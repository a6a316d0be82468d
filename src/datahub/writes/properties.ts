import { modelFacts } from '../../core/facts/model-facts.ts';
import { OWN_PROPERTIES, type OwnPropertyName } from '../../core/facts/own-writes.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { fingerprintOf } from '../../core/gate/fingerprint.ts';
import { VERDICTS, type Verdict, isNoBetter, openCounts } from '../../core/gate/report.ts';
import { exceptionsOf } from '../../core/gate/watcher-verdict.ts';
import type { StoredEntity } from '../gms/client.ts';
import { type Change, type PlannedVerdict, type Situation, proposal, writableVerdict } from './change.ts';
import { listPatch } from './list-patch.ts';

export const PROPERTIES = { aspect: 'structuredProperties', field: 'properties', key: 'propertyUrn' };

/** No list of allowed values, since DataHub never lets one be taken out again. */
const DEFINITIONS: Record<OwnPropertyName, [title: string, description: string, type: 'string' | 'number']> = {
  verdict: ['verdict', 'block, unknown, warn or pass.', 'string'],
  failingRules: ['failing rules', 'The rules with a finding that is not waived.', 'string'],
  findings: ['findings', 'How many findings are not waived.', 'number'],
  gaps: ['gaps', 'How many things could not be checked, and are not waived.', 'number'],
  changedAt: ['verdict changed at', 'When the verdict last changed, in ISO 8601.', 'string'],
  policyHash: ['policy', 'The hash of the policy under which the verdict last changed.', 'string'],
  fingerprint: ['fingerprint', 'Equal for equal verdicts.', 'string'],
  exceptions: ['exceptions', 'The waivers and stored overrides that are in force.', 'string'],
};

/** A verdict that changed and changed back before it was written leaves these as they were. */
const HISTORICAL: OwnPropertyName[] = ['changedAt', 'policyHash'];

export function propertyUrn(name: OwnPropertyName, prefix: string): string {
  return `urn:li:structuredProperty:${prefix}.${name}`;
}

export function storedProperty(entity: StoredEntity, name: OwnPropertyName, prefix: string): string[] {
  const stored = modelFacts.structuredProperties.safeParse(entity.aspects.get(PROPERTIES.aspect)?.value).data ?? [];
  return stored.find((property) => property.name === `${prefix}.${name}`)?.values ?? [];
}

/** What an entity's properties say that its verdict is. */
export function storedVerdict(
  entity: StoredEntity,
  prefix: string,
): { verdict: Verdict | null; fingerprint?: string; changedAt?: string } {
  const stored = (name: OwnPropertyName): string | undefined => storedProperty(entity, name, prefix)[0];
  const verdict = VERDICTS.find((each) => each === stored('verdict')) ?? null;
  return { verdict, fingerprint: stored('fingerprint'), changedAt: stored('changedAt') };
}

export function propertyChanges({ entity, wanted, settings: { prefix } }: Situation): Change[] {
  const verdict = writableVerdict(wanted);
  const values = verdict && valuesOf(verdict);
  const stored = (name: OwnPropertyName): string[] => storedProperty(entity, name, prefix);
  const isInPlace = (name: OwnPropertyName): boolean =>
    values && HISTORICAL.includes(name)
      ? stored(name).length > 0
      : stored(name).join() === (values?.[name] ?? []).join();
  if (OWN_PROPERTIES.every(isInPlace)) return [];

  const set = OWN_PROPERTIES.filter((name) => values?.[name].length);
  const add = set.map((name) => ({
    propertyUrn: propertyUrn(name, prefix),
    values: values?.[name].map((value) => (typeof value === 'number' ? { double: value } : { string: value })),
  }));
  const remove = OWN_PROPERTIES.filter((name) => !set.includes(name) && stored(name).length > 0);
  return [
    {
      kind: 'properties',
      key: 'properties',
      summary: verdict ? `set the properties of the verdict ${verdict.report.verdict}` : 'remove the properties',
      isWorse: verdict !== undefined && isNoBetter(verdict.report.verdict, stored('verdict')[0]),
      proposals: [
        listPatch(
          entity,
          PROPERTIES,
          add,
          remove.map((name) => propertyUrn(name, prefix)),
        ),
      ],
      definitions: set.flatMap((name) => definitionsOf(name, prefix)),
    },
  ];
}

function valuesOf({
  report,
  plan,
  changedAt,
  policyHash,
  overrides = [],
}: PlannedVerdict): Record<OwnPropertyName, (string | number)[]> {
  const { findings, gaps } = openCounts(report);
  return {
    verdict: [report.verdict],
    failingRules: plan.rules,
    findings: [findings],
    gaps: [gaps],
    changedAt: [changedAt],
    policyHash: [policyHash],
    fingerprint: [fingerprintOf(report)],
    exceptions: exceptionsOf(report, overrides),
  };
}

function definitionsOf(name: OwnPropertyName, prefix: string): Proposal[] {
  const [title, description, type] = DEFINITIONS[name];
  const urn = propertyUrn(name, prefix);
  const definition = proposal('CREATE', urn, 'propertyDefinition', {
    qualifiedName: `${prefix}.${name}`,
    displayName: `${prefix} ${title}`,
    description,
    valueType: `urn:li:dataType:datahub.${type}`,
    entityTypes: ['urn:li:entityType:datahub.mlModel'],
    cardinality: name === 'failingRules' || name === 'exceptions' ? 'MULTIPLE' : 'SINGLE',
  });
  const asFilter = proposal('CREATE', urn, 'structuredPropertySettings', { showInSearchFilters: true });
  return name === 'verdict' || name === 'failingRules' ? [definition, asFilter] : [definition];
}
