import { Refusal } from '../refusal.ts';
import { type EntityType, entityType, words } from './entities.ts';

const environments = new Set(words('DEV TEST QA UAT EI PRE STG NON_PROD PROD CORP RVW PRD TST SIT SBX SANDBOX CERT'));
const longestEncodedUrn = 512;

export interface EntityUrn {
  type: EntityType;
  /** The value of its key aspect. */
  key: Record<string, string>;
}

/** The entity type a URN names, or undefined if it is not a URN. */
export function typeNameIn(urn: string): string | undefined {
  return /^urn:li:(\w+):./s.exec(urn)?.[1];
}

export function parseUrn(urn: string): EntityUrn {
  const invalid = (why: string): Refusal => new Refusal('argument', `Invalid urn ${urn}: ${why}`);
  const typeName = typeNameIn(urn);
  if (!typeName) throw invalid('it does not start with urn:li:<type>:');
  if (urn !== urn.trim() || urn.includes('\u241f')) throw invalid('it has outer whitespace or a reserved character');
  const mayBeTooLong = typeName !== 'schemaField' && Buffer.byteLength(urn) * '%00'.length > longestEncodedUrn;
  if (mayBeTooLong && formEncodedLength(urn) > longestEncodedUrn) throw invalid('it is too long');

  const type = entityType(typeName);
  const parts = tupleParts(urn.slice(`urn:li:${typeName}:`.length));
  if (parts.length !== type.keyFields.length || parts.includes('')) {
    throw invalid(`its key must be ${type.keyFields.join(', ')}`);
  }
  const key = Object.fromEntries(type.keyFields.map((field, index) => [field, parts[index] ?? '']));
  if (key.origin && !environments.has(key.origin)) throw invalid(`${key.origin} is not an environment`);
  if (key.platform && typeNameIn(key.platform) !== 'dataPlatform') throw invalid(`${key.platform} is not a platform`);
  return { type, key };
}

function formEncodedLength(urn: string): number {
  return new URLSearchParams({ '': urn }).toString().length - '='.length;
}

/** Splits `(a,(b,c),d)` at its own commas. An unbalanced tuple has no parts. */
function tupleParts(id: string): string[] {
  if (!id.startsWith('(')) return [id];
  if (!id.endsWith(')')) return [];
  const parts: string[] = [];
  let depth = 0;
  let start = 1;
  for (const { 0: mark, index } of id.matchAll(/[(),]/g)) {
    if (depth === 1 && mark !== '(') {
      parts.push(id.slice(start, index));
      start = index + 1;
    }
    if (mark === '(') depth++;
    if (mark === ')') depth--;
  }
  return depth === 0 ? parts : [];
}
