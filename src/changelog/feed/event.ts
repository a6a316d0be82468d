import { z } from 'zod';
import { isRecord } from '../../core/support/collections.ts';
import { parseJson } from '../../core/support/text.ts';
import { isUrn } from '../../core/urn/urn.ts';
import { type ChangeLogRecord, Undecodable } from '../decode.ts';

/** Avro's JSON wraps a union's value in an object named after its type. That name differs between releases. */
function union<T>(schema: z.ZodType<T>): z.ZodType<T | null> {
  return z.preprocess((value) => (isRecord(value) ? Object.values(value)[0] : (value ?? null)), schema.nullable());
}

const head = z.object({ entityUrn: union(z.string().refine(isUrn)), aspectName: union(z.string()) });
const stamped = z.object({ created: union(z.object({ time: z.number(), actor: z.string() })) });
const record = z.object({
  ...head.shape,
  ...stamped.shape,
  entityType: z.string(),
  changeType: z.string(),
  // Bytes come as one character each.
  aspect: union(z.object({ value: z.string().transform((text) => Buffer.from(text, 'latin1')) })),
  systemMetadata: union(z.object({ version: union(z.string()) })),
});

/** One event of the HTTP feed, read no further than it is asked. */
export class FeedEvent {
  readonly #json: unknown;

  constructor(text: string) {
    this.#json = parseJson(text);
  }

  get time(): number | undefined {
    return stamped.safeParse(this.#json).data?.created?.time;
  }

  peek(): z.output<typeof head> {
    return this.#as(head);
  }

  decode(): ChangeLogRecord {
    return this.#as(record);
  }

  #as<T>(schema: z.ZodType<T>): T {
    const { data } = schema.safeParse(this.#json);
    if (!data) throw new Undecodable('it is not a MetadataChangeLog record');
    return data;
  }
}
