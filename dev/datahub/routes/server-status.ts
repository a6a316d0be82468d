import type { Gms } from '../gms.ts';
import { type Route, ok } from './router.ts';

const config = {
  noCode: 'true',
  retention: 'true',
  statefulIngestionCapable: true,
  patchCapable: true,
  timeZone: 'GMT',
  supportsImpactAnalysis: true,
  telemetry: { enabledCli: false, enabledIngestion: false },
  managedIngestion: { enabled: true, defaultCliVersion: '1.6.0' },
  datahub: { serverType: 'prod', serverEnv: 'core' },
  datasetUrnNameCasing: false,
  models: {},
};

export function statusRoutes(gms: Gms): Route[] {
  const versions = (): object => ({ 'acryldata/datahub': { version: gms.release, commit: 'stand-in' } });
  return [
    { on: 'GET /config', open: true, handle: () => ok({ ...config, versions: versions() }) },
    { on: 'GET /health', open: true, handle: () => ok() },
    { on: 'GET /health/live', open: true, handle: () => ok() },
  ];
}
