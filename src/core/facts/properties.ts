import type { Facts } from './aspects.ts';

export function structuredValues(facts: Facts, name: string): string[] | undefined {
  return facts.structuredProperties?.find((property) => property.name === name)?.values;
}

/** Structured and custom properties by name. Of a table's custom properties only the names are kept. */
export function propertiesIn(facts: Facts): Map<string, string | null> {
  const { properties = {} } =
    facts.mlModelProperties ?? facts.mlFeatureProperties ?? facts.mlFeatureTableProperties ?? {};
  return new Map<string, string | null>([
    ...(facts.datasetProperties?.propertyNames ?? []).map((name) => [name, null] as const),
    ...Object.entries(properties),
    ...(facts.structuredProperties ?? []).map(({ name, values }) => [name, values.join(', ')] as const),
  ]);
}
