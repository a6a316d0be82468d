import type { Policy } from '../policy/policy.ts';
import { type Waiver, waiver } from '../policy/waivers.ts';
import { digestOf } from '../support/digest.ts';
import type { State } from './state.ts';

/** As it would be written in a policy. */
export interface WrittenWaiver {
  rule: string;
  kind?: string;
  subject: string;
  model: { urn: string[] };
  reason: string;
  by: string;
  expires: string;
}

/** Adds a waiver that is not in the policy's file, and has its models gated again. */
export async function storeWaiver(state: State, written: WrittenWaiver): Promise<void> {
  await state.run([
    ['HSET', state.key('waivers'), digestOf(written).slice(0, 16), JSON.stringify(written)],
    ['HINCRBY', state.key('meta'), 'waiversVersion', 1],
    ...written.model.urn.map((model) => ['ZADD', state.key('due'), 'LT', Date.now(), model]),
    ['PUBLISH', state.key('wake'), 'gate'],
  ]);
}

/** One for a rule that the policy no longer has is kept, and has no effect. */
export async function storedWaivers(state: State, { ruleSet }: Policy): Promise<Waiver[]> {
  const [all] = await state.run<[string[]]>([['HVALS', state.key('waivers')]]);
  const schema = waiver(ruleSet);
  return all.flatMap((json) => schema.safeParse(JSON.parse(json)).data ?? []);
}
