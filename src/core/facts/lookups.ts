// A lookup is read like an entity, so that reading it subscribes a model to it, but DataHub does not hold it.

const PREFIX = 'urn:regate:';

export type LookupKind =
  'table-name' | 'points' | 'classification' | 'mlflow-model' | 'mlflow-version' | 'mlflow-artifact' | 'mlflow-run';

export function lookupUrn(kind: LookupKind, key: string): string {
  return `${PREFIX}${kind}:${key}`;
}

export function isLookup(urn: string): boolean {
  return urn.startsWith(PREFIX);
}

export function isMlflowLookup(urn: string): boolean {
  return urn.startsWith(`${PREFIX}mlflow-`);
}

export function parseLookup(urn: string): { kind: LookupKind; key: string } | undefined {
  if (!isLookup(urn)) return undefined;
  const colon = urn.indexOf(':', PREFIX.length);
  return { kind: urn.slice(PREFIX.length, colon) as LookupKind, key: urn.slice(colon + 1) };
}
