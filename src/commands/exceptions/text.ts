import type { Terms } from '../../core/policy/terms.ts';
import { parseInstant } from '../../core/support/parse-instant.ts';
import { listSome, printableLines } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import { listObstacles } from '../../reports/digest.ts';
import type { GrantStatus } from '../../store/grants.ts';
import type { StoredOverride } from '../../store/stored-overrides.ts';
import type { StoredWaiver } from '../../store/stored-waivers.ts';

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
