export const DEFAULT_PREFIX = 'regate';

export type OwnTagName = 'blocked' | 'unverified' | `risk:${string}`;

export function ownTag(name: OwnTagName, prefix: string): string {
  return `urn:li:tag:${prefix}:${name}`;
}

/** Only the names we write are ours. A person's `regate:pilot` is theirs, and is never removed. */
export function isOwnTag(tag: string, prefix: string): boolean {
  return (
    tag === ownTag('blocked', prefix) || tag === ownTag('unverified', prefix) || tag.startsWith(ownTag('risk:', prefix))
  );
}

/** Were they read, an incident that we raised would keep its own model blocked for ever. */
export function isOwnIncident(urn: string, prefix: string): boolean {
  return urn.startsWith(`urn:li:incident:${prefix}-`);
}
