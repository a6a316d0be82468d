import { z } from 'zod';
import * as shapes from '../../../commands/api/shapes.ts';
import { type HitState, causeIdOf, findingCauseId, gapCauseId, remarkKeyOf } from '../../../core/cause/cause.ts';
import type { HitSummary } from '../../../core/cause/rank.ts';
import { namesSubject } from '../../../core/cause/subject-names.ts';
import { CatalogReader } from '../../../core/facts/catalog.ts';
import { ownersOf } from '../../../core/facts/owners.ts';
import type { Finding, Gap } from '../../../core/gate/report.ts';
import { SEVERITIES } from '../../../core/rules/rule.ts';
import { distinctBy, groupBy } from '../../../core/support/collections.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { didYouMean, listSome } from '../../../core/support/text.ts';
import { isUrn, shortName, tableOrSelf } from '../../../core/urn/urn.ts';
import { readHits } from '../../../store/causes.ts';
import { historyOf } from '../../../store/diff-stream.ts';
import type { State } from '../../../store/state.ts';
import { readVerdicts } from '../../../store/verdicts.ts';
import { within } from '../../../util/loop.ts';
import { CauseSnapshot } from '../../../watcher/cause-index.ts';
import { readSyncStatus } from '../../../watcher/status.ts';
import { facetsOf } from '../fleet-facets.ts';
import { HttpError } from '../http-error.ts';
import { defineRoute } from '../route.ts';
import type { WatcherView } from '../watcher-view.ts';

const { count, instant, named, offset, pageSize, schemaVersion, text, texts } = shapes;
const MAX_NAMED = 10;
const MAX_HISTORY = 50;
const MAX_LOOK_UP_MS = 1000;
const paging = { limit: pageSize(50, 200), offset };
const urn = text.min(1).max(4000).describe('A URN, or a name such as `postgres:crm.customers#postcode`.');

const answer = shapes.component(
  'Cause',
  z.object({
    schemaVersion,
    watcher: shapes.syncStatus,
    subject: text.optional().describe('The URN that the question names.'),
    total: count.describe('The models that have it open.'),
    held: count.describe('Those that the finding blocks, or for which the gap is required.'),
    finding: shapes.finding.optional().describe('As the first model has it.'),
    gap: shapes.gap.optional().describe('As the first model has it.'),
    owners: shapes.owners.optional().describe('Of the subject.'),
    isIncomplete: z.literal(true).optional().describe('DataHub did not answer, so its owners may be missing.'),
    origin: z
      .object({ time: instant, change: z.object({ actor: text, aspect: text.optional(), urn: text }).optional() })
      .optional()
      .describe('When the first model got it, and the edit on its path that came with that, while the diff is kept.'),
    modelOwners: z.array(z.object({ value: text, name: text, models: count })).describe('The ten with the most.'),
    models: z
      .array(
        z.object({
          ...named.shape,
          verdict: shapes.verdict,
          owners: z.array(named),
          deployments: texts,
          remark: z.object({ rule: text, kind: text, subject: text, message: text }),
        }),
      )
      .describe('Those for which it is worst first.'),
    ended: z
      .array(
        z.object({
          outcome: z.enum([...shapes.goneFinding.shape.outcome.options, 'waived', 'replaced']),
          total: count,
          models: texts.describe('The latest ten.'),
          time: instant,
          message: text,
          hiddenBy: z.object({ subject: text, message: text }).optional().describe('The gap that is in the way.'),
        }),
      )
      .describe('What has become of it for the models that lately had it, latest first.'),
  }),
);

export type CauseAnswer = z.output<typeof answer>;

interface Question {
  type: 'finding' | 'gap';
  /** Of a finding. */
  rule?: string;
  /** As it was written. */
  subject?: string;
  hitsIn: (causes: CauseSnapshot, subject?: string) => readonly HitSummary[];
  limit: number;
  offset: number;
}

export const getFindingCause = defineRoute({
  id: 'getFindingCause',
  method: 'get',
  path: '/causes/finding',
  summary: 'The findings of one rule at one subject: the models that they hit, and whom to ask',
  need: 'read',
  query: mapping({ rule: text.min(1).max(200), subject: urn, ...paging }),
  answer,
  handle: ({ query: { rule, subject, ...page }, watcher }) =>
    describeCause(watcher, {
      type: 'finding',
      rule,
      subject,
      hitsIn: (causes, found = subject) => causes.hitsOf(findingCauseId(rule, found)),
      ...page,
    }),
});

export const getGapCause = defineRoute({
  id: 'getGapCause',
  method: 'get',
  path: '/causes/gap',
  summary: 'The gaps at one subject, or of one kind that models have for themselves, and the models that wait for them',
  need: 'read',
  query: mapping({
    subject: urn.optional().describe('Without it, each model itself.'),
    kind: text.max(200).optional().describe('Without it, any.'),
    only: z.literal('required').optional().describe('Only those that make a model unknown, as in an alert.'),
    ...paging,
  }),
  answer,
  handle: ({ query: { subject, kind, only, ...page }, watcher }) =>
    describeCause(watcher, {
      type: 'gap',
      subject,
      hitsIn: (causes, found) =>
        (found === undefined ? causes.ownGaps : causes.hitsOf(gapCauseId(found))).filter(
          (hit) => (kind === undefined || hit.kind === kind) && (!only || hit.holds),
        ),
      ...page,
    }),
});

/** A URN of which there is no record is a cause with no hits, since an old alert may link to it. */
function findSubject(known: readonly string[], written: string): string {
  const matches = known.includes(written) ? [written] : known.filter((subject) => namesSubject(written, subject));
  if (matches.length > 1)
    throw new HttpError(404, `${written} could mean ${listSome(matches, 3, '; ')}. Give one URN.`);
  const [found = isUrn(written) ? written : undefined] = matches;
  if (found) return found;
  throw new HttpError(
    404,
    `There is no record of such a cause at ${written}${didYouMean(written, known.map(shortName))}.`,
  );
}

