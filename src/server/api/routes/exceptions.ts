import { z } from 'zod';
import {
  component,
  modelName,
  override,
  repeatable,
  schemaVersion,
  severity,
  text,
  texts,
} from '../../../commands/api/shapes.ts';
import type { Audit } from '../../../core/gate/audit.ts';
import type { Gating } from '../../../core/gate/obstacles.ts';
import type { Attribution } from '../../../core/policy/terms.ts';
import { mapping } from '../../../core/support/schemas.ts';
import type { GrantStatus } from '../../../store/grants.ts';
import type { State } from '../../../store/state.ts';
import { listOverrides, revokeOverride } from '../../../store/stored-overrides.ts';
import { listWaivers, revokeWaiver } from '../../../store/stored-waivers.ts';
import { grantOverrides, grantWaivers } from '../../../watcher/grants.ts';
import { HttpError } from '../http-error.ts';
import { type Route, defineRoute } from '../route.ts';

const status = z.enum(['active', 'expired', 'revoked']);
const standing = { status, revoked: z.object({ by: text, reason: text, at: text }).optional() };
const attribution = { by: text.describe('Who answers for it. The API takes this on trust.'), reason: text };
const terms = { ...attribution, expires: text.describe('A date, an ISO 8601 time, or a duration such as 30d.') };
const models = z.array(modelName).min(1).max(100);

const storedWaiver = component(
  'StoredWaiver',
  z.object({
    id: text,
    rule: text,
    kind: text.optional(),
    subject: text.optional(),
    model: z.object({ urn: texts }),
    reason: text,
    by: text,
    granted: text.optional(),
    expires: text,
    ...standing,
  }),
);

interface Family<Stored, Request> {
  noun: 'Waiver' | 'Override';
  stored: z.ZodType<Stored>;
  request: z.ZodType<Request>;
  granting: string;
  list(state: State): Promise<NoInfer<Stored>[]>;
  grant(state: State, audit: Audit, request: NoInfer<Request>, open: () => Promise<Gating>): Promise<NoInfer<Stored>[]>;
  revoke(state: State, audit: Audit, id: string, attribution: Attribution): Promise<NoInfer<Stored> | undefined>;
}

function routesOf<Stored extends GrantStatus, Request>(family: Family<Stored, Request>): Route[] {
  const noun = family.noun.toLowerCase();
  const key = `${noun}s`;
  const answer = z.object({ schemaVersion, [key]: z.array(family.stored) });
  const listing = (stored: Stored[]): z.output<typeof answer> => ({ schemaVersion: 1, [key]: stored });
  return [
    defineRoute({
      id: `list${family.noun}s`,
      method: 'get',
      path: `/${key}`,
      summary: `The ${key} that the watcher keeps, oldest first; not those in its policy`,
      need: 'read',
      query: mapping({ status: repeatable(status) }),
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
      handle: async ({ body, watcher, signal }) =>
        listing(await family.grant(watcher.state, watcher.audit, body, () => watcher.gating(signal))),
    }),
    defineRoute({
      id: `revoke${family.noun}`,
      method: 'post',
      path: `/${key}/{id}/revoke`,
      summary: `Ends a stored ${noun} for good; its record stays`,
      need: 'change',
      params: z.object({ id: text.max(100) }),
      body: mapping(attribution),
      answer,
      async handle({ params: { id }, body, watcher: { state, audit } }) {
        const revoked = await family.revoke(state, audit, id, body);
        if (!revoked) throw new HttpError(404, `No stored ${noun} has the id ${id}.`);
        return listing([revoked]);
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
  revoke: revokeWaiver,
});

export const overrideRoutes = routesOf({
  noun: 'Override',
  stored: component('StoredOverride', override.extend(standing)),
  request: mapping({
    models,
    failOn: severity.optional().describe("For a check with another threshold than the watcher's."),
    ...terms,
  }),
  granting: 'Lets `check` exit with 0 for what holds these models up now; their verdicts stay',
  list: listOverrides,
  grant: grantOverrides,
  revoke: revokeOverride,
});
