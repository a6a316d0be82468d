import type { ComponentChildren } from 'preact';
import type { Owners } from '../../../core/facts/owners.ts';
import type { Finding, Gap } from '../../../core/gate/report.ts';

/** What the parts of one model's view share. */
export interface ViewContext {
  uiUrl?: string | null;
  chosen?: string;
  /** Absent in a static view. */
  onChoose?: (key: string | undefined) => void;
  /** Chooses, and takes the focus to the graph. */
  onShow?: (key: string) => void;
  /** What the reader can do about it. Absent in a static view. */
  actionsFor?: (remark: Finding | Gap) => ComponentChildren;
  /** Of the subject. */
  ownersOf: (remark: Finding | Gap) => Owners | undefined;
}
