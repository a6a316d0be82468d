import type { CatalogSource } from '../src/core/facts/catalog.ts';
import { withoutHiddenWaivers } from '../src/core/gate/hidden-waivers.ts';
import type { ModelReport } from '../src/core/gate/report.ts';
import { reviewWaivers } from '../src/core/gate/waiver-review.ts';
import { chunks } from '../src/core/support/collections.ts';
import { reasonOf } from '../src/core/support/errors.ts';
import { describeWaivers } from '../src/reports/digest.ts';
import { LogPosition } from '../src/store/log-position.ts';
import { holdPolicy, noteRefusedPolicy, publishPolicy } from '../src/store/published-policy.ts';
import type { State } from '../src/store/state.ts';
import { withStoredWaivers } from '../src/store/stored-waivers.ts';
import { allModels, readVerdicts } from '../src/store/verdicts.ts';
import { FailureLog, repeat } from '../src/util/loop.ts';
import type { RoleContext } from './context.ts';

const POLL_EVERY_MS = 1000;
const HOLD_EVERY_MS = 5000;
const RETRY_REVIEW_AFTER_MS = 2000;

/** Publishes the policy whenever its files change, and says which of its waivers are expired or unused. */
export function followPolicy(
  { settings, state, log, signal }: RoleContext,
  openCatalog: () => CatalogSource,
): Promise<void> {
  const { policy: files } = settings;
  const refusals = new FailureLog(log);
  let publishedHash = files.current.hash;
  let reviewAt = 0;
  let holdAt = 0;

  return repeat({ failure: 'Cannot publish the policy', log, signal }, async () => {
    await files.poll();
    const { current, problem } = files;
    if (problem) {
      refusals.report('The changed policy is refused, and the one before it stays in force', problem);
      await noteRefusedPolicy(state, reasonOf(problem));
    }
    if (current.hash !== publishedHash) {
      await publishPolicy(state, current);
      log.info({ policyHash: current.hash }, 'The policy has changed; checking every model again.');
      publishedHash = current.hash;
      reviewAt = 0;
    }

    const now = Date.now();
    if (holdAt <= now) {
      holdAt = now + HOLD_EVERY_MS;
      if (await holdPolicy(state, current))
        log.info({ policyHash: current.hash }, "No running gate has the published policy; publishing this one's.");
    }
    const { waivers } = current.policy;
    if (waivers.length > 0 && reviewAt <= now) {
      const reports = await reportsUnder(state, current.hash);
      if (reports) {
        const gated = {
          catalog: openCatalog(),
          policy: await withStoredWaivers(state, current.policy),
          models: reports,
          now,
        };
        const review = await withoutHiddenWaivers(reviewWaivers(waivers, now, reports), gated);
        for (const note of describeWaivers(review)) log.warn(note);
      }
      const expiries = waivers.map(({ expires }) => expires).filter((expires) => expires > now);
      reviewAt = reports ? Math.min(...expiries) : now + RETRY_REVIEW_AFTER_MS;
    }
    return now + POLL_EVERY_MS;
  });
}

/** Undefined until every model has been gated under that policy. */
async function reportsUnder(state: State, policyHash: string): Promise<ModelReport[] | undefined> {
  if ((await new LogPosition(state).read()).phase !== 'ready') return undefined;
  const reports: ModelReport[] = [];
  for (const models of chunks(await allModels(state), 100)) {
    const verdicts = await readVerdicts(state, models);
    if (verdicts.some((verdict) => verdict.policyHash !== policyHash)) return undefined;
    const waived = verdicts
      .flatMap(({ report }) => report ?? [])
      .filter(({ findings, gaps }) => [...findings, ...gaps].some((each) => each.waived));
    reports.push(...waived);
  }
  return reports;
}
