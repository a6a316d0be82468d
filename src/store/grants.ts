// What stored waivers and overrides share. Neither is ever edited or deleted: the request for an approval, the approval
// and the revocation are records of their own beside it, so that exports can be merged in any order.
import type { Approval, ApprovalRequest } from '../core/policy/approvals.ts';
import type { WrittenOverride } from '../core/policy/break-glass.ts';
import type { Attribution } from '../core/policy/terms.ts';
import type { WrittenWaiver } from '../core/policy/waivers.ts';
import { chunks, compareText, sortedUnique } from '../core/support/collections.ts';
import { isModel } from '../core/urn/urn.ts';
import { toPairs } from './encoding.ts';
import { type GrantEvent, announcing } from './grant-events.ts';
import type { Command, State } from './state.ts';
import { pointingAt } from './stored-entities.ts';
import { allModels } from './verdicts.ts';

export type Family = 'waivers' | 'overrides';

export interface Revocation extends Attribution {
  at: string;
}

export interface GrantStatus {
  status: 'pending' | 'active' | 'expired' | 'revoked';
  /** Set where it needs, or needed, a second person. */
  approval?: { isRequesterVerified: boolean; approved?: Approval };
  revoked?: Revocation;
}

export interface Grant<Written> {
  id: string;
  written: Written;
  request?: ApprovalRequest;
  approved?: Approval;
  revoked?: Revocation;
}

/** The records that stand beside a grant, by the hash that holds them. */
export interface GrantRecords {
  'approval-requests': ApprovalRequest;
  approvals: Approval;
  revocations: Revocation;
}

/** In the order of their ids, revoked and pending ones too. */
export async function readGrants<Written>(state: State, family: Family): Promise<Grant<Written>[]> {
  const hashes = await state.run<string[][]>(
    [family, 'approval-requests', 'approvals', 'revocations'].map((hash) => ['HGETALL', state.key(hash)]),
  );
  const [grants = [], requests = [], approvals = [], revocations = []] = hashes;
  const [request, approved, revoked] = [
    new Map(recordsIn<ApprovalRequest>(requests)),
    new Map(recordsIn<Approval>(approvals)),
    new Map(recordsIn<Revocation>(revocations)),
  ];
  return recordsIn<Written>(grants).map(([id, written]) => ({
    id,
    written,
    request: request.get(id),
    approved: approved.get(id),
    revoked: revoked.get(id),
  }));
}

/** In the order of the ids of their grants. */
export async function readGrantRecords<Hash extends keyof GrantRecords>(
  state: State,
  hash: Hash,
): Promise<[id: string, GrantRecords[Hash]][]> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key(hash)]]);
  return recordsIn(fields);
}

function recordsIn<T>(fields: readonly string[]): [id: string, T][] {
  return toPairs(fields)
    .sort(([a], [b]) => compareText(a, b))
    .map(([id, json]) => [id, JSON.parse(json) as T]);
}

/** Whether it counts until it expires. */
export function isInForce({ request, approved, revoked }: Grant<unknown>): boolean {
  return !revoked && (!request || approved !== undefined);
}

export function statusOf(grant: Grant<unknown>, endsAt: number): GrantStatus {
  const { request, approved, revoked } = grant;
  const status = revoked ? 'revoked' : endsAt <= Date.now() ? 'expired' : isInForce(grant) ? 'active' : 'pending';
  return {
    status,
    ...(request && { approval: { isRequesterVerified: request.requester.length > 0, approved } }),
    ...(revoked && { revoked }),
  };
}

/** For the same step that stores the grants, so that none is in force for a moment. */
export function requesting(state: State, grants: readonly Grant<unknown>[]): Command[] {
  return grants.flatMap(({ id, request }) =>
    request ? [['HSETNX', state.key('approval-requests'), id, JSON.stringify(request)]] : [],
  );
}

/** Beside a waiver or an override, which need not be here yet. Returns whether it is new. */
export async function storeGrantRecord<Hash extends keyof GrantRecords>(
  state: State,
  hash: Hash,
  id: string,
  record: GrantRecords[Hash],
  event?: GrantEvent,
): Promise<boolean> {
  const [json, override, isKnown] = await state.run<[string | null, string | null, number]>([
    ['HGET', state.key('waivers'), id],
    ['HGET', state.key('overrides'), id],
    ['HEXISTS', state.key(hash), id],
  ]);
  if (isKnown) return false;
  const effects = json
    ? await regating(state, [JSON.parse(json) as WrittenWaiver])
    : override
      ? rewriting(state, JSON.parse(override) as WrittenOverride)
      : [];
  const [isNew] = await state.run<[number]>([
    ['HSETNX', state.key(hash), id, JSON.stringify(record)],
    ...effects,
    ...(await announcing(state, event)),
  ]);
  return isNew === 1;
}

/** The new version also voids the commit of a gate that has read the waivers from before. */
export async function regating(state: State, waivers: readonly WrittenWaiver[]): Promise<Command[]> {
  const known = new Set(await allModels(state));
  const models = (await versionsWaivedBy(state, waivers)).filter((urn) => known.has(urn));
  const now = Date.now();
  return [
    ['HINCRBY', state.key('meta'), 'waiversVersion', 1],
    ...chunks(models, 1000).map((some) => ['ZADD', state.key('due'), 'LT', ...some.flatMap((urn) => [now, urn])]),
    ['PUBLISH', state.key('wake'), 'gate'],
  ];
}

/** An override changes no verdict, but DataHub shows it on its model. */
export function rewriting(state: State, { model }: WrittenOverride): Command[] {
  return [
    ['ZADD', state.key('writes', 'due'), 'LT', Date.now(), model],
    ['PUBLISH', state.key('wake'), 'sinks'],
  ];
}

/** A group stands for its versions, as far as the mirror knows them. A later one is gated when it arrives. */
export async function versionsWaivedBy(state: State, waivers: readonly WrittenWaiver[]): Promise<string[]> {
  const urns = sortedUnique(waivers.flatMap(({ model }) => model.urn));
  return sortedUnique([
    ...urns.filter(isModel),
    ...(await pointingAt(
      state,
      'members',
      urns.filter((urn) => !isModel(urn)),
    )),
  ]);
}

export async function isAnyRevoked(state: State, ids: readonly string[]): Promise<boolean> {
  return (await state.run<number[]>(ids.map((id) => ['HEXISTS', state.key('revocations'), id]))).includes(1);
}
