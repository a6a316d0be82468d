import { z } from 'zod';
import { strings, text } from '../../core/facts/aspect-shapes.ts';
import { INCIDENT_TYPE } from '../../core/facts/own-writes.ts';
import type { IncidentClaim } from '../../core/gate/write-plan.ts';
import { SEVERITIES, type Severity } from '../../core/rules/rule.ts';
import { compareText } from '../../core/support/collections.ts';
import { findBlock, withBlock } from '../../core/support/delimited-block.ts';
import { plural, printable } from '../../core/support/text.ts';
import { isModel, shortName } from '../../core/urn/urn.ts';
import { asCode } from '../../reports/markdown-text.ts';
import { causeItem } from '../../reports/markdown.ts';
import type { StoredEntity } from '../gms/client.ts';
import { type Change, type Situation, replacement, stampOf } from './change.ts';
import { type ModelClaim, hasGrown, labelOf, reachIn, reachOf, servingAmong } from './incident-reach.ts';

const ASPECT = 'incidentInfo';
const MAX_TITLE = 250;
const MAX_ASSIGNEES = 10;
const UNCLAIMED = 'No longer tracked: it was fixed or waived, or the policy or the catalog now leaves its models out.';

const storedIncident = z.looseObject({ description: text, status: z.looseObject({ state: z.string() }) }).optional();

/** One incident for a root cause. People edit the same aspect, so only our block, and at times the state, is touched. */
export function incidentChanges(situation: Situation): Change[] {
  const { entity, wanted, settings } = situation;
  const claims = [...wanted.claims]
    .flatMap(([model, all]) =>
      all.flatMap((claim): ModelClaim[] => (claim.type === 'incident' ? [{ ...claim, model }] : [])),
    )
    .sort(
      (a, b) =>
        SEVERITIES.indexOf(b.finding.severity) - SEVERITIES.indexOf(a.finding.severity) ||
        compareText(a.model, b.model),
    );
  const [worst] = claims;
  const stored = storedIncident.parse(entity.aspects.get(ASPECT)?.value);
  const before = reachIn(stored?.description ?? '', settings.prefix);
  const after = reachOf(claims, before);
  const isUnchanged = before ? labelOf(before) === labelOf(after) : !stored && !worst;
  if (isUnchanged || (wanted.isPartial && (!worst || (stored && before?.models !== 0)))) return [];

  const status = (state: string, stage: string | undefined, message: string): object => ({
    state,
    stage,
    message,
    lastUpdated: stampOf(situation),
  });
  const description = withBlock(stored?.description ?? '', settings.prefix, labelOf(after), describe(claims));
  // A resolved incident stays on the models that it last blocked.
  const hosts = stored ? hostsOf(entity) : [worst?.asset];
  const entities = worst && before?.serving !== after.serving ? { entities: [...hosts, ...servingAmong(claims)] } : {};
  const change = (summary: string, isWorse: boolean, fields: object): Change[] => [
    {
      kind: 'incidents',
      key: 'incident',
      summary,
      isWorse,
      proposals: [replacement(entity, ASPECT, { ...stored, description, ...fields, ...entities })],
    },
  ];

  if (!worst) {
    // The last evidence stays, for whoever reads the incident later.
    const closing = {
      description: relabelled(stored?.description ?? '', settings.prefix, labelOf(after)) ?? description,
    };
    if (!isActive(entity)) return change('note that no model has the finding any more', false, closing);
    return change('resolve the incident', false, {
      ...closing,
      status: status('RESOLVED', undefined, UNCLAIMED),
    });
  }
  const priority = priorityOf(after.severity);
  if (!stored) {
    const fields = {
      ...openingOf(worst, situation),
      priority,
      status: status('ACTIVE', 'TRIAGE', 'Raised by the gate.'),
    };
    return change(`raise an incident on ${shortName(worst.asset)}`, true, fields);
  }
  const isWorse = before !== undefined && hasGrown(before, after);
  // A priority that a person has changed is theirs.
  const rerated = before && stored.priority === priorityOf(before.severity) ? { priority } : {};
  if (!isActive(entity) && isWorse) {
    return change('reopen the incident', true, {
      ...rerated,
      status: status('ACTIVE', 'TRIAGE', 'The findings have grown.'),
    });
  }
  return change(`update the incident to ${plural(after.models, 'model')}`, isWorse, rerated);
}

function priorityOf(severity: Severity): number {
  return SEVERITIES.toReversed().indexOf(severity);
}

export function isActive(incident: StoredEntity): boolean {
  return storedIncident.safeParse(incident.aspects.get(ASPECT)?.value).data?.status.state === 'ACTIVE';
}

/** Tells whether an incident names a model, in its evidence or as one of its entities. */
export function namedIn(incident: StoredEntity): (model: string) => boolean {
  const description = storedIncident.safeParse(incident.aspects.get(ASPECT)?.value).data?.description ?? '';
  const models = modelsOf(incident);
  return (model) => description.includes(asCode(shortName(model))) || models.includes(model);
}

/** How many models an incident says that it blocks. It may name only some. */
export function modelCountOf(incident: StoredEntity, prefix: string): number {
  const description = storedIncident.safeParse(incident.aspects.get(ASPECT)?.value).data?.description ?? '';
  return reachIn(description, prefix)?.models ?? 0;
}

/** The assets that an incident is on, apart from the models that it blocks. */
export function hostsOf(incident: StoredEntity | undefined): string[] {
  return entitiesOf(incident).filter((urn) => !isModel(urn));
}

export function modelsOf(incident: StoredEntity): string[] {
  return entitiesOf(incident).filter(isModel);
}

export function entitiesOf(incident: StoredEntity | undefined): string[] {
  return z.object({ entities: strings }).safeParse(incident?.aspects.get(ASPECT)?.value).data?.entities ?? [];
}

function openingOf({ asset, finding }: IncidentClaim, situation: Situation): object {
  const stamp = stampOf(situation);
  const title = printable(`ML models are blocked: ${finding.rule} at ${shortName(finding.subject)}`);
  return {
    type: 'CUSTOM',
    customType: INCIDENT_TYPE,
    title: Array.from(title).slice(0, MAX_TITLE).join(''),
    entities: [asset],
    assignees: finding.owners?.urns.slice(0, MAX_ASSIGNEES).map((actor) => ({ actor, assignedAt: stamp })),
    source: { type: 'MANUAL' },
    startedAt: stamp.time,
    created: stamp,
  };
}

function describe(claims: readonly ModelClaim[]): string {
  const [worst] = claims;
  if (!worst) return UNCLAIMED;
  const models = [...new Set(claims.map(({ model }) => model))];
  const unchecked = claims.every(({ isUnchecked }) => isUnchecked)
    ? '\n\nThis can no longer be checked, because its evidence has gone. That is not a fix.'
    : '';
  return `- ${causeItem({ finding: worst.finding, models, isWordedPerModel: false }, true)}${unchecked}`;
}

function relabelled(description: string, prefix: string, label: string): string | undefined {
  const block = findBlock(description, prefix);
  return (
    block &&
    description.slice(0, block.start) + description.slice(block.start).replace(`(${block.label})`, `(${label})`)
  );
}
