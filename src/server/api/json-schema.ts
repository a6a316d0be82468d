import { z } from 'zod';
import { writtenForms } from '../../core/support/schemas.ts';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

/** Options for `z.toJSONSchema` that describe what a caller writes, also where a schema takes more spellings than it can tell. */
export const AS_WRITTEN = { io: 'input', override: addWrittenForm } as const;

function addWrittenForm({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: JsonSchema }): void {
  const form = writtenForms.get(zodSchema);
  if (form && !jsonSchema.type) Object.assign(jsonSchema, z.toJSONSchema(form(), AS_WRITTEN), { $schema: undefined });
}
