import { DueSet } from '../../store/due-set.ts';
import { type Ledger, splitAlertId } from '../../store/slack/ledger.ts';
import { addStrays, dropStrays, readStrays } from '../../store/slack/strays.ts';
import type { State } from '../../store/state.ts';
import type { News } from './news.ts';

// A process that was paused can post after another has taken over and said something newer. The ledger is closed to it by then.

export async function reportStrays(unfenced: State, items: readonly News[]): Promise<void> {
  const strays = items.flatMap(({ alert: { id, entries }, models }) =>
    models.flatMap((model) => {
      const posted = entries.get(model);
      return posted ? { alert: splitAlertId(id).causeId, model, posted } : [];
    }),
  );
  await addStrays(unfenced, strays);
}

/** Where a stray post contradicts what Slack was told otherwise, how the cause stands is told again. */
export async function takeInStrays(state: State, ledger: Ledger): Promise<void> {
  const all = await readStrays(state);
  if (all.length === 0) return;
  for (const { alert, model, posted } of all) {
    const before = await ledger.entriesOf(model);
    const known = before.get(alert) ?? { ...posted, told: 'clear' };
    if (known.told === posted.standing) continue;
    await new DueSet(state, 'slack:due').mark([model], 0);
    await ledger.replaceEntries(model, before, new Map(before).set(alert, { ...known, isUnsure: true }));
  }
  await dropStrays(state, all.length);
}
