import { type CheckReport, checkModels } from '../../core/gate/check-models.ts';
import { type WaiverRequest, byCause, draftWaivers, waiversOwed } from '../../core/cause/draft-waivers.ts';
import { findAllModels } from '../../core/gate/find-model.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { type WrittenWaiver, waiver } from '../../core/policy/waivers.ts';
import type { OpenCatalog } from '../common/open-catalog.ts';

/**
 * Drafts waivers from a check of its own, and gives the reports as they are with them. A waived root cause no longer
 * hides those below it, so it goes on until the request matches nothing more.
 */
export async function draftAllWaivers(
  opened: OpenCatalog,
  names: readonly string[] | 'all',
  request: WaiverRequest,
): Promise<{ waivers: WrittenWaiver[]; reports: ModelReport[] }> {
  const { policy, now } = opened;
  const { versions, groups } =
    names === 'all' ? { versions: [], groups: names } : await findAllModels(opened, opened.catalog.models(), names);
  const checkWith = (drafts: readonly WrittenWaiver[]): Promise<CheckReport> =>
    checkModels({
      ...opened,
      policy: { ...policy, waivers: [...policy.waivers, ...waiver(policy.ruleSet).array().parse(drafts)] },
      names: versions,
      all: names === 'all',
    });

  let waivers = draftWaivers((await checkWith([])).models, request, now, groups);
  for (;;) {
    const { models: reports } = await checkWith(waivers);
    const grown = byCause([...waivers, ...waiversOwed(reports, request, now, groups)]);
    if (JSON.stringify(grown) === JSON.stringify(waivers)) return { waivers, reports };
    waivers = grown;
  }
}