/** Those that decide a verdict come first, and then the gravest. */
function worstFirst(hits: readonly HitSummary[]): HitSummary[] {
  const rankOf = ({ severity = 'low' }: HitSummary): number => SEVERITIES.indexOf(severity);
  return hits.toSorted((a, b) => Number(b.holds) - Number(a.holds) || rankOf(b) - rankOf(a));
}

async function describeCause(view: WatcherView, question: Question): Promise<CauseAnswer> {
  const { type, hitsIn, limit, offset: start } = question;
  const { state } = view;
  const causes = await view.causes.read();
  const subject = question.subject && findSubject(causes.subjectsOf(question.rule), question.subject);
  const hits = hitsIn(causes, subject);
  const open = groupBy(
    hits.filter((hit) => hit.state === 'open'),
    ({ model }) => model,
  );
  const inFleet = new Map(
    (await view.fleet.rows()).rows.filter(({ urn: model }) => open.has(model)).map((row) => [row.urn, row]),
  );
  const worst = worstFirst([...inFleet.keys()].flatMap((model) => worstFirst(open.get(model) ?? []).slice(0, 1)));
  const rows = worst.flatMap(({ model }) => inFleet.get(model) ?? []);
  const page = rows.slice(start, start + limit);
  const shown = [...worst.slice(0, 1), ...worst.slice(start, start + limit)];
  const stored = await readVerdicts(
    state,
    shown.map(({ model }) => model),
  );
  const [first, ...onPage] = stored.map(({ model, report }, i) => {
    const remarks: (Finding | Gap)[] = report?.[type === 'finding' ? 'findings' : 'gaps'] ?? [];
    const remark = remarks.find((each) => remarkKeyOf(each) === remarkKeyOf(shown[i] as HitSummary));
    return remark && { model, remark, deployments: report?.deployments ?? [] };
  });
  return {
    schemaVersion: 1,
    watcher: await readSyncStatus(state),
    subject,
    total: rows.length,
    held: worst.filter(({ holds }) => holds).length,
    [type]: first?.remark,
    ...(first && (await ownersAt(view, first.remark))),
    origin: first && (await originOf(state, first.model, first.remark)),
    modelOwners: facetsOf(rows).owner.slice(0, MAX_NAMED),
    models: page.flatMap(({ urn: model, name, verdict, owners }, i) => {
      const found = onPage[i];
      if (!found) return [];
      const { rule, kind, subject: own, message } = found.remark;
      return {
        urn: model,
        name,
        verdict,
        owners,
        deployments: found.deployments,
        remark: { rule, kind, subject: own, message },
      };
    }),
    ended: await endingsOf(
      state,
      hits.filter(({ model }) => !open.has(model)),
    ),
  };
}

/** A gap does not carry them. DataHub may have to be asked, and its silence must cost the answer no more than this. */
async function ownersAt(
  view: WatcherView,
  remark: Finding | Gap,
): Promise<Pick<CauseAnswer, 'owners' | 'isIncomplete'>> {
  if ('severity' in remark) return { owners: remark.owners };
  const reader = new CatalogReader(view.catalog(AbortSignal.timeout(MAX_LOOK_UP_MS)));
  return within(
    MAX_LOOK_UP_MS,
    reader.settle(() => ({ owners: ownersOf(reader, remark.subject) })),
  ).catch(() => ({ isIncomplete: true }));
}

/** An edit off the path is not blamed, since it may only have come at the same moment. */
async function originOf(state: State, model: string, remark: Finding | Gap): Promise<CauseAnswer['origin']> {
  const isThis = ({ rule, kind, subject, waived }: Finding | Gap): boolean =>
    !waived && rule === remark.rule && kind === remark.kind && subject === remark.subject;
  const history = await historyOf(state, model, MAX_HISTORY);
  const diff = history.findLast(({ diff: { findings, gaps } }) =>
    [...findings.added, ...gaps.added].some(isThis),
  )?.diff;
  if (!diff) return undefined;
  const latestAt = (urns: string[]): (typeof diff.cause.changes)[number] | undefined =>
    diff.cause.changes.findLast((each) => urns.map(tableOrSelf).includes(tableOrSelf(each.urn)));
  const change = latestAt([remark.subject]) ?? latestAt('path' in remark ? remark.path : []);
  return {
    time: diff.time,
    change: change?.actor === undefined ? undefined : { actor: change.actor, aspect: change.aspect, urn: change.urn },
  };
}

/** Each model counts once, by the hit that Slack would have told of. */
function endingsOf(state: State, hits: readonly HitSummary[]): Promise<CauseAnswer['ended']> {
  const latestFirst = (some: readonly HitSummary[]): HitSummary[] => some.toSorted((a, b) => b.since - a.since);
  const telling = distinctBy(worstFirst(latestFirst(hits)), ({ model }) => model);
  return Promise.all(
    [...groupBy(latestFirst(telling), (hit) => hit.state).values()].map(async (alike) => {
      const [latest] = alike;
      const stored = await readHits(state, causeIdOf({ trail: latest, severity: latest.severity }), latest.model);
      const { message = '', hiddenBy } = stored.find(({ trail }) => remarkKeyOf(trail) === remarkKeyOf(latest)) ?? {};
      return {
        outcome: latest.state as Exclude<HitState, 'open'>,
        total: alike.length,
        models: alike.slice(0, MAX_NAMED).map(({ model }) => model),
        time: new Date(latest.since).toISOString(),
        message,
        hiddenBy,
      };
    }),
  );
}
