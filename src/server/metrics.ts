import { Counter, Gauge, Histogram, Registry, collectDefaultMetrics } from 'prom-client';
import type { ChangeOrigin } from '../store/changes.ts';
import type { StatusReport } from '../commands/status/report.ts';

export const METRICS_CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

const ROLES_THAT_MUST_RUN = ['consumer', 'gate', 'sinks'];

type Samples = number | null | [label: string, values: Record<string, number>];

/** What this process has measured. Sum them over all processes. */
export class ProcessMetrics {
  readonly #registry = new Registry();
  readonly #gated = new Counter({
    name: 'regate_gated_total',
    help: 'Evaluations of a model, by outcome.',
    labelNames: ['outcome'],
    registers: [this.#registry],
  });
  readonly #latency = new Histogram({
    name: 'regate_change_to_verdict_seconds',
    help: 'From a change in DataHub to the committed verdict of a model that reads it.',
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800],
    registers: [this.#registry],
  });
  #hasDefaults = false;

  countGated(outcome: string): void {
    this.#gated.inc({ outcome });
  }

  /** Timed from the earliest, by GMS's clock. */
  observeVerdict(changes: readonly ChangeOrigin[]): void {
    const times = changes.flatMap(({ time }) => (time ? Date.parse(time) : []));
    if (times.length > 0) this.#latency.observe(Math.max(0, Date.now() - Math.min(...times)) / 1000);
  }

  text(): Promise<string> {
    // They keep timers running, which a process that nobody scrapes should not pay for.
    if (!this.#hasDefaults) collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 100 });
    this.#hasDefaults = true;
    return this.#registry.metrics();
  }
}

/** The whole installation's figures, the same from every server. Without a status, Redis did not answer. */
export function installationMetrics(status: StatusReport | undefined): Promise<string> {
  const registry = new Registry();
  const add = (name: string, help: string, samples: Samples): void => {
    if (samples === null) return;
    const [label, values] = typeof samples === 'number' ? [undefined, { '': samples }] : samples;
    const options = { name: `regate_${name}`, help, labelNames: label ? [label] : [], registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const [key, value] of Object.entries(values)) metric.inc(label ? { [label]: key } : {}, value);
  };
  add('redis_up', 'Whether Redis answered.', status ? 1 : 0);
  if (!status) return registry.metrics();

  const seconds = (time?: string | null): number | null => (time ? Date.parse(time) / 1000 : null);
  const byOutput = (field: 'undelivered' | 'failures'): Samples => [
    'sink',
    Object.fromEntries(status.outputs.map((output) => [output.name, output[field]])),
  ];
  const running = (role: string): number => status.processes.filter(({ roles }) => roles.includes(role)).length;
  add('loaded', 'Whether the catalog is loaded, so that models are gated.', status.phase === 'ready' ? 1 : 0);
  add('behind', 'Whether some work has waited for longer than recovery.behindAfter.', status.behind ? 1 : 0);
  add('lag_seconds', 'Time since the watcher was last level with the change log.', status.lagSeconds);
  add('lag_records', 'Records in Kafka that have not been applied.', status.unreadRecords);
  add('queue_depth', 'Models that wait to be gated, and entities that wait to be fetched again.', [
    'queue',
    { gate: status.due, refetch: status.doubted },
  ]);
  add('verdicts', 'Models in scope, by verdict.', ['verdict', status.verdicts]);
  add('unchecked_models', 'Models that have not been gated yet.', status.unchecked);
  add(
    'policy_refused',
    'Whether the changed policy is invalid, so that an older one is in force.',
    status.policyRefused ? 1 : 0,
  );
  add('withheld_types', 'Entity types of which the token may not read all.', status.withheld.length);
  add('sink_undelivered', 'What an output has yet to deliver.', byOutput('undelivered'));
  add('sink_failures_total', 'Failed attempts to deliver.', byOutput('failures'));
  add('sink_problems', 'What is now wrong with an output, such as another installation with the same prefix.', [
    'sink',
    Object.fromEntries(status.outputs.map(({ name, problems }) => [name, problems.length])),
  ]);
  add('repairs_total', 'Entities that a resync found changed with no event.', status.repairs);
  add('set_aside_total', 'Records that could not be decoded.', status.setAside);
  add('last_resync_timestamp_seconds', 'When the last complete resync began.', seconds(status.resyncedAt));
  add('last_rebuild_timestamp_seconds', 'When Redis was last found wiped or rewound.', seconds(status.rebuilt?.at));
  add('processes', 'Running processes, by role.', [
    'role',
    Object.fromEntries(ROLES_THAT_MUST_RUN.map((role) => [role, running(role)])),
  ]);
  return registry.metrics();
}
