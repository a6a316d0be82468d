import type { PolicyDocument } from '../core/policy/policy.ts';
import type { Command, State } from './state.ts';

const HELD_FOR_MS = 20_000;
const REFUSED_FOR_MS = 5000;

export interface PublishedPolicy {
  hash: string;
  document: PolicyDocument;
}

/** The one that all gates use. Undefined until one has started. */
export async function publishedPolicy(state: State): Promise<PublishedPolicy | undefined> {
  const { policyHash: hash, policy } = await state.fields('meta', ['policyHash', 'policy']);
  return hash && policy ? { hash, document: JSON.parse(policy) as PolicyDocument } : undefined;
}

/** Has every model gated again if the policy is new. */
export async function publishPolicy(state: State, { hash, document }: PublishedPolicy): Promise<void> {
  await state.run([holding(state, hash)]);
  await state.script('publish-policy', { hash, document: JSON.stringify(document), now: `${Date.now()}` });
}

/**
 * In a rolling update an old process can publish last and then end. So each says now and then which policy its
 * files hold, and replaces a published one that nobody holds. Returns whether it did.
 */
export async function holdPolicy(state: State, own: PublishedPolicy): Promise<boolean> {
  const [, published] = await state.run<[string, string | null]>([
    holding(state, own.hash),
    ['HGET', state.key('meta'), 'policyHash'],
  ]);
  if (published === own.hash) return false;
  const [isHeld] = await state.run<[number]>([['EXISTS', state.key('policy-held', published ?? '')]]);
  if (!isHeld) await publishPolicy(state, own);
  return !isHeld;
}

function holding(state: State, hash: string): Command {
  return ['SET', state.key('policy-held', hash), 1, 'PX', HELD_FOR_MS];
}

/** Why a gate refuses the policy in its files. That lapses unless it is said again, as when the gate has ended. */
export async function noteRefusedPolicy(state: State, reason: string): Promise<void> {
  await state.run([['SET', state.key('policy-refused'), reason, 'PX', REFUSED_FOR_MS]]);
}

export async function refusedPolicy(state: State): Promise<string | null> {
  const [reason] = await state.run<[string | null]>([['GET', state.key('policy-refused')]]);
  return reason;
}
