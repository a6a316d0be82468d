import type { Large, Outcome, Usual } from './estates.ts';

const TARGETS = {
  drainVsActions: ['at least', 10],
  drainVsBareKafka: ['at least', 0.3],
  latencyP99VsBarePipeline: ['at most', 3],
  regateVsNoopJobs: ['at least', 0.1],
  hubSlackMessages: ['exactly', 1],
  warmGmsReads: ['exactly', 0],
  coldCheckRequests: ['at most', 26],
  costAtTenTimes: ['at most', 1.3],
  firstLoadRequestsPerModel: ['at most', 3],
  tagRequestsPerModel: ['at most', 1],
  checkGrowth: ['at most', 1.2],
  idleCpuPercent: ['at most', 1],
} as const;

export type Ratios = Record<keyof typeof TARGETS, number>;

export function ratiosOf(
  { figures: usual }: Outcome<Usual>,
  { figures: large }: Outcome<Large>,
  counts: Pick<Ratios, 'coldCheckRequests' | 'tagRequestsPerModel' | 'checkGrowth'>,
): Ratios {
  return {
    drainVsActions: usual.drain.eventsPerSecond / usual.actionsEventsPerSecond,
    drainVsBareKafka: usual.drain.eventsPerSecond / usual.bareEventsPerSecond,
    latencyP99VsBarePipeline: usual.latency.p99 / usual.bareLatency.p99,
    regateVsNoopJobs: large.hubChange.modelsPerSecond / large.noopJobsPerSecond,
    hubSlackMessages: large.hubChange.slackMessages,
    warmGmsReads: large.hubChange.gmsReadsPerModel,
    ...counts,
    firstLoadRequestsPerModel: large.firstLoad.gmsRequests / large.estate.models,
    idleCpuPercent: usual.idle.cpuPercent,
    costAtTenTimes: large.drain.cpuMicrosPerEvent / usual.drain.cpuMicrosPerEvent,
  };
}

export function describeTargets(ratios: Ratios): string[] {
  return Object.entries(TARGETS).map(([name, [relation, target]]) => {
    const value = ratios[name as keyof Ratios];
    const isMet = { 'at least': value >= target, 'at most': value <= target, exactly: value === target }[relation];
    return `${name.padEnd(27)}${`${Number(value.toPrecision(3))}`.padEnd(8)}${isMet ? 'meets' : 'MISSES'} ${relation} ${target}`;
  });
}
