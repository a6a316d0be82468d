import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';

/** What a training run logs, and the model that it saves. */
export interface Training {
  signature?: string[];
  datasets?: { name?: string; columns?: string[]; context?: string }[];
  params?: Record<string, string>;
}

/** Writes to a real MLflow, as its Python client would. */
export class MlflowRegistry {
  readonly url: string;

  constructor(url: string) {
    this.url = url;
  }

  async call<T>(route: string, body: object, method = 'POST'): Promise<T> {
    const response = await fetch(`${this.url}/api/2.0/mlflow/${route}`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route}: ${text}`);
    return JSON.parse(text) as T;
  }

  async setAlias(name: string, alias: string, version: number): Promise<void> {
    await this.call('registered-models/alias', { name, alias, version: `${version}` });
  }

  /** Logs a run and registers its model `count` times. Gives the run's id. */
  async register(name: string, { signature, datasets = [], params = {} }: Training, count = 1): Promise<string> {
    const { run } = await this.call<{ run: { info: { run_id: string; artifact_uri: string } } }>('runs/create', {
      experiment_id: '0',
      start_time: Date.now(),
    });
    const { run_id, artifact_uri } = run.info;
    await this.call('runs/log-batch', {
      run_id,
      params: Object.entries(params).map(([key, value]) => ({ key, value })),
    });
    await this.call('runs/log-inputs', {
      run_id,
      datasets: datasets.map(({ name: own = 'dataset', columns, context = 'training' }) => ({
        tags: [{ key: 'mlflow.data.context', value: context }],
        dataset: {
          name: own,
          digest: randomBytes(4).toString('hex'),
          source_type: 'code',
          source: '{}',
          schema: JSON.stringify({ mlflow_colspec: columnSpec(columns) }),
        },
      })),
    });
    const source = `${artifact_uri}/model`;
    if (signature) {
      const path = source.replace(/^mlflow-artifacts:\/+/, '');
      const body = stringify({ signature: { inputs: JSON.stringify(columnSpec(signature)) } });
      await fetch(`${this.url}/api/2.0/mlflow-artifacts/artifacts/${path}/MLmodel`, { method: 'PUT', body });
    }
    await this.call('registered-models/create', { name }).catch((error: Error) => {
      if (!error.message.includes('RESOURCE_ALREADY_EXISTS')) throw error;
    });
    for (let i = 0; i < count; i++) await this.call('model-versions/create', { name, source, run_id });
    return run_id;
  }
}

function columnSpec(names: string[] = []): object[] {
  return names.map((name) => ({ type: 'double', name }));
}
