import { z } from 'zod';
import { VERDICTS } from '../../core/gate/report.ts';
import { LABEL_ORIGINS } from '../../core/lineage/declarations.ts';
import { INPUT_ORIGINS } from '../../core/lineage/worked-out.ts';
import { SEVERITIES } from '../../core/rules/rule.ts';

// The shapes that several answers share. The compiler holds each route's answer against its shape.

/** Those that the OpenAPI document lists by name. */
export const components = new Map<z.ZodType, string>();

export function component<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.set(schema, id);
  return schema;
}

export const text = z.string();
export const texts = z.array(text);
export const count = z.int().nonnegative();
export const instant = z.iso.datetime();
export const schemaVersion = z.literal(1);
export const verdict = z.enum(VERDICTS);
export const severity = z.enum(SEVERITIES);
export const modelName = z
  .string()
  .min(1)
  .max(1000)
  .describe("A version's URN or name, a registered model's, churn@champion or models:/churn/3.");

export const named = z.object({ urn: text, name: text });
export const offset = z.coerce.number().int().nonnegative().default(0).describe('How many to pass over.');

export const failure = component(
  'Failure',
  z.object({
    error: text.describe('One sentence that names the cause.'),
    parameter: text.optional().describe('The part of the query that is wrong.'),
  }),
);

export const syncStatus = component(
  'SyncStatus',
  z.object({
    current: z.boolean(),
    reasons: texts.describe('Why it is not current.'),
    lagSeconds: count.nullable().describe('Since it was last level with the change log.'),
    rebuilding: z.boolean().describe('It is loading the catalog, for the first time or again.'),
    unchecked: count.describe('Models that are yet to be gated for the first time.'),
  }),
);

export const hidden = z
  .object({ type: text, count: count.nullable(), total: count.nullable() })
  .describe(
    'The entities of a type that the token may not list. The numbers are null where the whole type is withheld.',
  );

export const watcherSight = syncStatus.extend({
  withheld: texts.describe('The entity types of which its token may not read all.'),
});

export const modelCurrency = component(
  'ModelSyncStatus',
  z.object({
    current: z.boolean().describe('The watcher is current, and the model is neither pending nor failing.'),
    pending: z.boolean().describe('It waits to be gated again.'),
    failing: z.boolean().describe('The last attempt to gate it failed.'),
    gatedAt: instant.nullable(),
  }),
);

export const citedWaiver = component('CitedWaiver', z.object({ id: text, reason: text, by: text, expires: instant }));

export const owners = z.object({
  urns: texts,
  names: texts,
  source: z.enum(['own', 'sibling', 'group', 'job', 'container', 'domain']),
});

export const version = {
  group: text.nullable().describe('The registered model that it is a version of.'),
  serving: z.boolean().nullable().describe('Null where nothing says which version serves.'),
};

const remark = {
  rule: text,
  kind: text,
  subject: text.describe('The URN at fault.'),
  message: text.describe('For people, like `fix`. The wording may change.'),
  fix: text,
  items: texts
    .optional()
    .describe('The assertions, metrics, incidents, settings or parts of a model card that it stands for.'),
  waived: z.boolean(),
  waiver: citedWaiver.optional().describe('Its `id`, `reason`, `by` and `expires`.'),
  expiredWaiver: citedWaiver.optional().describe('One that would cover it, had it not expired.'),
};

export const finding = component(
  'Finding',
  z.object({
    ...remark,
    severity,
    blocking: z.boolean().describe('Not waived, and at or above `failOn`.'),
    guess: z.literal(true).optional().describe("It rests on a guess at the model's inputs or label."),
    path: texts.describe('From the subject to the model.'),
    labelPath: texts.optional().describe('From the subject to the label.'),
    inputs: texts.optional().describe('Every known input that the subject reaches.'),
    edges: z
      .array(z.object({ from: text, to: text, owners: owners.optional() }))
      .optional()
      .describe('The lineage to cut, all of it. An edge to the model is an input to remove.'),
    modelOwners: owners.optional(),
    evidenceTime: text
      .nullable()
      .describe('Of the last write, failed run or incident, or else when DataHub recorded the metadata.'),
    owners: owners.optional().describe("The subject's `urns` and `names`, and their `source`."),
  }),
);

export const goneFinding = component(
  'GoneFinding',
  finding.extend({
    outcome: z.enum(['fixed', 'no-longer-checkable', 'changed', 'superseded', 'not-applicable', 'out-of-scope']),
  }),
);

export const gap = component(
  'Gap',
  z.object({
    ...remark,
    required: z.boolean().describe('Unless waived, it makes the verdict `unknown`.'),
    columns: texts.optional(),
    siblings: texts.optional().describe("The other URNs of the subject's table."),
  }),
);

export const modelReport = component(
  'ModelReport',
  z.object({
    urn: text,
    ...version,
    aliases: texts.optional(),
    teams: texts.optional().describe('The groups of people that own it.'),
    verdict,
    rules: z
      .record(text, z.enum(['fail', 'unknown', 'pass', 'skipped']))
      .describe('By id: `fail`, `unknown`, `pass` or `skipped`. Waived findings and gaps do not count.'),
    upstreamDatasets: texts,
    assumedSources: texts.describe('Tables taken as sources, having no recorded upstream.'),
    inputs: z.array(z.object({ urn: text, origin: z.enum(INPUT_ORIGINS) })).describe('Each `urn` with its `origin`.'),
    deployments: texts,
    label: text.optional(),
    labelOrigin: z.enum(LABEL_ORIGINS).optional(),
    trained: z
      .object({ at: text, source: z.enum(['run', 'job', 'created', 'date', 'materialisation']) })
      .optional()
      .describe('The training time `at`, and its `source`.'),
    judged: z.record(text, texts.optional()).describe('The metrics that were compared with the serving version.'),
    findings: z.array(finding),
    gaps: z.array(gap),
  }),
);

