import type { Audit, Decision } from '../core/gate/audit.ts';
import { revocationDecision } from '../core/gate/grant-decisions.ts';
import type { WrittenOverride } from '../core/policy/break-glass.ts';
import { type Attribution, checkAttribution } from '../core/policy/terms.ts';
import type { WrittenWaiver } from '../core/policy/waivers.ts';
import { chunks, compareText, sortedUnique } from '../core/support/collections.ts';
import { isModel } from '../core/urn/urn.ts';
import { toPairs } from './encoding.ts';
import type { Command, State } from './state.ts';
import { pointingAt } from './stored-entities.ts';
import { allModels } from './verdicts.ts';

// What stored waivers and overrides share. Neither is ever deleted: a revocation is a record of its own beside it,
// so that merging exports in any order cannot bring one back.

type Family = 'waivers' | 'overrides';

export interface Revocation extends Attribution {
  at: string;
}

export interface GrantStatus {
  status: 'active' | 'expired' | 'revoked';
  revoked?: Revocation;
}

export interface Grant<Written> {
  id: string;
  written: Written;
  revoked?: Revocation;
}

/** In the order of their ids, revoked ones too. */
export async function readGrants<Written>(state: State, family: Family): Promise<Grant<Written>[]> {
  const [grants, revocations] = await state.run<[string[], string[]]>([
    ['HGETALL', state.key(family)],
    ['HGETALL', state.key('revocations')],
  ]);
  const revoked = new Map(toPairs(revocations).map(([id, json]) => [id, JSON.parse(json) as Revocation]));
  return toPairs(grants)
    .map(([id, json]) => ({ id, written: JSON.parse(json) as Written, revoked: revoked.get(id) }))
    .sort((a, b) => compareText(a.id, b.id));
}

export function statusOf(revoked: Revocation | undefined, endsAt: number): GrantStatus {
  return revoked ? { status: 'revoked', revoked } : { status: endsAt <= Date.now() ? 'expired' : 'active' };
}

/** Undefined if there is none with that id. `decisionOf` gives what the audit log said when it was granted. */
export async function revokeGrant<Written>(
  state: State,
  audit: Audit,
  { family, id, ...attribution }: Attribution & { family: Family; id: string },
  decisionOf: (written: Written) => Decision,
): Promise<Grant<Written> | undefined> {
  const { by, reason } = checkAttribution(attribution);
  const grant = (await readGrants<Written>(state, family)).find((each) => each.id === id);
  if (!grant || grant.revoked) return grant;
  const revoked = { by, reason, at: new Date(Date.now()).toISOString() };
  await audit([revocationDecision(decisionOf(grant.written), id, reason)], by);
  await storeRevocation(state, id, revoked);
  return { ...grant, revoked };
}

/** Of a waiver or an override, which need not be here yet. Returns whether it is new. */
export async function storeRevocation(state: State, id: string, { by, reason, at }: Revocation): Promise<boolean> {
  const [json, override, isKnown] = await state.run<[string | null, string | null, number]>([
    ['HGET', state.key('waivers'), id],
    ['HGET', state.key('overrides'), id],
    ['HEXISTS', state.key('revocations'), id],
  ]);
  if (isKnown) return false;
  const effects = json
    ? await regating(state, [JSON.parse(json) as WrittenWaiver])
    : override
      ? rewriting(state, JSON.parse(override) as WrittenOverride)
      : [];
  const revoking = ['HSETNX', state.key('revocations'), id, JSON.stringify({ by, reason, at })];
  const [isNew] = await state.run<[number]>([revoking, ...effects]);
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

/** In the order of the ids of what they revoke. */
export async function readRevocations(state: State): Promise<[id: string, Revocation][]> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key('revocations')]]);
  return toPairs(fields)
    .sort(([a], [b]) => compareText(a, b))
    .map(([id, json]) => [id, JSON.parse(json) as Revocation]);
}
