import { randomBytes } from 'node:crypto';
import { inject, onTestFinished } from 'vitest';
import { MlflowRegistry } from '../../dev/harness/mlflow-registry.ts';
import { type HttpReply, type HttpRequest, serve } from '../../dev/services/http-server.ts';

/** The tests share one server, so each takes names of its own. */
export const freshName = () => `m${randomBytes(4).toString('hex')}x`;

const registry = () => new MlflowRegistry(inject('mlflow').url);
// oxlint-disable-next-line typescript/no-explicit-any
export const call = (...args: Parameters<MlflowRegistry['call']>) => registry().call<any>(...args);
export const setAlias = (...args: Parameters<MlflowRegistry['setAlias']>) => registry().setAlias(...args);
export const register = (...args: Parameters<MlflowRegistry['register']>) => registry().register(...args);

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
    const response = await fetch(inject('mlflow').url + request.path, {
      method: request.method,
      ...(request.body && { body: request.body, headers: { 'content-type': 'application/json' } }),
    });
    return { status: response.status, body: await response.text() };
  });
  onTestFinished(() => server.stop());
  return Object.assign(proxy, { url: server.url });
}
