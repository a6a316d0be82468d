import type { Gap } from '../../core/gate/report.ts';
import type { Outcome } from '../../core/gate/trail.ts';
import { distinctBy, groupBy } from '../../core/support/collections.ts';
import { listSome, plural } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { type SharedFinding, groupByCause } from '../../reports/digest.ts';
import type { Operation } from './operation.ts';
import { type Dependant, type ImpactReport, type ModelImpact, isIncomplete } from './report.ts';

// What the text and Markdown reports of an impact both say, as plain words.

const OUTCOMES: Record<Outcome, string> = {
  fixed: 'would be fixed',
  'no-longer-checkable': 'would no longer be checkable',
  changed: 'would change',
  superseded: 'would give way to one further upstream',
  'not-applicable': 'would no longer apply',
  'out-of-scope': 'would leave the scope with its model',
};

export function reasonFor({ decision, models, evidence, failOn }: ImpactReport): string {
  if (decision === 'stop') {
    const blocks = models.some(({ findings }) => findings.added.some(({ blocking }) => blocking));
    return `There would be a new finding ${blocks ? `at or above ${failOn}` : 'of a rule named with --stop-on'}.`;
  }
  if (decision === 'proceed') return 'No model would have a new finding or gap.';
  const isWorse = models.some(({ findings, gaps }) => [...findings.added, ...gaps.added].some(({ waived }) => !waived));
  return [
    ...(isWorse ? ['There would be new findings or gaps, and no new finding that blocks.'] : []),
    ...(evidence.some(isIncomplete) ? ['The evidence is incomplete.'] : []),
  ].join(' ');
}

export function describeChange({ change, policyHash }: ImpactReport): string[] {
  if (change.kind === 'operations') return change.operations.map(describeOperation);
  if (change.kind === 'policy') return [`Policy ${change.policyHash} in place of ${policyHash}`];
  if (change.assets.length === 0)
    return ['The file changes no asset in a way that rules read, apart from times and results'];
  return change.assets.map(
    ({ urn, aspects, columns }) =>
      `${shortName(urn)}: ${aspects.join(', ')}${columns.length > 0 ? ` (${listSome(columns, 5)})` : ''}`,
  );
}

function describeOperation(operation: Operation): string {
  const column = 'column' in operation && operation.column !== undefined ? `#${operation.column}` : '';
  const more =
    'to' in operation ? ` to ${operation.to}` : 'label' in operation ? `: ${shortName(operation.label)}` : '';
  return `${operation.op} ${shortName(operation.dataset)}${column}${more}`;
}

/** The models by the move that their verdict would make. */
export function movesOf(models: readonly ModelImpact[]): { move: string; names: string[] }[] {
  const moveOf = ({ before, after }: ModelImpact): string =>
    before === after ? `still ${after}, for other reasons` : `${before ?? 'no verdict'} → ${after ?? 'no verdict'}`;
  return [...groupBy(models, moveOf)].map(([move, alike]) => ({ move, names: alike.map(({ urn }) => shortName(urn)) }));
}

/** Those that block first, then those that hit the most models. */
export function newCauses(models: readonly ModelImpact[]): SharedFinding[] {
  return groupByCause(models.map(({ urn, findings }) => ({ urn, findings: findings.added }))).sort(
    (a, b) => Number(b.finding.blocking) - Number(a.finding.blocking) || b.models.length - a.models.length,
  );
}

/** Several rules may have one gap, which is told once. */
export function otherNews(models: readonly ModelImpact[]): string[] {
  const describeGap = ({ kind, message, waived, required }: Gap): string =>
    `New ${waived ? 'waived ' : required ? 'required ' : ''}gap ${kind}: ${message}`;
  const lines = models.flatMap(({ urn, findings, gaps, after, onceApplied }) =>
    [
      ...distinctBy(gaps.added, ({ kind, subject }) => kind + subject).map(describeGap),
      ...findings.gone.map(
        ({ rule, kind, subject, outcome }) => `${rule}/${kind} at ${shortName(subject)} ${OUTCOMES[outcome]}.`,
      ),
      ...(after ? gaps.gone : []).map(({ kind, subject }) => `The gap ${kind} at ${shortName(subject)} would be gone.`),
      ...(onceApplied
        ? [
            `With no schema from training time, check will not see this drift afterwards${onceApplied === after ? '' : `, and will say ${onceApplied}`}.`,
          ]
        : []),
    ].map((line) => ({ line, urn })),
  );
  return [...groupBy(lines, ({ line }) => line)].map(([line, alike]) => {
    const names = [...new Set(alike.map(({ urn }) => shortName(urn)))];
    return models.length > 1 ? `${line} (${listSome(names)})` : line;
  });
}

export function radiusOf({ blastRadius }: ImpactReport): { title: string; names: string[] }[] {
  const nameOf = ({ name, columns }: Dependant): string => (columns ? `${name}#${columns.join('+')}` : name);
  const carriersFirst = blastRadius.datasets.toSorted((a, b) => Number(!!b.columns) - Number(!!a.columns));
  const lists: [string, string[]][] = [
    ['Datasets', carriersFirst.map(nameOf)],
    ['Jobs', blastRadius.jobs.map(nameOf)],
    ['Charts', blastRadius.charts.map(nameOf)],
    ['Dashboards', blastRadius.dashboards.map(nameOf)],
    ['Saved queries', blastRadius.queries.map(nameOf)],
    ['Owners to tell', blastRadius.owners.map(({ name }) => name)],
  ];
  return lists
    .filter(([, names]) => names.length > 0)
    .map(([title, names]) => ({ title: `${title} (${names.length})`, names }));
}

export function describeRisk({ risk }: ImpactReport): string {
  const terms = risk.factors.map(({ factor, count, points }) => `${points} for ${factor} (${count})`);
  return `Risk ${risk.score} of 100${terms.length > 0 ? `: ${terms.join(', ')}` : ''}`;
}

export function adviceOf({ advice }: ImpactReport): { title: string; steps: string[] }[] {
  return [
    { title: 'Validation', steps: advice.validation },
    { title: 'Migration', steps: advice.migration },
    { title: 'Rollback', steps: advice.rollback },
  ].filter(({ steps }) => steps.length > 0);
}

export function verdictsTitle({ models }: ImpactReport): string {
  return models.length === 0 ? 'No verdict would change' : `${plural(models.length, 'verdict')} would change`;
}

export function memoryNote({ baselinesConsulted }: ImpactReport): string[] {
  return baselinesConsulted ? [] : ["A watcher's baselines and waivers were not consulted (--state)."];
}
