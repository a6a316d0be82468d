import { z } from 'zod';
import { writtenOverride } from '../../core/policy/break-glass.ts';
import { parseInstant } from '../../core/support/parse-instant.ts';
import { isModel } from '../../core/urn/urn.ts';
import { catalogIdentity } from '../../datahub/gms/identity.ts';

// The file that `export` writes; see docs/formats.md#exports-and-the-audit-log. Every later release has to read what this one wrote.
// Times that are numbers are milliseconds since 1970. The ids of diffs rise through the file, as do those of audit records.

export const FORMAT_NAME = 'regate-state';
export const FORMAT_VERSION = 1;

/** Taken as the catalog wrote it, however odd: an export that is refused is no backup. */
const urn = z.string().min(1, 'expected a URN');
const modelUrn = z.string().refine(isModel, "expected a model's URN");
const instant = z.iso.datetime({ offset: true, error: 'expected a time such as 2027-03-31T12:00:00Z' });
const id = z.string().regex(/^[1-9]\d{0,14}-(0|[1-9]\d{0,14})$/, 'expected an id such as 1798761600000-0');

const column = z.object({
  path: z.string(),
  type: z.string().optional(),
  nativeType: z.string().optional(),
  nullable: z.literal(true).optional(),
});

/** Checks what regate itself reads of a log's entry, and hands on the entry as it was written. */
const kept = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> => {
  const schema = z.object(shape);
  return z.custom<z.output<typeof schema>>().superRefine((value, context) => {
    for (const { path, message } of schema.safeParse(value).error?.issues ?? [])
      context.addIssue({ code: 'custom', path, message });
  });
};

const remarks = z.array(z.object({ rule: z.string(), kind: z.string(), subject: z.string() }));
const remarkChanges = z.object({ added: remarks, gone: remarks });

export const header = z.object({ version: z.int().min(1) });
/** Read only once the version is known to be ours. */
export const origin = z.object({ catalog: catalogIdentity.optional() });

export const trailer = z.object({ type: z.literal('end'), records: z.int().min(0), sha256: z.string().optional() });

export const RECORDS = {
  schema: z.object({
    type: z.literal('schema'),
    dataset: urn,
    /** When DataHub recorded these columns. `from` and `until` are the times that they stand for. */
    since: z.number(),
    from: z.number(),
    until: z.number(),
    columns: z.array(column),
  }),
  deployment: z.object({
    type: z.literal('deployment'),
    model: modelUrn,
    deployment: urn,
    seenAt: z.number(),
    settings: z.record(z.string(), z.string()),
  }),
  'had-upstreams': z.object({ type: z.literal('had-upstreams'), dataset: urn }),
  waiver: z.object({
    type: z.literal('waiver'),
    waiver: z.object({
      rule: z.string().min(1),
      kind: z.string().optional(),
      subject: urn.optional(),
      model: z.object({ urn: z.array(z.string().regex(/^urn:li:mlModel(Group)?:/, "expected a model's URN")).min(1) }),
      reason: z.string().min(1),
      by: z.string().min(1),
      expires: z
        .string()
        .refine((text) => parseInstant(text, 'end-of-day') !== undefined, 'expected a date such as 2027-03-31'),
      granted: instant.optional(),
    }),
  }),
  override: z.object({ type: z.literal('override'), override: writtenOverride }),
  revocation: z.object({
    type: z.literal('revocation'),
    of: z.string().min(1),
    by: z.string().min(1),
    reason: z.string().min(1),
    at: instant,
  }),
  'approval-request': z.object({
    type: z.literal('approval-request'),
    of: z.string().min(1),
    requester: z.array(z.string()),
  }),
  approval: z.object({
    type: z.literal('approval'),
    of: z.string().min(1),
    by: z.string().min(1),
    reason: z.string().optional(),
    at: instant,
  }),
  diff: z.object({
    type: z.literal('diff'),
    id,
    diff: kept({
      time: instant,
      model: modelUrn,
      findings: remarkChanges,
      gaps: remarkChanges,
      cause: z.object({ kind: z.string(), changes: z.array(z.object({ urn: z.string() })) }),
    }),
  }),
  audit: z.object({
    type: z.literal('audit'),
    id,
    entry: kept({
      time: instant,
      by: z.string(),
      kind: z.string(),
      outcome: z.string(),
      target: z.string(),
      summary: z.string(),
    }),
  }),
};

export type RecordType = keyof typeof RECORDS;
export type StateRecord<Type extends RecordType = RecordType> = z.output<(typeof RECORDS)[Type]>;

/** How many records there are of each type. */
export type Tally = Record<RecordType, number>;

export function emptyTally(): Tally {
  return Object.fromEntries(Object.keys(RECORDS).map((type) => [type, 0])) as Tally;
}
