import type { JSX } from 'preact';
import type { CitedOverride } from '../../../core/gate/overrides.ts';
import { compareText } from '../../../core/support/collections.ts';
import { parseInstant } from '../../../core/support/parse-instant.ts';
import { printable } from '../../../core/support/text.ts';
import { formatInstant } from '../../../core/support/time.ts';
import { encodeUrn } from '../../../core/urn/urn.ts';
import type { StoredOverride } from '../../../store/stored-overrides.ts';
import type { StoredWaiver } from '../../../store/stored-waivers.ts';
import { Badge, type Tone } from '../../report/parts/badges.tsx';
import { Review, type StoredGrant, describeGrant, describeRequester } from '../actions/review.tsx';
import { PAGE_SIZE, Pager, offsetIn, pagingByOffset } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { ViewHead } from '../parts/view-head.tsx';
import { Ago, ModelLink } from '../parts/words.tsx';
import type { ViewProps } from '../state/router.ts';
import { useAnswer } from '../state/use-answer.ts';

/** In the order of the list. */
const STATUSES: Record<StoredGrant['status'], [Tone, word: string]> = {
  pending: ['warn', 'waits for approval'],
  active: ['waived', 'in force'],
  expired: ['skipped', 'expired'],
  revoked: ['skipped', 'revoked'],
};

export function Exceptions({ query }: ViewProps): JSX.Element {
  const waivers = useAnswer<{ waivers: StoredWaiver[] }>('/waivers');
  const overrides = useAnswer<{ overrides: StoredOverride[] }>('/overrides');
  return (
    <>
      <ViewHead title="Waivers and overrides">
        Those that the watcher stores. The policy's own are in its files.
      </ViewHead>
      <Loaded answer={waivers}>
        {(some) => (
          <Loaded answer={overrides}>
            {(more) => <Grants query={query} grants={[...some.waivers, ...more.overrides]} />}
          </Loaded>
        )}
      </Loaded>
    </>
  );
}

function Grants({ query, grants }: ViewProps & { grants: StoredGrant[] }): JSX.Element {
  if (grants.length === 0) return <Blank title="Nothing has been waived or overridden" />;
  const rank = ({ status }: StoredGrant): number => Math.min(Object.keys(STATUSES).indexOf(status), 2);
  const sorted = grants.toSorted((a, b) => rank(a) - rank(b) || compareText(b.granted ?? '', a.granted ?? ''));
  const offset = offsetIn(query);
  return (
    <section aria-label="Waivers and overrides" tabIndex={-1}>
      <ul class="grants">
        {sorted.slice(offset, offset + PAGE_SIZE).map((grant) => (
          <Entry key={grant.id} grant={grant} />
        ))}
      </ul>
      <Pager {...pagingByOffset({ query }, grants.length, 'grant')} />
    </section>
  );
}

function Entry({ grant }: { grant: StoredGrant }): JSX.Element {
  const { status, reason, granted, expires, approval, revoked } = grant;
  const path = 'covers' in grant && status === 'active' ? `/models/${encodeUrn(grant.model)}/lineage` : undefined;
  const cited = useAnswer<{ overrides: CitedOverride[] }>(path).value?.overrides;
  const isOutgrown = cited?.some((each) => each.status === 'outgrown');
  const [tone, word] = isOutgrown
    ? (['warn', 'does not count: something new holds the model up'] as const)
    : STATUSES[status];
  const ofReview = (verb: string, review?: { by: string; at: string; reason?: string }): JSX.Element | undefined =>
    review && (
      <p>
        {verb} by <b>{printable(review.by)}</b> <Ago time={review.at} />
        {review.reason && `: ${printable(review.reason)}`}
      </p>
    );
  return (
    <li class="card" tabIndex={-1} data-place={grant.id}>
      <p>
        <Badge tone={tone} word={word} /> <b>{describeGrant(grant)}</b>
      </p>
      <p>
        {approval ? 'Asked for' : 'Granted'} by <b>{describeRequester(grant)}</b> {granted && <Ago time={granted} />},
        until {formatInstant(parseInstant(expires, 'end-of-day') ?? 0)}: {printable(reason)}
      </p>
      {ofReview('Approved', approval?.approved)}
      {ofReview('Ended', revoked)}
      <div class="actions">
        <Review grant={grant} />
        {'covers' in grant && <ModelLink urn={grant.model} />}
      </div>
    </li>
  );
}
