import type { JSX } from 'preact';
import { shortName } from '../../datahub/urn.ts';
import type { LineageGraph } from '../../gate/lineage-graph.ts';
import type { CitedOverride } from '../../gate/overrides.ts';
import type { ModelReport } from '../../gate/report.ts';
import type { Diff } from '../../mirror/diff-stream.ts';
import { SeverityBadge, VerdictBadge } from './badges.tsx';

export interface ModelViewProps {
  report: ModelReport;
  /** Without it, the graph holds only what the report's paths and gaps name. */
  graph?: LineageGraph;
  /** Why there is no `graph`, as a sentence: it is loading, or could not be read. */
  graphNote?: string;
  overrides?: readonly CitedOverride[];
  /** Newest first. Without it there is no timeline. */
  history?: readonly Diff[];
  /** When the verdict last changed. */
  changedAt?: string | null;
  /** The address of DataHub's UI. Without it there are no links. */
  uiUrl?: string | null;
  /** The `remarkKey` of the finding or gap whose path is lit. */
  chosen?: string;
  /** Without it the view is static, and has no controls. */
  onChoose?: (key: string | undefined) => void;
}

/** One model's verdict with its evidence. It brings the document's `h1`. */
export function ModelView({ report }: ModelViewProps): JSX.Element {
  return (
    <article class="model">
      <h1>
        {shortName(report.urn)} <VerdictBadge verdict={report.verdict} />
      </h1>
      <ul>
        {report.findings.map(({ severity, waived, message }) => (
          <li>
            <SeverityBadge severity={severity} waived={waived} /> {message}
          </li>
        ))}
      </ul>
    </article>
  );
}
