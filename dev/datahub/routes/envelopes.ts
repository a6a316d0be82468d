import { z } from 'zod';
import { isObject } from '../model/json.ts';

/** Python sends an unset field as null or leaves it out, depending on the path it takes. */
export function maybe<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

const textMap = z.record(z.string(), z.string());

export const proposalHeaders = maybe(textMap);

export const writersMetadata = maybe(
  z.object({
    lastObserved: maybe(z.int()),
    runId: maybe(z.string()),
    lastRunId: maybe(z.string()),
    pipelineName: maybe(z.string()),
    properties: maybe(textMap),
  }),
);

/** How OpenAPI v3 wraps an aspect, in requests to read as well as to write. */
export const aspectEnvelope = z.object({
  value: z.unknown().optional(),
  systemMetadata: writersMetadata,
  headers: proposalHeaders,
});

export type AspectEnvelope = z.infer<typeof aspectEnvelope>;

/** `[{urn, <aspect>: envelope}]`, the body of every v3 batch call. */
export const entityBatch = z.array(
  z.looseObject({ urn: z.string() }).transform(({ urn, ...fields }) => ({
    urn,
    aspects: Object.entries(fields)
      .filter(([, envelope]) => isObject(envelope))
      .map(([aspect, envelope]) => ({ aspect, ...aspectEnvelope.parse(envelope) })),
  })),
);
