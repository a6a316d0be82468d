import type { VerdictSummary } from '../core/gate/summary.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

/** By model, for those in scope. The commit of a verdict keeps them. */
export async function readSummaries(state: State): Promise<Map<string, VerdictSummary>> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key('summaries')]]);
  return new Map(toPairs(fields).map(([model, json]) => [model, JSON.parse(json) as VerdictSummary]));
}

/** Each moves whenever a summary, or a cause, changes. */
export interface FleetVersions {
  summariesVersion?: string;
  causesVersion?: string;
}

export function readFleetVersions(state: State): Promise<FleetVersions> {
  return state.fields('meta', ['summariesVersion', 'causesVersion']);
}

/** Notes up to which of the versions that it follows an output has delivered all. Without `versions`, it still owes something. */
export async function noteFleetRound(
  state: State,
  output: string,
  versions: FleetVersions | undefined,
  follows: readonly (keyof FleetVersions)[],
): Promise<void> {
  const delivered = follows.map((field) => [field, versions ? (versions[field] ?? '0') : 'owed']);
  await state.run([['HSET', state.key('fleet-rounds'), output, JSON.stringify(delivered)]]);
}

/** Undefined for an output that does not follow the fleet. */
export async function owesFleetRound(state: State, output: string): Promise<boolean | undefined> {
  const [{ [output]: json }, versions] = await Promise.all([
    state.fields('fleet-rounds', [output]),
    readFleetVersions(state),
  ]);
  const delivered = json === undefined ? undefined : (JSON.parse(json) as [keyof FleetVersions, string][]);
  return delivered?.some(([field, version]) => version !== (versions[field] ?? '0'));
}
