import type { JSX } from 'preact';
import type { CheckReport } from '../../core/gate/check-models.ts';
import { describeHidden } from '../../core/gate/hidden.ts';
import { type ModelReport, VERDICTS } from '../../core/gate/report.ts';
import { plural, printable } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import {
  baselineNote,
  causesOf,
  describeCoverage,
  describeOverride,
  describeOwners,
  describeReach,
  ownersToAsk,
  policyNotes,
  watcherNotes,
} from '../../reports/digest.ts';
import { writeBackText } from '../../reports/write-back.ts';
import { describeVerdict, leadOf } from './headline.tsx';
import { Badge, VerdictBadge } from './parts/badges.tsx';
import { Message } from './parts/message.tsx';
import { RemarkBadge } from './parts/remark-list.tsx';

const MAX_CAUSES = 5;
const MAX_ROWS_IN_SIGHT = 20;
const MAX_MESSAGE_LENGTH = 300;
const SOURCES: Record<CheckReport['source'], string> = {
  live: 'DataHub',
  files: 'metadata files',
  watcher: 'a watcher',
};

export function anchorOf(position: number): string {
  return `model-${position + 1}`;
}

interface SummaryProps {
  report: CheckReport;
  /** Worst first. */
  models: readonly ModelReport[];
  /** How many of the first have a view of their own. */
  drawn: number;
  full: boolean;
}

/** What a report on several models opens with. */
export function ReportSummary({ report, models, drawn, full }: SummaryProps): JSX.Element {
  const most = full ? Infinity : MAX_CAUSES;
  const causes = causesOf(models).filter(({ finding }) => !finding.waived);
  const coverage = describeCoverage(report);
  const rows = models.map((model, i) => <ModelRow model={model} anchor={i < drawn ? anchorOf(i) : undefined} />);
  return (
    <div class="model">
      <div class="model-title">
        <h1>{plural(models.length, 'model')}</h1>
        {VERDICTS.map((verdict) => {
          const count = models.filter((model) => model.verdict === verdict).length;
          return count > 0 && <Badge tone={verdict} word={`${count} ${verdict}`} />;
        })}
      </div>
      {report.overrides.map((override) => (
        <p class="card model-override">{printable(describeOverride(override))}</p>
      ))}
      {causes.length > 0 && (
        <section class="card model-panel">
          <h2>Root causes</h2>
          <ul class="report-list">
            {causes.slice(0, most).map((cause) => (
              <li>
                <RemarkBadge remark={cause.finding} /> <Message remark={cause.finding} />
                <p class="muted">
                  {printable(describeReach(cause, shortName))}
                  {ownersToAsk(cause.finding).map((owners) => printable(` · Ask ${describeOwners(owners)}`))}
                </p>
              </li>
            ))}
          </ul>
          {causes.length > most && (
            <p class="muted">
              And {causes.length - most} more, which <code>--full</code> shows.
            </p>
          )}
        </section>
      )}
      <section class="card model-panel">
        <h2>Models</h2>
        {drawn < models.length && (
          <p class="muted">
            Drawn below: the worst {drawn}. To see another, name it, or pass <code>--full</code>.
          </p>
        )}
        <ModelTable rows={rows.slice(0, MAX_ROWS_IN_SIGHT)} />
        {rows.length > MAX_ROWS_IN_SIGHT && (
          <details>
            <summary>{plural(rows.length - MAX_ROWS_IN_SIGHT, 'more model')}</summary>
            <ModelTable rows={rows.slice(MAX_ROWS_IN_SIGHT)} />
          </details>
        )}
      </section>
      {coverage.length > 0 && (
        <section class="card model-panel">
          <h2>Missing links</h2>
          <ul class="report-list">
            {coverage.map(({ line, fix }) => (
              <li>
                {printable(line)}
                <p class="muted">{printable(fix)}</p>
              </li>
            ))}
          </ul>
        </section>
      )}
    </div>
  );
}

function ModelTable({ rows }: { rows: JSX.Element[] }): JSX.Element {
  return (
    <table class="report-table">
      <thead>
        <tr>
          <th>Verdict</th>
          <th>Model</th>
          <th>Why</th>
        </tr>
      </thead>
      <tbody>{rows}</tbody>
    </table>
  );
}

function ModelRow({ model, anchor }: { model: ModelReport; anchor?: string }): JSX.Element {
  const name = printable(shortName(model.urn));
  const why = leadOf(model)?.message ?? describeVerdict(model);
  return (
    <tr>
      <td>
        <VerdictBadge verdict={model.verdict} />
      </td>
      <td>{anchor ? <a href={`#${anchor}`}>{name}</a> : name}</td>
      <td>{printable(why.length > MAX_MESSAGE_LENGTH ? `${why.slice(0, MAX_MESSAGE_LENGTH)}…` : why)}</td>
    </tr>
  );
}

export function HiddenNotices({ report }: { report: CheckReport }): JSX.Element {
  return (
    <>
      {report.hidden.map((each) => (
        <p class="card report-hidden">
          {each.required && <VerdictBadge verdict="unknown" />} {printable(describeHidden(each))}
        </p>
      ))}
    </>
  );
}

/** When and how the check was made, and what it could not take into account. */
export function ReportNotes({ report }: { report: CheckReport }): JSX.Element {
  const { checkedAt, source, policyHash, failOn, proposals, writeBack } = report;
  return (
    <footer class="report report-notes muted">
      <p>
        Checked by regate as of {formatInstant(Date.parse(checkedAt))}, from {SOURCES[source]}, under policy{' '}
        <code>{policyHash}</code>. Findings block from {failOn} up. This file does not update.
      </p>
      {[...watcherNotes(report), ...baselineNote(report), ...policyNotes(report)].map((note) => (
        <p>{printable(note)}</p>
      ))}
      {proposals && writeBack && <pre>{writeBackText({ proposals, writeBack }, false)}</pre>}
    </footer>
  );
}
