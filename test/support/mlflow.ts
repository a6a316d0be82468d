import { randomBytes } from 'node:crypto';
import { inject, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { type HttpReply, type HttpRequest, serve } from '../../dev/services/http-server.ts';
import type { Registered } from './registry.ts';

/** The tests share one server, so each takes names of its own. */
export const freshName = () => `m${randomBytes(4).toString('hex')}x`;

/** Calls the real MLflow, as its Python client would. */
export async function call(route: string, body: object, method = 'POST') {
  const response = await fetch(`${inject('mlflow').url}/api/2.0/mlflow/${route}`, {
    method,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${route}: ${text}`);
  return JSON.parse(text);
}

export const setAlias = (name: string, alias: string, version: number) =>
  call('registered-models/alias', { name, alias, version: `${version}` });

/** Logs a run and registers its model `count` times. Gives the run's id. */
export async function register(name: string, { signature, datasets = [], params = {} }: Registered, count = 1) {
  const { info } = (await call('runs/create', { experiment_id: '0', start_time: Date.now() })).run;
  const columnSpec = (names: string[] = []) => names.map((column) => ({ type: 'double', name: column }));
  await call('runs/log-batch', {
    run_id: info.run_id,
    params: Object.entries(params).map(([key, value]) => ({ key, value })),
  });
  await call('runs/log-inputs', {
    run_id: info.run_id,
    datasets: datasets.map(({ name: own = 'dataset', columns, context = 'training' }) => ({
      tags: [{ key: 'mlflow.data.context', value: context }],
      dataset: {
        name: own,
        digest: freshName(),
        source_type: 'code',
        source: '{}',
        schema: JSON.stringify({ mlflow_colspec: columnSpec(columns) }),
      },
    })),
  });
  const folder = `${info.artifact_uri}/model`;
  if (signature) {
    const path = folder.replace(/^mlflow-artifacts:\/+/, '');
    const body = stringify({ signature: { inputs: JSON.stringify(columnSpec(signature)) } });
    await fetch(`${inject('mlflow').url}/api/2.0/mlflow-artifacts/artifacts/${path}/MLmodel`, { method: 'PUT', body });
  }
  await call('registered-models/create', { name }).catch(() => {});
  for (let i = 0; i < count; i++) await call('model-versions/create', { name, source: folder, run_id: info.run_id });
  return info.run_id as string;
}

/** A proxy before the real MLflow, as a team's ingress is. It lists what passes, and `answer` can reply in its place. */
export async function mlflowProxy() {
  const proxy = {
    url: '',
    requests: [] as HttpRequest[],
    answer: undefined as undefined | ((request: HttpRequest) => HttpReply | undefined),
  };
  const server = await serve(async (request) => {
    proxy.requests.push(request);
    const own = proxy.answer?.(request);
    if (own) return own;
    const response = await fetch(inject('mlflow').url + request.path);
    return { status: response.status, body: await response.text() };
  });
  onTestFinished(() => server.stop());
  return Object.assign(proxy, { url: server.url });
}
