import { Refusal } from '../refusal.ts';
import { isTimeseries } from './aspects.ts';
import { type JsonObject, valuesAt } from './json.ts';
import { referencesIn } from './relationships.ts';
import { shapeOf } from './shapes.ts';
import { typeNameIn } from './urn.ts';

/** Checks what can be checked of an aspect without looking at anything stored, and returns the value to store. */
export function validated(aspect: string, proposed: unknown): JsonObject {
  const invalid = (why: string): Refusal => new Refusal('validation', `Failed to validate ${aspect}: ${why}`);
  const { schema, required } = shapeOf(aspect);
  const { data: value, error } = schema.safeParse(proposed);
  if (error) throw invalid(error.issues.map(({ path, message }) => `/${path.join('/')}: ${message}`).join('; '));

  const missing = [...required, ...(isTimeseries(aspect) ? ['timestampMillis'] : [])].filter(
    (name) => value[name] == null,
  );
  if (missing.length > 0) throw invalid(`required fields are missing: ${missing.join(', ')}`);

  for (const { path, destination, allowedTypes } of referencesIn(aspect, value)) {
    if (!allowedTypes.includes(typeNameIn(destination) ?? '')) {
      throw invalid(`the entity type of ${destination} is not a valid destination for field path: /${path}`);
    }
  }

  if (aspect === 'schemaMetadata' || aspect === 'editableSchemaMetadata') {
    const columns = valuesAt(value, [aspect === 'schemaMetadata' ? 'fields' : 'editableSchemaFieldInfo', '*']);
    const paths = new Set(valuesAt(columns, ['*', 'fieldPath']).filter(Boolean));
    if (paths.size < columns.length) throw invalid('a field path is empty or repeated');
  }
  return value;
}
