import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { readStatusReport } from '../src/commands/status/report.ts';
import type { WatchSettings } from '../src/config/config.ts';
import { reasonOf } from '../src/core/support/errors.ts';
import { reasonsUnhealthy, reasonsUnready } from '../src/server/health.ts';
import { type Handler, type HttpServer, type Reply, type Routes, json, listen } from '../src/server/http.ts';
import { METRICS_CONTENT_TYPE, type ProcessMetrics, installationMetrics } from '../src/server/metrics.ts';
import { teamMetrics } from '../src/server/team-metrics.ts';
import { readSummaries } from '../src/store/summaries.ts';
import type { Role } from './context.ts';
import type { Monitor } from './monitor.ts';

const USUAL_PORT = 8484;
const MAX_STATUS_MS = 4000;

export interface ServerOptions {
  settings: WatchSettings;
  roles: readonly Role[];
  monitor: Monitor;
  metrics: ProcessMetrics;
  log: Logger;
}

/** Any process answers for its own health once it is given a port. The role `server` adds the installation's metrics and the API. */
export async function startServer({
  settings,
  roles,
  monitor,
  metrics,
  log,
}: ServerOptions): Promise<HttpServer | undefined> {
  const { host, port } = settings.server;
  const isServer = roles.includes('server');
  if (port === undefined && !isServer) return undefined;

  const check = (reasons: string[]): Reply =>
    json(reasons.length > 0 ? 503 : 200, { ok: reasons.length === 0, reasons });
  const ofInstallation = async (): Promise<string> => {
    const { state } = monitor;
    // A command would wait in the client for as long as Redis is away, and one more with every scrape.
    const reading = state?.isConnected
      ? Promise.all([readStatusReport(state), readSummaries(state)]).catch(() => undefined)
      : undefined;
    const [status, summaries] = (await Promise.race([reading, sleep(MAX_STATUS_MS, undefined, { ref: false })])) ?? [];
    return (await installationMetrics(status)) + (summaries ? await teamMetrics(summaries.values()) : '');
  };
  const probes: Routes = {
    '/healthz': () => check(reasonsUnhealthy(monitor.observe())),
    '/readyz': () => check(reasonsUnready(monitor.observe())),
    '/metrics': async () => ({
      status: 200,
      contentType: METRICS_CONTENT_TYPE,
      body: (await metrics.text()) + (isServer ? await ofInstallation() : ''),
    }),
  };
  try {
    let api: Promise<Handler> | undefined;
    // Loaded at the first request, so that a watcher whose API nobody uses does not pay for it.
    const serveApi: Handler = async (request, response) => {
      api ??= import('../src/server/api-app.ts').then(({ apiHandler }) =>
        apiHandler({ settings, address: server.address, currentState: () => monitor.state, log }),
      );
      return (await api)(request, response);
    };
    const server: HttpServer = await listen(host, port ?? USUAL_PORT, probes, isServer ? serveApi : undefined);
    return server;
  } catch (error) {
    // A second watcher on one machine should not fail over a port that nobody asked for.
    if (port !== undefined || roles.length === 1) throw error;
    log.warn(`Health checks, metrics and the API are off: ${reasonOf(error)}`);
    return undefined;
  }
}
