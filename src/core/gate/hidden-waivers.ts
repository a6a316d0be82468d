import { evaluateModel } from './evaluate.ts';
import { mapModels } from './map-models.ts';
import type { Gating } from './obstacles.ts';
import type { ModelReport } from './report.ts';
import type { WaiverReview } from './waiver-review.ts';

/**
 * A waived root cause hides the waived findings below it, so no report cites their waivers, which are needed all the
 * same. To tell them from the unused ones, the models are gated as if all those had expired, to see which are missed.
 */
export async function withoutHiddenWaivers(
  review: WaiverReview,
  { catalog, policy, models, now }: Gating & { models: readonly ModelReport[]; now: number },
): Promise<WaiverReview> {
  const ids = new Set(review.unused.map(({ id }) => id));
  const withWaived = models.filter(({ findings }) => findings.some(({ waived }) => waived));
  for (let before = Infinity; ids.size > 0 && ids.size < before;) {
    before = ids.size;
    const waivers = policy.waivers.map((waiver) => (ids.has(waiver.id) ? { ...waiver, expires: 0 } : waiver));
    const options = { policy: { ...policy, waivers }, clock: { now, dataAsOf: now }, ignoreScope: true };
    await mapModels(withWaived, async ({ urn }) => {
      const { report } = await evaluateModel(catalog, urn, options);
      for (const { expiredWaiver } of [...(report?.findings ?? []), ...(report?.gaps ?? [])])
        if (expiredWaiver) ids.delete(expiredWaiver.id);
    });
  }
  return { ...review, unused: review.unused.filter(({ id }) => ids.has(id)) };
}