export const verdictChange = z.object({
  model: text,
  ...z.object(version).partial().shape,
  before: verdict.nullable().describe('Null for a first verdict.'),
  after: verdict.nullable().describe('Null once the model is deleted or out of scope.'),
  findings: z
    .object({ added: z.array(finding), gone: z.array(goneFinding) })
    .describe('Those `added`, and those `gone`, each with its `outcome`.'),
  gaps: z.object({ added: z.array(gap), gone: z.array(gap) }).describe('Those `added` and `gone`.'),
});

export const diff = component(
  'Diff',
  z.object({
    id: text,
    schemaVersion,
    time: instant,
    ...verdictChange.shape,
    cause: z
      .object({
        kind: z.enum(['first-check', 'rebuild', 'change', 'policy', 'time', 'waiver', 'resync']),
        changes: z.array(
          z.object({
            urn: text,
            aspect: text.optional(),
            changeType: text.optional(),
            actor: text.optional(),
            time: text.optional(),
            topic: text,
            partition: count.optional(),
            offset: text.optional(),
          }),
        ),
      })
      .describe('Its `kind`, and up to ten of the latest `changes` to what the model reads.'),
  }),
);

const obstacle = z.object({
  rule: text,
  kind: text,
  subject: text,
  severity: severity.optional(),
  items: texts.optional(),
});

export const override = z.object({
  id: text,
  model: text,
  covers: z.array(obstacle),
  reason: text,
  by: text,
  granted: text,
  expires: text,
});

const citedOverride = override.extend({
  status: z.enum(['applied', 'expired', 'outgrown']),
  uncovered: z.array(obstacle),
});

export const modelLineage = z.object({
  schemaVersion,
  watcher: syncStatus,
  model: text,
  graph: z.object({
    nodes: z
      .array(z.object({ urn: text, siblings: texts.optional().describe('The other URNs of a table.') }))
      .describe('The model, then the tables, features, jobs and runs behind it and its label.'),
    edges: z.array(z.tuple([count, count])).describe('Positions in `nodes`, in the direction that data flows.'),
    owners: z.record(text, owners.optional()).describe('By URN, of the model and of the subjects of up to 50 gaps.'),
  }),
  overrides: z.array(citedOverride).describe('The one that bears on the stored verdict, if any.'),
  uiUrl: text.nullable().describe("The address of DataHub's UI, if it is configured."),
});

const listedWaiver = citedWaiver.extend({ rule: text, kind: text.optional(), subject: text.optional() });

export const missingLink = z.object({
  kind: text,
  subject: text.nullable(),
  rules: texts,
  models: count,
  unknown: count.describe('Those that it leaves unknown.'),
  blocked: count.describe('Those that need it too, but that a finding blocks.'),
  fix: text,
});

export const checkReport = component(
  'CheckReport',
  z.object({
    schemaVersion,
    source: z.literal('watcher'),
    checkedAt: instant,
    baselinesConsulted: z.boolean().describe('True with `--state` or `--server`.'),
    policyHash: text,
    failOn: severity,
    verdict: verdict.describe('The worst.'),
    models: z.array(modelReport).describe('Empty only if models are hidden.'),
    hidden: z
      .array(hidden.extend({ required: z.boolean().describe('It makes the verdict `unknown` at best.') }))
      .describe('By `type`, the `count` of a `total` that the token may not list.'),
    coverage: z
      .array(missingLink)
      .describe(
        'Open gaps by `kind` and `subject`, with their `models`, and how many of those are `unknown` or `blocked`.',
      ),
    waivers: z
      .object({ expired: z.array(listedWaiver), unused: z.array(listedWaiver) })
      .describe("The policy's `expired` and `unused` ones."),
    overrides: z
      .array(citedOverride)
      .describe('Those of failing models, each with its `status` and what is `uncovered`.'),
    unmatchedDeclarations: z
      .array(z.record(text, texts.optional()))
      .describe("Entries under the policy's `models` that select nothing."),
    unmatchedTeams: texts.optional().describe("Teams' files that apply to no model."),
    watcher: watcherSight.describe('With `--server`: how current it is, and the types `withheld` from its token.'),
  }),
);

/** A parameter of a query that may be repeated. */
export function repeatable<T>(item: z.ZodType<T>): z.ZodOptional<z.ZodType<T[]>> {
  return z.preprocess((value) => [value].flat(), z.array(item).max(100)).optional();
}

export function pageSize(usual: number, most: number): z.ZodDefault<z.ZodType<number>> {
  return z.coerce.number().int().min(1).max(most).default(usual);
}

export const nextPage = text.nullable().describe('The `after` of the next page. Null on the last.');

export const changeTimes = {
  verdictSince: instant.nullable().describe('Since when it has had this verdict.'),
  changedAt: instant.nullable().describe('When its verdict, findings or gaps last changed.'),
};
