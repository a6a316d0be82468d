import type { Proposal } from '../../core/gate/audit.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import type { Claim, WritePlan } from '../../core/gate/write-plan.ts';
import type { Override } from '../../core/policy/break-glass.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { StoredEntity } from '../gms/client.ts';
import { proposalBody } from '../gms/proposals.ts';

export const WRITE_KINDS = ['tags', 'assetTags', 'properties', 'incidents', 'link', 'dossier', 'runs'] as const;
export type WriteKind = (typeof WRITE_KINDS)[number];

export interface WriteSettings {
  prefix: string;
  /** Those that are switched on. What the others wrote earlier is left as it is. */
  kinds: readonly WriteKind[];
  uiUrl?: string;
  /** With `{urn}` where the model's goes. */
  evidenceUrl?: string;
}

export interface PlannedVerdict {
  report: ModelReport;
  plan: WritePlan;
  /** When it last changed, and under which policy. */
  changedAt: string;
  policyHash: string;
  /** Those that the watcher has stored and that are in force, which a check cannot see otherwise. */
  overrides?: readonly Override[];
  /** The run that records it, if that is known. */
  run?: string;
}

/** What should be on one entity. */
export interface Wanted {
  /** For a model that is in scope. */
  verdict?: PlannedVerdict;
  /** By model. */
  claims: ReadonlyMap<string, readonly Claim[]>;
  /** Only some models were checked, and others may claim it too, so nothing that is claimed is taken away. */
  isPartial?: boolean;
}

/** An entity as DataHub has it now. An incident that is yet to be raised has no aspects. */
export interface Target extends StoredEntity {
  hasLostItsAsset?: boolean;
}

export interface Situation {
  entity: Target;
  wanted: Wanted;
  settings: WriteSettings;
  now: number;
}

/** One difference between what is wanted and what is there, with the write that ends it. */
export interface Change {
  kind: WriteKind;
  /** Tells it from the entity's other changes, for as long as it is pending. */
  key: string;
  summary: string;
  /** Bad news waits for less long than good. */
  isWorse: boolean;
  proposals: Proposal[];
  /** To be created first, where they are missing. */
  definitions?: Proposal[];
}

/** Undefined where the policy lets nothing be written on the model itself. */
export function writableVerdict({ verdict }: Wanted): PlannedVerdict | undefined {
  return verdict?.plan.isModelWritable ? verdict : undefined;
}

export function stampOf({ settings, now }: Pick<Situation, 'settings' | 'now'>): { time: number; actor: string } {
  return { time: now, actor: `urn:li:corpuser:${settings.prefix}` };
}

export function proposal(
  changeType: Proposal['changeType'],
  entityUrn: string,
  aspectName: string,
  value: unknown,
): Proposal {
  const contentType = changeType === 'PATCH' ? 'application/json-patch+json' : 'application/json';
  return {
    entityType: entityTypeOf(entityUrn),
    entityUrn,
    changeType,
    aspectName,
    aspect: proposalBody(value, contentType),
  };
}

/** Refused if anyone has written the aspect since we read it, so that no edit is overwritten. */
export function replacement({ urn, aspects }: StoredEntity, aspectName: string, value: unknown): Proposal {
  const stored = aspects.get(aspectName);
  const headers = { 'If-Version-Match': stored ? (stored.version ?? '1') : '-1' };
  return { ...proposal('UPSERT', urn, aspectName, value), headers };
}
