import type { Terms } from '../../core/policy/terms.ts';
import { parseInstant } from '../../core/support/parse-instant.ts';
import { printableLines } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { describeOverridden, describeWaived } from '../../reports/grants.ts';
import type { GrantStatus } from '../../store/grants.ts';
import type { StoredOverride } from '../../store/stored-overrides.ts';
import type { StoredWaiver } from '../../store/stored-waivers.ts';

export function storedWaiverText(waiver: StoredWaiver): string {
  return entryText(waiver, describeWaived(waiver));
}

export function storedOverrideText(override: StoredOverride): string {
  return entryText(override, describeOverridden(override));
}

function entryText(
  { id, status, by, reason, expires, approval, revoked }: { id: string } & Terms & GrantStatus,
  what: string,
): string {
  const when = (time: string): string => formatInstant(parseInstant(time, 'end-of-day') ?? 0);
  const approved = approval?.approved;
  return printableLines([
    `${id}  ${status.padEnd(7)}  ${what}`,
    `  By ${by} until ${when(expires)}: ${reason}`,
    ...(approved
      ? [`  Approved by ${approved.by} at ${when(approved.at)}${approved.reason ? `: ${approved.reason}` : ''}`]
      : []),
    ...(revoked ? [`  Revoked by ${revoked.by} at ${when(revoked.at)}: ${revoked.reason}`] : []),
  ]);
}
