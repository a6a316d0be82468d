import { MAX_OVERRIDE_MS, type Obstacle, type Override, type WrittenOverride } from '../policy/break-glass.ts';
import { type Terms, checkTerms, toTheSecond, writtenTime } from '../policy/terms.ts';
import { type Severity, isAtLeast } from '../rules/rule.ts';
import { compareText, groupBy } from '../support/collections.ts';
import { formatDuration } from '../support/duration.ts';
import { SetupError } from '../support/errors.ts';
import { shortName } from '../urn/urn.ts';
import type { CitedHidden } from './hidden.ts';
import { type Gating, allObstacles, shownObstacles } from './obstacles.ts';
import { type ModelReport, type Verdict, worstVerdict } from './report.ts';

/** The machine that granted an override may be this far ahead of the one that checks. */
const CLOCK_SKEW_MS = 300_000;

export interface OverrideRequest extends Terms {
  /** For a check that is run with another threshold than the reports were made with. */
  failOn?: Severity;
}

/** An override that bears on a model in a report. Only one that is `applied` changes the exit code. */
export interface CitedOverride extends Override {
  /** `outgrown`: something that it does not cover holds the model up. */
  status: 'applied' | 'expired' | 'outgrown';
  uncovered: Obstacle[];
}

/** One for each model, covering what holds it up now. Refuses bad terms, and a model that nothing holds up. */
export async function draftOverrides(
  reports: readonly ModelReport[],
  request: OverrideRequest,
  gating: Gating,
  now: number,
): Promise<WrittenOverride[]> {
  const { terms, endsAt } = checkTerms(request, now);
  const grantedAt = toTheSecond(now);
  if (endsAt - grantedAt > MAX_OVERRIDE_MS)
    throw new SetupError(
      `An override lasts ${formatDuration(MAX_OVERRIDE_MS)} at most; to accept a finding for longer, waive it.`,
    );
  const drafts: WrittenOverride[] = [];
  for (const report of reports) {
    const covers = await allObstacles(report, gating, now, request.failOn);
    const { reason, by, expires } = terms;
    if (covers.length > 0)
      drafts.push({ model: report.urn, covers, reason, by, granted: writtenTime(grantedAt), expires });
  }
  // A registered model is named for whichever of its versions are held up.
  const heldUp = new Set(
    reports.filter(({ urn }) => drafts.some(({ model }) => model === urn)).map(({ urn, group }) => group ?? urn),
  );
  const free = reports.find(({ urn, group }) => !heldUp.has(group ?? urn));
  if (free)
    throw new SetupError(`There is nothing to override: the verdict on ${shortName(free.urn)} is ${free.verdict}.`);
  return drafts;
}

/** The same report with `overrides`: how they stand at its `checkedAt`, one for each model at most. No verdict changes. */
export async function applyOverrides<Report extends { checkedAt: string; models: readonly ModelReport[] }>(
  report: Report,
  overrides: readonly Override[],
  gating: Gating,
): Promise<Report & { overrides: CitedOverride[] }> {
  const now = Date.parse(report.checkedAt);
  const byModel = groupBy(
    overrides.filter(({ granted }) => Date.parse(granted) <= now + CLOCK_SKEW_MS),
    ({ model }) => model,
  );
  const standings: CitedOverride[] = [];
  for (const model of report.models) {
    const own = byModel.get(model.urn);
    if (!own) continue;
    const isAnyInForce = own.some(({ expires }) => Date.parse(expires) > now);
    const standing = cited(isAnyInForce ? await allObstacles(model, gating, now) : shownObstacles(model), own, now);
    if (standing) standings.push(standing);
  }
  return { ...report, overrides: standings };
}

/** What the exit code goes by: the worst verdict that no override is applied to, or `warn` if there is none. */
export function decidingVerdict({
  models,
  hidden,
  overrides,
}: {
  hidden?: readonly CitedHidden[];
  models: readonly ModelReport[];
  overrides: readonly CitedOverride[];
}): Verdict {
  const excused = new Set(overrides.filter(({ status }) => status === 'applied').map(({ model }) => model));
  return worstVerdict(
    models.map((model) => (excused.has(model.urn) ? { ...model, verdict: 'warn' } : model)),
    hidden,
  );
}

function cited(obstacles: Obstacle[], overrides: Override[], now: number): CitedOverride | undefined {
  const standings = overrides
    .map((override): CitedOverride => {
      const uncovered = obstacles.filter((obstacle) => !override.covers.some((each) => covers(each, obstacle)));
      const status = Date.parse(override.expires) <= now ? 'expired' : uncovered.length > 0 ? 'outgrown' : 'applied';
      return { ...override, status, uncovered };
    })
    // One that has expired and was about something else is no news.
    .filter(({ status, uncovered }) => obstacles.length > (status === 'expired' ? uncovered.length : 0))
    .sort((a, b) => compareText(b.expires, a.expires) || compareText(a.id, b.id));
  return standings.find(({ status }) => status === 'applied') ?? standings[0];
}

/** A finding that has become graver, or stands for another assertion, metric or incident, is not the one that was accepted. */
function covers(accepted: Obstacle, { rule, kind, subject, severity, items }: Obstacle): boolean {
  return (
    accepted.rule === rule &&
    accepted.kind === kind &&
    accepted.subject === subject &&
    (accepted.severity && severity ? isAtLeast(accepted.severity, severity) : accepted.severity === severity) &&
    (!accepted.items || (items?.every((item) => accepted.items?.includes(item)) ?? false))
  );
}
