import { isDataset, nameOf, renamed } from '../urn/urn.ts';
import type { Edge } from './entity.ts';
import { nameLookupOf } from './table-names.ts';

const CAPITAL_IN_NAME = /,[^\p{Lu}]*\p{Lu}.*,/su;

/** A dataset's URN with its name in lower case. The `spellings` of that entity lead to the table's other spellings. */
export function inLowerCase(urn: string): string {
  return isDataset(urn) && CAPITAL_IN_NAME.test(urn) ? renamed(urn, nameOf(urn).toLowerCase()) : urn;
}

/** The edges by which a dataset is found from its name. */
export function nameEdgesOf(dataset: string): Edge[] {
  const folded = inLowerCase(dataset);
  return [['namesakes', nameLookupOf(dataset)], ...(folded === dataset ? [] : [['spellings', folded] as Edge])];
}
