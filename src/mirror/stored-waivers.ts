import type { Policy } from '../policy/policy.ts';
import { type Waiver, waiver } from '../policy/waivers.ts';
import { compareText } from '../support/collections.ts';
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
  const { field, json } = waiverFieldOf(written);
  await state.run([
    ['HSET', state.key('waivers'), field, json],
    ['HINCRBY', state.key('meta'), 'waiversVersion', 1],
    ...written.model.urn.map((model) => ['ZADD', state.key('due'), 'LT', Date.now(), model]),
    ['PUBLISH', state.key('wake'), 'gate'],
  ]);
}

/** Named for what it says, in a fixed order, so that storing it twice stores it once. */
export function waiverFieldOf(written: WrittenWaiver): { field: string; json: string } {
  const { rule, kind, subject, model, reason, by, expires } = written;
  const ordered = { rule, kind, subject, model, reason, by, expires };
  return { field: digestOf(ordered).slice(0, 16), json: JSON.stringify(ordered) };
}

export async function storedWaivers(state: State, policy: Policy): Promise<Waiver[]> {
  const [all] = await state.run<[string[]]>([['HVALS', state.key('waivers')]]);
  return asWaivers(
    all.map((json): unknown => JSON.parse(json)),
    policy,
  );
}

/** One for a rule that the policy no longer has is kept, and has no effect. Sorted, since the first of two equals is cited. */
export function asWaivers(written: readonly unknown[], { ruleSet }: Policy): Waiver[] {
  const schema = waiver(ruleSet);
  return written.flatMap((each) => schema.safeParse(each).data ?? []).sort((a, b) => compareText(a.id, b.id));
}
