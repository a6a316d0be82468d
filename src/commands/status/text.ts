import { describeHidden } from '../../core/gate/hidden.ts';
import type { Finding, Gap } from '../../core/gate/report.ts';
import { listSome, plural, printableLines } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import { describeAspect } from '../../reports/aspect-words.ts';
import { waiverNews } from '../../reports/waiver-news.ts';
import type { Diff } from '../../store/diff-stream.ts';
import type { StoredWaiver } from '../../store/stored-waivers.ts';
import type { StatusReport } from './report.ts';

/** The watcher notes that it is level every second or so. */
const USUAL_LAG_SECONDS = 30;

export function statusText(status: StatusReport): string {
  const { phase, lagSeconds, behind, policyHash, verdicts, unchecked, due, resyncedAt, rebuilt, processes } = status;
  const when = (time: string): string => formatInstant(Date.parse(time));
  const counts = Object.entries(verdicts).map(([verdict, count]) => `${count} ${verdict}`);
  const warning = (lagSeconds ?? 0) > USUAL_LAG_SECONDS ? '; the watcher is behind, or not running' : '';
  return printableLines([
    `Models   ${counts.join(', ')}${unchecked > 0 ? `; ${unchecked} not yet checked` : ''}${due > 0 ? `; ${due} due` : ''}`,
    `Lag      ${phase === 'ready' ? `${lagSeconds} s${warning}` : `still loading (${phase})`}`,
    `Current  ${status.current ? 'yes' : `no: ${status.reasons.join('; ')}`}`,
    ...(status.failing.length > 0
      ? [
          `Failing  ${listSome(status.failing.map(shortName), 5)} cannot be checked; any verdict is an earlier one, and the log says why`,
        ]
      : []),
    ...(behind ? [`Behind   since ${when(behind.since)}: ${behind.reason}`] : []),
    ...status.hidden.map((hidden) => `Withheld ${describeHidden({ ...hidden, required: hidden.type === 'mlModel' })}`),
    `Policy   ${policyHash ?? 'not yet published'}`,
    ...(status.policyRefused
      ? [`    The changed policy is refused, and this one stays in force: ${status.policyRefused}`]
      : []),
    `Resync   ${resyncedAt ? `last at ${when(resyncedAt)}` : 'not yet'}; ${plural(status.repairs, 'repair')} and ${plural(status.setAside, 'record')} set aside so far`,
    ...(rebuilt ? [`Rebuilt  at ${when(rebuilt.at)}, since Redis was ${rebuilt.because}`] : []),
    processes.length > 0 ? 'Processes' : 'Processes: none is running',
    ...processes.flatMap(({ id, roles, problems }) => [
      `  ${id}  ${roles.join(', ')}`,
      ...problems.map((problem) => `    ${problem}`),
    ]),
    'Outputs',
    ...status.outputs.flatMap(({ name, undelivered, problems }) => [
      `  ${name.padEnd(8)} ${undelivered === 0 ? 'up to date' : `${undelivered} undelivered`}`,
      ...(problems.length > 0 ? [`    failing: ${listSome(problems, 3, '; ')}`] : []),
    ]),
  ]);
}

export function historyText(diffs: readonly Diff[], waivers: readonly StoredWaiver[]): string {
  const nameOf = ({ rule, kind, waived }: Finding | Gap): string => `${waived ? 'waived ' : ''}${rule}/${kind}`;
  const hasSeveral = diffs.some(({ model }) => model !== diffs[0]?.model);
  return printableLines(
    diffs.flatMap((diff) => {
      const { model, time, before, after, findings, gaps, cause } = diff;
      const change = cause.changes.at(-1);
      const why = change
        ? `${shortName(change.actor ?? 'someone')} changed ${describeAspect(change.aspect)} of ${shortName(change.urn)}`
        : cause.kind;
      return [
        `${formatInstant(Date.parse(time))}  ${hasSeveral ? `${shortName(model)}  ` : ''}${before ?? 'new'} → ${after ?? 'out of scope'}  (${why})`,
        ...waiverNews(diff, waivers).map((news) => `  ${news}`),
        ...findings.added.map((each) => `  + ${each.severity} ${nameOf(each)}  ${each.message}`),
        ...findings.gone.map(
          (each) => `  - ${each.severity} ${nameOf(each)} at ${shortName(each.subject)}: ${each.outcome}`,
        ),
        ...gaps.added.map((each) => `  + not checked ${nameOf(each)}  ${each.message}`),
        ...gaps.gone.map((each) => `  - not checked ${nameOf(each)} at ${shortName(each.subject)}`),
      ];
    }),
  );
}
