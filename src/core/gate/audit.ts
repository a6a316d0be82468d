/** A write to DataHub, as its API takes it. */
export interface Proposal {
  entityType: string;
  entityUrn: string;
  changeType: 'CREATE' | 'PATCH' | 'UPSERT';
  aspectName: string;
  aspect: { contentType: string; value: string };
  headers?: Record<string, string>;
  systemMetadata?: { runId?: string; lastObserved?: number };
}

/** One decision, as a line of the audit log. */
export interface AuditEntry {
  time: string;
  /** `watch`, `check`, `clean`, or the person who pressed a button or granted an exception. */
  by: string;
  /** A kind of write, or `waiver`, `override`, `snooze` or `acknowledgement`. */
  kind: string;
  /** `started` is for a write whose end may never be entered. */
  outcome: 'started' | 'done' | 'dry-run' | 'skipped' | 'failed' | 'refused';
  target: string;
  /** The model on whose account it was decided, where that is not the target. */
  model?: string;
  summary: string;
  reason?: string;
  proposals?: Proposal[];
}

export type Decision = Omit<AuditEntry, 'time' | 'by'>;

export type Audit = (decisions: readonly Decision[], by?: string) => Promise<void>;

/** What `--write-back` adds to a report, and what `clean` prints. */
export interface WriteReport {
  /** As they were, or would be, sent. */
  proposals: Proposal[];
  writeBack: { mode: 'dry-run' | 'apply'; decisions: Omit<Decision, 'proposals'>[] };
}
