import type { ModelReport } from '../gate/report.ts';

export interface CheckResult {
  source: 'live' | 'files';
  /** The instant that freshness and waivers were judged at. */
  now: number;
  models: ModelReport[];
}

export function jsonReport({ source, now, models }: CheckResult): string {
  const report = {
    schemaVersion: 1,
    source,
    checkedAt: new Date(now).toISOString(),
    baselinesConsulted: false,
    models,
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}
