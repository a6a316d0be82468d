import { sortedUnique } from '../support/collections.ts';
import { outcomeClaimOf, piiClaimOfProperty } from './label-names.ts';

// A property with its value is read as a key-value tag is. It goes in lists of labels, but is no entity.

const PREFIX = 'property ';
const MAX_VALUE_LENGTH = 80;
/** A key with a plain value or a list, in JSON or in a Python dict, at any depth. */
const NESTED_PAIR = /["']([^"']{1,80})["']\s*:\s*(?:["']([^"']*)["']|([\w.]+|\[[^[\]]*\]))/g;

export function propertyLabel(key: string, value: string): string {
  return `${PREFIX}${key}:${value.slice(0, MAX_VALUE_LENGTH).replace(/[:=]/g, ' ')}`;
}

export function isPropertyLabel(label: string): boolean {
  return label.startsWith(PREFIX);
}

export function textOfPropertyLabel(label: string): string {
  return label.slice(PREFIX.length);
}

/** The custom properties, such as dbt's `meta`, that classify data. The rest change too often to be kept. */
export function classifyingProperties(properties: Record<string, string | undefined>): string[] {
  const pairs = Object.entries(properties).flatMap(([key, value = '']): [string, string][] =>
    value.startsWith('{')
      ? [...value.matchAll(NESTED_PAIR)].map(([, inner = '', quoted, bare]) => [inner, quoted ?? bare ?? ''])
      : [[key, value]],
  );
  const classifying = pairs.filter(
    ([key, value]) =>
      value.trim() !== '' &&
      (piiClaimOfProperty(key, value.slice(0, MAX_VALUE_LENGTH)) ?? outcomeClaimOf(key)) !== undefined,
  );
  return sortedUnique(classifying.map(([key, value]) => propertyLabel(key, value)));
}
