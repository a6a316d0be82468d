import type { Owners } from '../facts/owners.ts';

export const NODE_KINDS = ['table', 'feature', 'job', 'run', 'model', 'deployment', 'other'] as const;
export type NodeKind = (typeof NODE_KINDS)[number];

export interface LineageNode {
  urn: string;
  kind: NodeKind;
  /** The other URNs of a table. Paths and gaps may name any of them. */
  siblings?: string[];
  /** Given for the model and where a gap is. Findings carry their own. */
  owners?: Owners;
}

/** What flows into a model and its label, and where it is served. Its report says what is wrong there. */
export interface LineageGraph {
  nodes: LineageNode[];
  /** Positions in `nodes`, in the direction that data flows. */
  edges: [from: number, to: number][];
}
