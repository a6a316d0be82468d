import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import type { JsonObject } from '../model/json.ts';
import { propertyAssignments, propertyDefinition } from '../model/shapes.ts';
import { Refusal } from '../refusal.ts';
import type { AspectTable } from './aspect-table.ts';

type Definition = z.infer<typeof propertyDefinition>;

const longestValueBytes = 32_766;

/** Holds definitions and assignments to the definitions already committed. Other aspects pass. */
export function checkStructuredProperties(table: AspectTable, urn: string, aspect: string, value: JsonObject): void {
  if (aspect === 'propertyDefinition') checkRedefinition(table, urn, propertyDefinition.parse(value));
  if (aspect === 'structuredProperties') checkAssignments(table, urn, value);
}

function checkRedefinition(table: AspectTable, urn: string, next: Definition): void {
  const previous = definitionOf(table, urn);
  if (!previous) return;
  if (next.valueType !== previous.valueType) refuse(urn, 'cannot change its value type');
  if (next.qualifiedName !== previous.qualifiedName) refuse(urn, 'cannot change its qualified name');
  if (previous.cardinality === 'MULTIPLE' && next.cardinality !== 'MULTIPLE')
    refuse(urn, 'cannot become single-valued');
  const keepsValues = previous.allowedValues?.every(({ value }) => allows(next, value)) ?? !next.allowedValues;
  if (!keepsValues) refuse(urn, 'cannot restrict its allowed values');
}

function checkAssignments(table: AspectTable, urn: string, value: JsonObject): void {
  const before = propertyAssignments.safeParse(table.get(urn, 'structuredProperties')?.value).data?.properties ?? [];
  const seen = new Set<string>();
  for (const { propertyUrn, values } of propertyAssignments.parse(value).properties) {
    const definition = definitionOf(table, propertyUrn) ?? refuse(propertyUrn, 'has no definition');
    if (seen.has(propertyUrn)) refuse(propertyUrn, 'is assigned twice');
    seen.add(propertyUrn);
    if (values.length > 1 && definition.cardinality !== 'MULTIPLE') refuse(propertyUrn, 'takes a single value');

    const member = definition.valueType.endsWith('.number') ? 'double' : 'string';
    for (const one of values) {
      if (!(member in one)) refuse(propertyUrn, `takes a ${member}`);
      if (!allows(definition, one)) refuse(propertyUrn, `does not allow ${JSON.stringify(one)}`);
      if ('string' in one && Buffer.byteLength(one.string) > longestValueBytes) refuse(propertyUrn, 'is too long');
    }
    const earlier = before.find((assignment) => assignment.propertyUrn === propertyUrn);
    if (definition.immutable && earlier && !isDeepStrictEqual(earlier.values, values))
      refuse(propertyUrn, 'is immutable');
  }
}

function definitionOf(table: AspectTable, urn: string): Definition | undefined {
  if (table.get(urn, 'status')?.value.removed === true) refuse(urn, 'is soft deleted');
  return propertyDefinition.safeParse(table.get(urn, 'propertyDefinition')?.value).data;
}

function allows({ allowedValues }: Definition, value: object): boolean {
  return allowedValues?.some((allowed) => isDeepStrictEqual(allowed.value, value)) ?? true;
}

function refuse(property: string, why: string): never {
  throw new Refusal('validation', `Structured property ${property} ${why}`);
}
