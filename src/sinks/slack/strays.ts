import { DueSet } from '../../mirror/due-set.ts';
import type { State } from '../../mirror/state.ts';
import type { Concern } from './concerns.ts';
import { type Ledger, splitCauseId } from './ledger.ts';
import type { News } from './news.ts';

// A process that was paused can post after another has taken over and said something newer. The ledger is closed to it by then.

interface Stray {
  alert: string;
  model: string;
  posted: Concern;
}

export async function reportStrays(unfenced: State, items: readonly News[]): Promise<void> {
  const strays = items.flatMap(({ cause, models }) =>
    models.map((model) => ({ alert: splitCauseId(cause.id).alert, model, posted: cause.concerns.get(model) })),
  );
  await unfenced.run(strays.map((stray) => ['RPUSH', unfenced.key('slack', 'strays'), JSON.stringify(stray)]));
}

/** Where a stray post contradicts what Slack was told otherwise, how the cause stands is told again. */
export async function takeInStrays(state: State, ledger: Ledger): Promise<void> {
  const key = state.key('slack', 'strays');
  const [all] = await state.run<[string[]]>([['LRANGE', key, 0, -1]]);
  if (all.length === 0) return;
  for (const { alert, model, posted } of all.map((json) => JSON.parse(json) as Stray)) {
    const before = await ledger.concernsOf(model);
    const known = before.get(alert) ?? { ...posted, told: 'clear' };
    if (known.told === posted.standing) continue;
    await new DueSet(state, 'slack:due').mark([model], 0);
    await ledger.replaceConcerns(model, before, new Map(before).set(alert, { ...known, isUnsure: true }));
  }
  await state.run([['LTRIM', key, all.length, -1]]);
}
