import { type JsonObject, isObject, listOf } from '../model/json.ts';

/** GMS adds to `ownership` a map from each type of ownership to its owners. */
export function withOwnerTypes(ownership: JsonObject): JsonObject {
  const ownerTypes: Record<string, unknown[]> = {};
  for (const { owner, type, typeUrn } of listOf(ownership.owners).filter(isObject)) {
    const key = typeof typeUrn === 'string' ? typeUrn : `urn:li:ownershipType:__system__${String(type).toLowerCase()}`;
    ownerTypes[key] = [...new Set([...(ownerTypes[key] ?? []), owner])];
  }
  return { ...ownership, ownerTypes };
}
