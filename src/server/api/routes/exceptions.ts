import { z } from 'zod';
import { grantStatus, storedOverride, storedWaiver } from '../../../commands/api/grant-shapes.ts';
import { modelName, repeatable, schemaVersion, severity, text } from '../../../commands/api/shapes.ts';
import type { Gating } from '../../../core/gate/obstacles.ts';
import type { Identity } from '../../../core/policy/approvals.ts';
import { mapping } from '../../../core/support/schemas.ts';
import type { GrantStatus } from '../../../store/grants.ts';
import type { State } from '../../../store/state.ts';
import { listOverrides } from '../../../store/stored-overrides.ts';
import { listWaivers } from '../../../store/stored-waivers.ts';
import { REVIEWS, type Reviews } from '../../../watcher/grant-reviews.ts';
import { type Granting, grantOverrides, grantWaivers } from '../../../watcher/grants.ts';
import type { Caller } from '../access.ts';
import { HttpError } from '../http-error.ts';
import { type Route, defineRoute } from '../route.ts';
import { WatcherView } from '../watcher-view.ts';

const by = text
  .optional()
  .describe('Who answers for it. Only with REGATE_API_TOKEN is it needed, and then taken on trust.');
const attribution = { by, reason: text };
const terms = { ...attribution, expires: text.describe('A date, an ISO 8601 time, or a duration such as 30d.') };
const models = z.array(modelName).min(1).max(100);

interface Family<Stored, Request> {
  noun: 'Waiver' | 'Override';
  stored: z.ZodType<Stored>;
  request: z.ZodType<Request>;
  granting: string;
  list(state: State): Promise<NoInfer<Stored>[]>;
  grant(
    granting: Granting,
    request: NoInfer<Request> & { by: string },
    open: () => Promise<Gating>,
  ): Promise<NoInfer<Stored>[]>;
  reviews: Reviews<NoInfer<Stored>>;
}

/** A name that was checked wins over whatever the request says. */
function nameOf({ identity }: Caller, given: string | undefined): string {
  const name = identity?.name ?? given;
  if (name === undefined)
    throw new HttpError(400, 'Wrong body at by: missing, and REGATE_API_TOKEN does not show who holds it.');
  return name;
}

function grantingBy({ identity }: Caller, { state, audit }: WatcherView): Granting {
  return { state, audit, identity };
}

function routesOf<Stored extends GrantStatus, Request extends { by?: string }>(
  family: Family<Stored, Request>,
): Route[] {
  const noun = family.noun.toLowerCase();
  const key = `${noun}s`;
  const answer = z.object({ schemaVersion, [key]: z.array(family.stored) });
  const listing = (stored: Stored[]): z.output<typeof answer> => ({ schemaVersion: 1, [key]: stored });
  const found = (id: string, stored: Stored | undefined): z.output<typeof answer> => {
    if (!stored) throw new HttpError(404, `No stored ${noun} has the id ${id}.`);
    return listing([stored]);
  };
  const params = z.object({ id: text.max(100) });
  return [
    defineRoute({
      id: `list${family.noun}s`,
      method: 'get',
      path: `/${key}`,
      summary: `The ${key} that the watcher keeps, oldest first; not those in its policy`,
      need: 'read',
      query: mapping({ status: repeatable(grantStatus) }),
      answer,
      handle: async ({ query, watcher: { state } }) =>
        listing((await family.list(state)).filter((each) => query.status?.includes(each.status) ?? true)),
    }),
    defineRoute({
      id: `grant${family.noun}s`,
      method: 'post',
      path: `/${key}`,
      summary: family.granting,
      need: 'change',
      body: family.request,
      status: 201,
      answer,
      async handle({ body, caller, watcher, signal }) {
        const request = { ...body, by: nameOf(caller, body.by) };
        return listing(await family.grant(grantingBy(caller, watcher), request, () => watcher.gating(signal)));
      },
    }),
    defineRoute({
      id: `approve${family.noun}`,
      method: 'post',
      path: `/${key}/{id}/approve`,
      summary: `Puts in force a pending ${noun} that someone else has asked for`,
      need: 'approve',
      params,
      body: mapping({ by: text.optional().describe('Ignored.'), reason: text.optional() }),
      isBodyOptional: true,
      answer,
      async handle({ params: { id }, body, caller, watcher }) {
        const granting = { ...grantingBy(caller, watcher), identity: caller.identity as Identity };
        return found(id, await family.reviews.approve(granting, id, body.reason));
      },
    }),
    defineRoute({
      id: `revoke${family.noun}`,
      method: 'post',
      path: `/${key}/{id}/revoke`,
      summary: `Ends a stored ${noun} for good, or turns down a pending one; its record stays`,
      need: 'change',
      params,
      body: mapping(attribution),
      answer,
      async handle({ params: { id }, body, caller, watcher }) {
        const attributed = { by: nameOf(caller, body.by), reason: body.reason };
        return found(id, await family.reviews.revoke(grantingBy(caller, watcher), id, attributed));
      },
    }),
  ];
}

export const waiverRoutes = routesOf({
  noun: 'Waiver',
  stored: storedWaiver,
  request: mapping({
    models: z.union([models, z.literal('all')], 'expected a list of up to 100 models, or "all"'),
    rule: text.optional(),
    kind: text.optional(),
    subject: text.optional(),
    gaps: z.boolean().optional().describe('Gaps too. Otherwise a gap is waived only where `kind` names it.'),
    ...terms,
  }),
  granting: "Waives those of the models' present findings that match, one waiver for each cause",
  list: listWaivers,
  grant: grantWaivers,
  reviews: REVIEWS.waivers,
});

export const overrideRoutes = routesOf({
  noun: 'Override',
  stored: storedOverride,
  request: mapping({
    models,
    failOn: severity.optional().describe("For a check with another threshold than the watcher's."),
    ...terms,
  }),
  granting: 'Lets `check` exit with 0 for what holds these models up now; their verdicts stay',
  list: listOverrides,
  grant: grantOverrides,
  reviews: REVIEWS.overrides,
});
