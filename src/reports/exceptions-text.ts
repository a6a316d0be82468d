import { shortName } from '../datahub/urn.ts';
import type { GrantStatus } from '../mirror/grants.ts';
import type { StoredOverride } from '../mirror/stored-overrides.ts';
import type { StoredWaiver } from '../mirror/stored-waivers.ts';
import type { Terms } from '../policy/terms.ts';
import { listSome, printableLines } from '../support/text.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { formatInstant } from '../support/time.ts';
import { listObstacles } from './digest.ts';

export function storedWaiverText(waiver: StoredWaiver): string {
  const { rule, kind, subject, model } = waiver;
  const what = `${rule}${kind ? `/${kind}` : ''}${subject ? ` at ${shortName(subject)}` : ''}`;
  return entryText(waiver, `${what}, for ${listSome(model.urn.map(shortName))}`);
}

export function storedOverrideText(override: StoredOverride): string {
  return entryText(override, `${shortName(override.model)}, for ${listObstacles(override.covers)}`);
}

function entryText(
  { id, status, by, reason, expires, revoked }: { id: string } & Terms & GrantStatus,
  what: string,
): string {
  const when = (time: string): string => formatInstant(parseInstant(time, 'end-of-day') ?? 0);
  return printableLines([
    `${id}  ${status.padEnd(7)}  ${what}`,
    `  By ${by} until ${when(expires)}: ${reason}`,
    ...(revoked ? [`  Revoked by ${revoked.by} at ${when(revoked.at)}: ${revoked.reason}`] : []),
  ]);
}
