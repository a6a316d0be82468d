import type { Severity } from '../../core/rules/rule.ts';
import type { CatalogOptions } from './open-catalog.ts';

/** The options of `regate check`. What is left out is found as the command finds it. */
export interface CheckOptions extends CatalogOptions {
  /** URNs or unambiguous names. A named model is checked even if it is out of scope. */
  models?: readonly string[];
  /** Every model in the policy's scope. */
  all?: boolean;
  /** The address of a watcher's API, to ask in place of gating here. Its token is REGATE_API_TOKEN. */
  server?: string;
  failOn?: Severity;
  /** Off unless given here, whatever the configuration says for the watcher. `apply` needs `confirm`. */
  writeBack?: 'off' | 'dry-run' | 'apply';
  confirm?: boolean;
  onProgress?: (done: number, total: number) => void;
  /** Told of a write that failed, of entities that the token may not list, and of a waiver in `state` that cannot apply. */
  onWarning?: (message: string) => void;
}
