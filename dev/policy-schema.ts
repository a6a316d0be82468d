import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { z } from 'zod';
import { selector } from '../src/core/facts/selector.ts';
import { policySchema } from '../src/core/policy/policy.ts';
import { severity } from '../src/core/policy/rule-schema.ts';
import { BUILT_IN_RULES } from '../src/core/rules/built-in/index.ts';
import { word, writtenForms } from '../src/core/support/schemas.ts';

export const SCHEMA_FILE = fileURLToPath(new URL('../config/policy.schema.json', import.meta.url));

const SHARED = new Map<object, string>([
  [selector, 'selector'],
  [severity, 'severity'],
  [word, 'word'],
]);

type Json = Record<string, unknown>;

/** A refined or described schema is a copy, and is written like the one that it was made from. */
function lookUp<T>(table: Pick<WeakMap<object, T>, 'get'>, schema: z.core.$ZodType | undefined): T | undefined {
  return schema && (table.get(schema) ?? lookUp(table, schema._zod.parent));
}

function convert(schema: z.ZodType, defining?: object): Json {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema }) => {
      // Defaults are in milliseconds and the like by now, and a pack may have others.
      delete jsonSchema.default;
      if (zodSchema instanceof z.ZodObject) {
        const required = Object.keys(zodSchema.shape).filter(
          (key) => !z.safeParse(zodSchema.shape[key], undefined).success,
        );
        jsonSchema.required = required.length > 0 ? required : undefined;
      }
      const name = zodSchema === defining ? undefined : lookUp(SHARED, zodSchema);
      const form = lookUp(writtenForms, zodSchema);
      if (!name && !form) return;
      for (const key of Object.keys(jsonSchema)) if (key !== 'description') delete jsonSchema[key];
      Object.assign(jsonSchema, name || !form ? { $ref: `#/definitions/${name}` } : convert(form()));
    },
  });
  return json;
}

/** Lists are described once, and not again for the item that may stand alone. */
function withoutRepeats(node: unknown, pointer: string): unknown {
  if (Array.isArray(node)) return node.map((item, i) => withoutRepeats(item, `${pointer}/${i}`));
  if (typeof node !== 'object' || node === null) return node;
  const { anyOf, allOf, ...rest } = node as { anyOf?: Json[]; allOf?: Json[] };
  if (allOf?.length === 1 && Object.keys(rest).length === 0) return withoutRepeats(allOf[0], pointer);
  const [list, item] = anyOf ?? [];
  const isRepeated = item?.['type'] === 'object' && JSON.stringify(list?.['items']) === JSON.stringify(item);
  const own = isRepeated ? { ...rest, anyOf: [list, { $ref: `${pointer}/anyOf/0/items` }] } : node;
  return Object.fromEntries(
    Object.entries(own).map(([key, value]) => [key, withoutRepeats(value, `${pointer}/${key}`)]),
  );
}

/** Made from the schema that validates policies, so that the two cannot drift apart. */
export function policyJsonSchema(): unknown {
  const ids = BUILT_IN_RULES.map(({ id }) => id);
  // The ids of custom rules may stand wherever those of the built-in ones do.
  const anyRule = JSON.stringify({ type: 'string', examples: ids });
  const text = JSON.stringify(convert(policySchema(BUILT_IN_RULES))).replaceAll(
    JSON.stringify({ type: 'string', enum: ids }),
    anyRule,
  );
  const schema = JSON.parse(text) as { properties: { rules: Json } };
  schema.properties.rules['additionalProperties'] = true;
  const whole = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'regate policy',
    ...schema,
    anyOf: [
      { properties: { rules: { type: 'object', propertyNames: { enum: ids } } } },
      { required: ['customRules'] },
      { required: ['extends'], properties: { extends: { not: { enum: ['default', 'strict'] } } } },
    ],
    definitions: Object.fromEntries([...SHARED].map(([shared, name]) => [name, convert(shared as z.ZodType, shared)])),
  };
  return withoutRepeats(JSON.parse(JSON.stringify(whole)), '#');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const options = { ...(await resolveConfig(SCHEMA_FILE)), filepath: SCHEMA_FILE };
  await writeFile(SCHEMA_FILE, await format(JSON.stringify(policyJsonSchema()), options));
}
