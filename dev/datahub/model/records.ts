import type { JsonObject } from './json.ts';

export const systemActor = 'urn:li:corpuser:__datahub_system';

export interface AuditStamp {
  time: number;
  actor: string;
}

export interface SystemMetadata {
  lastObserved?: number;
  runId?: string;
  lastRunId?: string;
  pipelineName?: string;
  properties?: Record<string, string>;
  version?: string;
  schemaVersion?: number;
  aspectCreated?: AuditStamp;
  aspectModified?: AuditStamp;
}

/** A MetadataChangeProposal whose aspect has been parsed. For a PATCH, `value` is the patch. */
export interface Proposal {
  entityType: string;
  urn: string;
  aspect: string;
  changeType: 'UPSERT' | 'PATCH' | 'CREATE' | 'CREATE_ENTITY' | 'UPDATE';
  value: unknown;
  systemMetadata?: SystemMetadata;
  headers?: Record<string, string>;
}

/** One stored version of an aspect. Timeseries points have no audit stamp. */
export interface Row {
  value: JsonObject;
  systemMetadata: SystemMetadata;
  auditStamp?: AuditStamp;
}

/** A MetadataChangeLog record, with its aspects as plain values. */
export interface ChangeLog {
  entityType: string;
  entityUrn: string;
  changeType: Proposal['changeType'] | 'DELETE' | 'RESTATE';
  aspectName: string;
  aspect?: object;
  systemMetadata?: SystemMetadata;
  headers?: Record<string, string>;
  previousAspectValue?: object;
  previousSystemMetadata?: SystemMetadata;
  created?: AuditStamp;
}
