// How the properties are run: the same cases every time, unless REGATE_PROPERTY_RUNS asks for more.
import type { AspectRecord } from '../../../dev/harness/estate.ts';
import { evaluateModel } from '../../../src/core/gate/evaluate.ts';
import { NOW, catalogOf, churn, policyFrom } from '../gate.ts';

const asked = Number(process.env['REGATE_PROPERTY_RUNS'] ?? 0);

export const RULES = ['pii', 'leakage'] as const;
export const TIMEOUT = { timeout: 60_000 + asked * 500 };

/** The count is added to the seed, so each count draws other cases and still repeats them. */
export const runs = (usual: number) => ({ seed: 20_261_225 + asked, numRuns: Math.max(usual, asked) });

/** Like `gate`, but loads the policy once for many lists of records. */
export async function gateUnder(written?: object) {
  const { policy } = await policyFrom(written);
  const clock = { now: NOW, dataAsOf: NOW };
  return async (records: AspectRecord[]) => (await evaluateModel(catalogOf(records), churn, { policy, clock })).report!;
}
