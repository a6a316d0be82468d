import type { Waiver } from '../policy/waivers.ts';
import type { ModelReport } from './report.ts';

/**
 * Of the waivers that no report cites, those that can go. A waived root cause hides the waived findings below it,
 * whose waivers are needed all the same: so the models are gated as if these had expired, to see which are missed.
 */
export async function needlessWaivers<Uncited extends { id: string }>(
  uncited: readonly Uncited[],
  waivers: readonly Waiver[],
  gateWith: (waivers: Waiver[]) => Promise<readonly ModelReport[]>,
): Promise<Uncited[]> {
  const ids = new Set(uncited.map(({ id }) => id));
  for (let before = Infinity; ids.size > 0 && ids.size < before;) {
    before = ids.size;
    const reports = await gateWith(waivers.map((waiver) => (ids.has(waiver.id) ? { ...waiver, expires: 0 } : waiver)));
    for (const { findings, gaps } of reports)
      for (const { expiredWaiver } of [...findings, ...gaps]) if (expiredWaiver) ids.delete(expiredWaiver.id);
  }
  return uncited.filter(({ id }) => ids.has(id));
}
