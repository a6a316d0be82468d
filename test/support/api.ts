import { type IncomingHttpHeaders, request } from 'node:http';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished } from 'vitest';

interface Sending {
  body?: unknown;
  method?: string;
  headers?: Record<string, string | undefined>;
}

/** With `node:http`, which unlike `fetch` sends any Host. */
export function send(url: string, { body, method = body === undefined ? 'GET' : 'POST', headers }: Sending = {}) {
  const all = Object.entries({ 'Content-Type': 'application/json', ...headers }).filter(([, value]) => value);
  return new Promise<{ status: number; headers: IncomingHttpHeaders; body: ReturnType<typeof JSON.parse> }>(
    (resolve, reject) => {
      request(url, { method, headers: Object.fromEntries(all), agent: false }, (response) => {
        response.toArray().then((parts) => {
          const text = Buffer.concat(parts).toString();
          resolve({ status: response.statusCode!, headers: response.headers, body: text && JSON.parse(text) });
        }, reject);
      })
        .on('error', reject)
        .end(typeof body === 'string' ? body : JSON.stringify(body));
    },
  );
}

/** The document leaves room for keys to come. Here one that it does not list is an error. */
const closed = (document: object) =>
  JSON.parse(JSON.stringify(document), (_, value) =>
    value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
  );

/** A client that holds every answer, and every body that is accepted, against the server's own OpenAPI document. */
export async function apiAt(url: string, token?: string) {
  const document = (await send(`${url}/api/v1/openapi.json`)).body;
  const ajv = new Ajv2020({ strict: false, validateFormats: false, code: { optimize: false } });
  ajv.addSchema(closed(document), 'api');
  const expectToConform = (pointer: string, value: unknown) => {
    const validate = ajv.getSchema(`api${pointer}`)!;
    expect(validate(value) || validate.errors, pointer).toBe(true);
  };
  const authorization = token && `Bearer ${token}`;
  const unused = new Set(
    Object.values<object>(document.paths).flatMap((methods) => Object.values(methods).map((each) => each.operationId)),
  );
  unused.delete('getOpenApi');

  const call = async (path: string, sending: Sending = {}) => {
    const answer = await send(`${url}/api/v1${path}`, { ...sending, headers: { authorization, ...sending.headers } });
    const method = sending.body === undefined ? 'get' : 'post';
    const template = Object.keys(document.paths).find((each) =>
      new RegExp(`^${each.replace(/{\w+}/g, '[^/]+')}$`).test(`/api/v1${path.split('?')[0]}`),
    )!;
    const { responses, operationId } = document.paths[template][method];
    const operation = `#/paths/${encodeURIComponent(template.replaceAll('/', '~1'))}/${method}`;
    const schema = 'content/application~1json/schema';
    expect(responses, JSON.stringify(answer.body)).toHaveProperty(`${answer.status}`);
    expectToConform(
      `${responses[answer.status].$ref ?? `${operation}/responses/${answer.status}`}/${schema}`,
      answer.body,
    );
    if (answer.status < 300 && sending.body) expectToConform(`${operation}/requestBody/${schema}`, sending.body);
    if (answer.status < 300) unused.delete(operationId);
    return answer;
  };

  return {
    document,
    /** The operations that have not yet succeeded. */
    unused,
    call,
    ok: async (path: string, body?: unknown) => {
      const answer = await call(path, { body });
      expect(answer.body.error).toBeUndefined();
      return answer.body;
    },
    refusal: async (path: string, sending?: Sending) => {
      const { status, body } = await call(path, sending);
      return `${status} ${body.error}`;
    },
    async follow(query = '', headers = {}) {
      const leaving = new AbortController();
      onTestFinished(() => leaving.abort());
      const response = await fetch(`${url}/api/v1/diffs${query}`, {
        headers: { ...(authorization && { authorization }), ...headers },
        signal: leaving.signal,
      });
      expect(response.headers.get('content-type')).toBe('text/event-stream');
      unused.delete('followDiffs');
      let text = '';
      const ended = (async () => {
        for await (const part of response.body!.pipeThrough(new TextDecoderStream())) text += part;
      })().catch(() => {});
      const events = () =>
        [...text.matchAll(/^event: (\w+)\n(?:id: (.*)\n)?data: (.*)\n\n/gm)].map(([, event, id, data]) => {
          if (event === 'diff') expectToConform('#/components/schemas/Diff', JSON.parse(data!));
          return { event, id, data: JSON.parse(data!) };
        });
      await expect.poll(() => text).toContain('event: ready');
      return { events, ended, leave: () => leaving.abort() };
    },
  };
}
