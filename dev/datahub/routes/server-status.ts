import { ok, type Route } from './router.ts';

const config = {
  noCode: 'true',
  retention: 'true',
  statefulIngestionCapable: true,
  patchCapable: true,
  timeZone: 'GMT',
  supportsImpactAnalysis: true,
  versions: { 'acryldata/datahub': { version: 'v1.6.0', commit: 'stand-in' } },
  telemetry: { enabledCli: false, enabledIngestion: false },
  managedIngestion: { enabled: true, defaultCliVersion: '1.6.0' },
  datahub: { serverType: 'prod', serverEnv: 'core' },
  datasetUrnNameCasing: false,
  models: {},
};

export const statusRoutes: Route[] = [
  { on: 'GET /config', open: true, handle: () => ok(config) },
  { on: 'GET /health', open: true, handle: () => ok() },
  { on: 'GET /health/live', open: true, handle: () => ok() },
];
