import type { Ending, Hit } from '../../core/cause/cause.ts';
import type { Severity } from '../../core/rules/rule.ts';

/** `unchecked`: the finding went with its evidence, which resolves nothing. */
export type AlertState = 'open' | 'unchecked' | 'clear';

/** After a wipe, a deployment's drift can vanish with its baseline. One that has `moved` goes on, on another route. */
export type AlertEnding = Ending | 'baseline-lost' | 'moved';

export interface Context {
  /** The key of its destination. */
  route: string;
  deployments: string[];
  owners: { name: string; email?: string }[];
  /** The edges and inputs that the fix has no room for. */
  cuts?: string[];
  when?: string;
  /** The edit in DataHub that brought it about. */
  change?: { actor: string; urn: string; aspect?: string };
}

/** What Slack was last told of one model's hit, and a copy of how that stands. It outlasts a wipe, in the record in DataHub. */
export interface AlertEntry extends Pick<Hit, 'trail' | 'severity' | 'message' | 'fix'> {
  group?: string | null;
  serving?: boolean | null;
  /** Slack knows that this version serves. */
  toldServing?: boolean;
  /** Fixed once Slack has been told, so that all its news goes one way. */
  context?: Context;
  standing: AlertState;
  told: AlertState;
  toldSeverity?: Severity;
  /** A post about it may have arrived unrecorded, so `told` cannot be trusted, and how it stands is told again. */
  isUnsure?: boolean;
  /** When `standing` or `severity` last moved. 0 for one that has just come back from the record in DataHub. */
  since: number;
  /** While `unchecked`: what hides the finding. */
  hiddenBy?: string;
  /** Once `clear`: how it ended. */
  ending?: AlertEnding;
}
