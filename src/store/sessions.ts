import { randomBytes } from 'node:crypto';
import type { Identity } from '../core/policy/approvals.ts';
import { digestOf } from '../core/support/digest.ts';
import type { State } from './state.ts';

/** Someone who has signed in. Their role is worked out anew for each request, so that a change of settings counts at once. */
export interface SignedIn {
  identity: Identity;
  groups: string[];
}

/** Returns the secret that stands for it. Redis has only its digest, so a copy of the data lets nobody in. */
export async function openSession(state: State, person: SignedIn, lastsMs: number): Promise<string> {
  const secret = randomBytes(32).toString('base64url');
  await state.run([['SET', keyOf(state, secret), JSON.stringify(person), 'PX', lastsMs]]);
  return secret;
}

/** Undefined once it has expired or been ended. */
export async function readSession(state: State, secret: string): Promise<SignedIn | undefined> {
  const [json] = await state.run<[string | null]>([['GET', keyOf(state, secret)]]);
  return json ? (JSON.parse(json) as SignedIn) : undefined;
}

export async function endSession(state: State, secret: string): Promise<void> {
  await state.run([['DEL', keyOf(state, secret)]]);
}

function keyOf(state: State, secret: string): string {
  return state.key('session', digestOf(secret));
}
