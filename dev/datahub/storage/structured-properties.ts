import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import type { JsonObject } from '../model/json.ts';
import type { Row } from '../model/records.ts';
import { propertyAssignments, propertyDefinition } from '../model/shapes.ts';
import { Refusal } from '../refusal.ts';
import type { Release } from '../releases.ts';
import type { AspectTable } from './aspect-table.ts';

type Definition = z.infer<typeof propertyDefinition>;

const longestValueBytes = 32_766;

interface Write {
  urn: string;
  aspect: string;
  value: JsonObject;
  isPatch: boolean;
}

/** Holds definitions and assignments to the definitions already committed. Other aspects pass. */
export function checkStructuredProperties(table: AspectTable, write: Write, release: Release): void {
  const { urn, aspect, value } = write;
  if (aspect === 'structuredProperties') checkAssignments(table, write);
  if (aspect !== 'propertyDefinition') return;
  const definition = propertyDefinition.parse(value);
  checkRedefinition(table, urn, definition);
  if (release === 'v1.7.0' && !table.get(urn, aspect)) checkIndexField(table, definition);
}

/** A reader is not shown the values of a soft-deleted property. */
export function withoutSoftDeleted(table: AspectTable, aspect: string, row: Row): Row {
  if (aspect !== 'structuredProperties') return row;
  const { properties } = propertyAssignments.parse(row.value);
  return { ...row, value: { properties: properties.filter(({ propertyUrn }) => !isSoftDeleted(table, propertyUrn)) } };
}

/** A field stays in the search index's mapping after its definition has been erased. */
function checkIndexField(table: AspectTable, definition: Definition): void {
  const field = indexFieldOf(definition);
  if (table.definitionsEverStored.some((earlier) => indexFieldOf(propertyDefinition.parse(earlier)) === field))
    refuse(`Elasticsearch field '${field}'`, 'collides with existing property mapping.');
}

function indexFieldOf({ qualifiedName, version, valueType }: Definition): string {
  const name = qualifiedName.replaceAll('.', '_');
  return version ? `_versioned.${name}.${version}.${valueType.split('.').at(-1)}` : name;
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

function checkAssignments(table: AspectTable, { urn, value, isPatch }: Write): void {
  const before = propertyAssignments.safeParse(table.get(urn, 'structuredProperties')?.value).data?.properties ?? [];
  const seen = new Set<string>();
  for (const { propertyUrn, values } of propertyAssignments.parse(value).properties) {
    const earlier = before.find((assignment) => assignment.propertyUrn === propertyUrn);
    if (isPatch && isSoftDeleted(table, propertyUrn) && isDeepStrictEqual(earlier?.values, values)) continue;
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
    if (definition.immutable && earlier && !isDeepStrictEqual(earlier.values, values))
      refuse(propertyUrn, 'is immutable');
  }
}

function isSoftDeleted(table: AspectTable, urn: string): boolean {
  return table.get(urn, 'status')?.value.removed === true;
}

function definitionOf(table: AspectTable, urn: string): Definition | undefined {
  if (isSoftDeleted(table, urn)) refuse(urn, 'is soft deleted');
  return propertyDefinition.safeParse(table.get(urn, 'propertyDefinition')?.value).data;
}

function allows({ allowedValues }: Definition, value: object): boolean {
  return allowedValues?.some((allowed) => isDeepStrictEqual(allowed.value, value)) ?? true;
}

function refuse(property: string, why: string): never {
  throw new Refusal('validation', `Structured property ${property} ${why}`);
}
