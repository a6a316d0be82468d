import type { ComponentChildren, ComponentType, JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { LineageGraph } from '../../core/gate/lineage-graph.ts';
import type { CitedOverride } from '../../core/gate/overrides.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { groupBy } from '../../core/support/collections.ts';
import { printable } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import {
  type RuleStanding,
  describeModel,
  describeOverride,
  describeOwners,
  ownersToAsk,
  standingOf,
} from '../../reports/digest.ts';
import type { FrameProps } from './graph/frame.tsx';
import { LineageFigure } from './graph/lineage-figure.tsx';
import { sceneOf } from './graph/scene.ts';
import { Headline } from './headline.tsx';
import { Badge, type Tone, VerdictBadge } from './parts/badges.tsx';
import { EntityName, dataHubLink } from './parts/entity-name.tsx';
import { Heading } from './parts/heading.tsx';
import { RemarkList } from './parts/remark-list.tsx';
import { gravestFirst } from './parts/remarks.ts';
import type { ViewContext } from './parts/view-context.ts';
import { type ModelHistory, Timeline } from './timeline.tsx';

const MAX_NAMES = 8;
/** A rule that fails either blocks or warns. */
const STANDINGS: Record<Exclude<RuleStanding, 'fail'> | 'block' | 'warn', [tone: Tone, word: string]> = {
  block: ['block', 'block'],
  warn: ['warn', 'warn'],
  unknown: ['unknown', 'not checked'],
  waived: ['waived', 'waived'],
  'not checked, waived': ['waived', 'not checked, waived'],
  pass: ['pass', 'pass'],
  skipped: ['skipped', 'skipped'],
};

export interface ModelViewProps {
  report: ModelReport;
  /** Without it, the graph holds only what the report's paths and gaps name. */
  graph?: LineageGraph;
  /** Why there is no `graph`, as a sentence: it is loading, or could not be read. */
  graphNote?: string;
  isGraphLoading?: boolean;
  overrides?: readonly CitedOverride[];
  /** Without it there is no timeline. */
  history?: ModelHistory;
  /** Under the timeline: the way to the changes that `history` does not hold. */
  historyLinks?: ComponentChildren;
  verdictSince?: string | null;
  /** The address of DataHub's UI. Without it there are no links. */
  uiUrl?: string | null;
  /** The `remarkKey` of the finding or gap whose path is lit. */
  chosen?: string;
  /** Without it the view is static, and has no controls. */
  onChoose?: (key: string | undefined) => void;
  actionsFor?: ViewContext['actionsFor'];
  /** Under the headline: what the reader can do about the model as a whole. */
  actions?: ComponentChildren;
}

/** One model's verdict with its evidence. It brings the document's `h1`. In a browser, use `LiveModelView`. */
export function ModelView(props: ModelViewProps & { Frame?: ComponentType<FrameProps> }): JSX.Element {
  const { report, graph, graphNote, overrides = [], history, verdictSince, uiUrl, chosen, onChoose, Frame } = props;
  const scene = useMemo(() => sceneOf(report, graph), [report, graph]);
  const figure = useRef<HTMLDivElement>(null);
  const view: ViewContext = {
    uiUrl,
    chosen,
    onChoose,
    actionsFor: props.actionsFor,
    onShow:
      onChoose &&
      ((key) => {
        onChoose(key);
        figure.current?.focus({ preventScroll: true });
      }),
    ownersOf: (remark) => ('severity' in remark ? ownersToAsk(remark)[0] : graph?.owners[remark.subject]),
  };
  const owners = graph?.owners[report.urn];
  const href = dataHubLink(uiUrl, report.urn);
  const findings = report.findings.length > 0 && (
    <Panel key="findings" title="Findings" count={report.findings.length}>
      <RemarkList remarks={gravestFirst({ findings: report.findings, gaps: [] })} view={view} />
    </Panel>
  );
  const gaps = report.gaps.length > 0 && (
    <Panel key="gaps" title="Could not be checked">
      <RemarkList remarks={gravestFirst({ findings: [], gaps: report.gaps })} view={view} />
    </Panel>
  );

  return (
    <article class="model">
      <div class="model-top">
        <div class="model-title">
          <Heading depth={0}>
            <bdi dir="ltr">{printable(shortName(report.urn))}</bdi>
          </Heading>
          <VerdictBadge verdict={report.verdict} />
          {verdictSince && <span class="muted">since {formatInstant(Date.parse(verdictSince))}</span>}
          {href && (
            <a class="button" href={href} target="_blank" rel="noreferrer">
              Open in DataHub
            </a>
          )}
        </div>
        <p class="muted">
          {printable((owners ? `Owned by ${describeOwners(owners)} · ` : '') + describeModel(report))}
        </p>
      </div>
      <Headline
        report={report}
        modelOwners={owners}
        unloaded={graph ? undefined : props.isGraphLoading ? 'Loading the owner…' : 'The owner could not be loaded'}
        view={view}
      />
      {props.actions}
      {overrides
        .filter(({ model }) => model === report.urn)
        .map((override) => (
          <p class="card model-override">
            <Badge
              tone="waived"
              word={override.status === 'outgrown' ? 'override does not count' : `override ${override.status}`}
            />{' '}
            {printable(describeOverride(override))}
          </p>
        ))}
      <LineageFigure scene={scene} view={view} note={graphNote} Frame={Frame} figure={figure} />
      <div class="model-columns">
        {(findings || gaps) && (
          <div class="model-main">{report.verdict === 'unknown' ? [gaps, findings] : [findings, gaps]}</div>
        )}
        <div class="model-side">
          {history && (
            <Panel title="Timeline">
              <Timeline {...history} />
              {props.historyLinks}
            </Panel>
          )}
          <Panel title="Rules">
            <Rules report={report} />
          </Panel>
          <Names title="Deployments" urns={report.deployments} uiUrl={uiUrl} />
          <Names title="Taken as sources" urns={report.assumedSources} uiUrl={uiUrl}>
            They have no recorded upstream. A table whose lineage was never recorded looks the same.
          </Names>
        </div>
      </div>
    </article>
  );
}

function Panel({
  title,
  count,
  children,
}: {
  title: string;
  count?: number;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card model-panel">
      <Heading depth={1}>
        {title} {count !== undefined && <span class="muted">{count}</span>}
      </Heading>
      {children}
    </section>
  );
}

function Rules({ report }: { report: ModelReport }): JSX.Element {
  const byStanding = groupBy(Object.keys(report.rules), (id): string | undefined => {
    const standing = standingOf(report, id);
    if (standing !== 'fail') return standing;
    return report.findings.some(({ rule, blocking }) => rule === id && blocking) ? 'block' : 'warn';
  });
  return (
    <dl class="facts model-rules">
      {Object.entries(STANDINGS).map(
        ([standing, [tone, word]]) =>
          byStanding.has(standing) && (
            <>
              <dt>
                <Badge tone={tone} word={word} />
              </dt>
              <dd>{printable(byStanding.get(standing)?.join(', ') ?? '')}</dd>
            </>
          ),
      )}
    </dl>
  );
}

interface NamesProps {
  title: string;
  urns: readonly string[];
  uiUrl?: string | null;
  children?: ComponentChildren;
}

function Names({ title, urns, uiUrl, children }: NamesProps): JSX.Element | null {
  if (urns.length === 0) return null;
  const list = (some: readonly string[]): JSX.Element => (
    <ul class="model-names">
      {some.map((urn) => (
        <li>
          <EntityName urn={urn} uiUrl={uiUrl} />
        </li>
      ))}
    </ul>
  );
  return (
    <Panel title={title} count={urns.length}>
      {children && <p class="muted">{children}</p>}
      {list(urns.slice(0, MAX_NAMES))}
      {urns.length > MAX_NAMES && (
        <details>
          <summary>{urns.length - MAX_NAMES} more</summary>
          {list(urns.slice(MAX_NAMES))}
        </details>
      )}
    </Panel>
  );
}
