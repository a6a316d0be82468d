import { z } from 'zod';
import * as shapes from '../../../commands/api/shapes.ts';
import { mayServe, nextStepAmong } from '../../../core/gate/column-level.ts';
import { sortedUnique } from '../../../core/support/collections.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { wordsTest } from '../../../core/support/text.ts';
import { shortName } from '../../../core/urn/urn.ts';
import { readCoverageTrend } from '../../../store/coverage-trend.ts';
import { readVerdicts } from '../../../store/verdicts.ts';
import { readSyncStatus } from '../../../watcher/status.ts';
import type { FleetRow } from '../fleet-row.ts';
import { defineRoute } from '../route.ts';

const { count, offset, pageSize, repeatable, schemaVersion, text, texts } = shapes;
const paging = { limit: pageSize(50, 200), offset };

const ranking = {
  schemaVersion,
  watcher: shapes.syncStatus,
  fleet: z
    .object({ models: count, withGaps: count.describe('Those with an open gap, which may hide findings.') })
    .describe('The models with a verdict.'),
  total: count.describe('Those that match, on all pages.'),
  rules: texts.describe('The values of the filter `rule`.'),
};

const causesAnswer = z.object({
  ...ranking,
  causes: z.array(
    z.object({
      rule: text,
      subject: text,
      severity: shapes.severity.describe('The worst that it has for any model.'),
      models: count,
      blocked: count.describe('The models that it blocks.'),
      message: text.optional().describe('As worded for one of them.'),
      owners: shapes.owners.optional(),
    }),
  ),
});

const share = {
  serving: count.describe('The versions that serve, or of which nothing says that they do not.'),
  checked: count.describe('Those whose data is followed column by column, all the way.'),
};
const coverageAnswer = z.object({
  ...ranking,
  links: z.array(shapes.missingLink),
  columnLevel: z.object({
    ...share,
    trend: z.array(z.object({ time: shapes.instant, ...share })).describe('Oldest first. Each holds until the next.'),
    nextStep: z
      .object({
        kind: text,
        subject: text.nullable(),
        fix: text,
        models: count.describe('The serving versions that need it.'),
        gain: count.describe('Those for which nothing else is known to be missing.'),
      })
      .optional(),
  }),
});

export type CausesAnswer = z.output<typeof causesAnswer>;
export type CoverageAnswer = z.output<typeof coverageAnswer>;

export const listCauses = defineRoute({
  id: 'listCauses',
  method: 'get',
  path: '/causes',
  summary: 'The open findings by rule and subject, ranked by the models they hit; a blocked one counts as ten',
  need: 'read',
  query: mapping({
    q: text.max(200).optional().describe("Words, each of which the subject's name or URN must hold."),
    rule: repeatable(text),
    only: z.literal('blocking').optional().describe('Only those that block a model.'),
    ...paging,
  }),
  answer: causesAnswer,
  async handle({ query: { q, rule, only, limit, offset: start }, watcher: { state, fleet, causes } }) {
    const [{ rows }, { ranked: all }] = await Promise.all([fleet.rows(), causes.read()]);
    const hasWords = wordsTest(q);
    const matching = all.filter(
      (cause) =>
        (!rule || rule.includes(cause.rule)) &&
        (!only || cause.blocked > 0) &&
        hasWords(() => `${shortName(cause.subject)} ${cause.subject}`),
    );
    const page = matching.slice(start, start + limit);
    const samples = await readVerdicts(state, sortedUnique(page.map(({ sample }) => sample)));
    return {
      schemaVersion: 1,
      watcher: await readSyncStatus(state),
      fleet: sizeOf(rows),
      total: matching.length,
      rules: sortedUnique(new Set(all.map((cause) => cause.rule))),
      causes: page.map(({ sample, ...cause }) => {
        const finding = samples
          .find(({ model }) => model === sample)
          ?.report?.findings.find((each) => !each.waived && each.rule === cause.rule && each.subject === cause.subject);
        return { ...cause, message: finding?.message, owners: finding?.owners };
      }),
    } as const;
  },
});

export const listMissingLinks = defineRoute({
  id: 'listMissingLinks',
  method: 'get',
  path: '/coverage',
  summary: 'The open gaps by what is missing, and the share of serving versions that are checked at column level',
  need: 'read',
  query: mapping({
    q: text.max(200).optional().describe("Words, each of which the kind or the subject's name or URN must hold."),
    rule: repeatable(text),
    ...paging,
  }),
  answer: coverageAnswer,
  async handle({ query: { q, rule, limit, offset: start }, watcher: { state, fleet, causes } }) {
    const [{ rows }, { missingLinks: all }] = await Promise.all([fleet.rows(), causes.read()]);
    const hasWords = wordsTest(q);
    const matching = all.filter(
      ({ kind, subject, rules }) =>
        (!rule || rule.some((id) => rules.includes(id))) &&
        hasWords(() => (subject === null ? kind : `${kind} ${shortName(subject)} ${subject}`)),
    );
    return {
      schemaVersion: 1,
      watcher: await readSyncStatus(state),
      fleet: sizeOf(rows),
      total: matching.length,
      rules: sortedUnique(new Set(all.flatMap(({ rules }) => rules))),
      links: matching.slice(start, start + limit),
      columnLevel: { ...columnLevelOf(rows), trend: await readCoverageTrend(state) },
    } as const;
  },
});

function sizeOf(rows: readonly FleetRow[]): CausesAnswer['fleet'] {
  return { models: rows.length, withGaps: rows.filter(({ gaps }) => gaps > 0).length };
}

function columnLevelOf(rows: readonly FleetRow[]): Omit<CoverageAnswer['columnLevel'], 'trend'> {
  const steps = rows.filter(mayServe).map(({ coverageSteps }) => coverageSteps);
  return {
    serving: steps.length,
    checked: steps.filter(({ length }) => length === 0).length,
    nextStep: nextStepAmong(steps),
  };
}
