import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { describeOverridden, describeWaived } from '../../../reports/grants.ts';
import type { StoredOverride } from '../../../store/stored-overrides.ts';
import type { StoredWaiver } from '../../../store/stored-waivers.ts';
import { useMe } from '../state/me.ts';
import { Action, Attribution } from './action.tsx';

export type StoredGrant = StoredWaiver | StoredOverride;

export function describeGrant(grant: StoredGrant): string {
  return printable(
    'covers' in grant ? `override of ${describeOverridden(grant)}` : `waiver of ${describeWaived(grant)}`,
  );
}

export function describeRequester({ by, approval }: StoredGrant): string {
  return printable(approval && !approval.isRequesterVerified ? `${by} (name not verified)` : by);
}

/** What can still be done about a stored waiver or override. */
export function Review({ grant }: { grant: StoredGrant }): JSX.Element {
  const { id, status, by, reason, expires } = grant;
  const { name } = useMe() ?? {};
  const path = `/${'covers' in grant ? 'overrides' : 'waivers'}/${id}`;
  const title = describeGrant(grant);
  const terms = (
    <p>
      By {describeRequester(grant)}, until {printable(expires)}: {printable(reason)}
    </p>
  );
  const isPending = status === 'pending';
  const ending = isPending ? (name === by ? 'Withdraw' : 'Turn down') : 'Revoke';
  return (
    <>
      {isPending && name && name !== by && (
        <Action
          verb="Approve"
          title={title}
          request={(fields) => [`${path}/approve`, fields]}
          outcome={() => `The ${title}, is approved.`}
        >
          {terms}
          <Attribution isOptional />
        </Action>
      )}
      {(isPending || status === 'active') && (
        <Action
          verb={ending}
          title={title}
          request={(fields) => [`${path}/revoke`, fields]}
          outcome={() => `The ${title}, has ended.`}
        >
          {terms}
          <Attribution />
        </Action>
      )}
    </>
  );
}
