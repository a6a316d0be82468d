import { withoutBlock } from '../support/delimited-block.ts';

// What regate writes to DataHub. Rules never read it, so a write cannot change a verdict or start a loop.

export const DEFAULT_PREFIX = 'regate';

/** Carried by the writes of every installation, whatever its prefix, so that none takes another's for evidence. */
export const INCIDENT_TYPE = 'regate';
export const TAG_NOTE = 'regate sets and removes this tag; one removed by hand comes back.';

/** In the name of each tag that any installation puts on an asset. */
export const RISK_TAG_MARK = ':risk:';

export const OWN_PROPERTIES = [
  'verdict',
  'failingRules',
  'findings',
  'gaps',
  'changedAt',
  'policyHash',
  'fingerprint',
  'exceptions',
] as const;
export type OwnPropertyName = (typeof OWN_PROPERTIES)[number];

/** The entities that hold the record of what Slack has been told. */
export const ALERT_RECORD_PARTS = [
  'index',
  'models',
  '0',
  '1',
  '2',
  '3',
  '4',
  '5',
  '6',
  '7',
  '8',
  '9',
  'a',
  'b',
  'c',
  'd',
  'e',
  'f',
] as const;

export function alertRecordUrn(part: string, prefix: string): string {
  return `urn:li:platformResource:${prefix}-alerts.${part}`;
}

type OwnTagName = 'blocked' | 'unverified' | `risk:${string}`;

export function ownTag(name: OwnTagName, prefix: string): string {
  return `urn:li:tag:${prefix}:${name}`;
}

/** Every `risk:` name is ours, since rules come and go. A person's `regate:pilot` is theirs, and is never removed. */
export function isOwnTag(tag: string, prefix: string): boolean {
  return (
    tag === ownTag('blocked', prefix) || tag === ownTag('unverified', prefix) || tag.startsWith(ownTag('risk:', prefix))
  );
}

/** `regate.inputs` and its like are people's declarations, and not ours. */
export function isOwnProperty(name: string, prefix: string): boolean {
  return OWN_PROPERTIES.some((each) => name === `${prefix}.${each}`);
}

export function ownId(type: 'incident' | 'dataProcessInstance', digest: string, prefix: string): string {
  return `urn:li:${type}:${prefix}-${digest.slice(0, 24)}`;
}

/** The whole id is looked at, since `regate-` also starts those of an installation with the prefix `regate-trial`. */
export function isOwnId(urn: string, prefix: string): boolean {
  return new RegExp(`^urn:li:(incident|dataProcessInstance):${prefix}-[\\da-f]{24}$`).test(urn);
}

export function isOwnLink(description: string, prefix: string): boolean {
  return new RegExp(`^${prefix} verdict: \\w+, with \\S+ findings? and \\S+ gaps? \\(\\w+\\)$`).test(description);
}

/** What people wrote in a description. */
export function withoutDossiers(description: string): string {
  const prefixes = [...description.matchAll(/End of the ([\w-]+) report\./g)].map(([, prefix = '']) => prefix);
  return prefixes.reduce(withoutBlock, description);
}
