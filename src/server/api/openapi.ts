import { z } from 'zod';
import { BASE_PATH, LIMITS } from '../../commands/api/limits.ts';
import { components, failure } from '../../commands/api/shapes.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { VERSION } from '../../util/version.ts';
import { AS_WRITTEN, type JsonSchema } from './json-schema.ts';
import type { Route } from './route.ts';

/** A route as far as the document needs it. One with `events` answers with a stream of them. */
export type Operation = Omit<Route, 'handle'> & { events?: string };

const FAILURES: Record<number, string> = {
  400: 'The request is wrong.',
  401: 'The token is missing or wrong, or the sign-in has ended.',
  403: "The caller's role does not allow it, the request is the caller's own, or the watcher has no token.",
  404: 'There is no such model, waiver or override.',
  409: 'It cannot be done as things stand.',
  413: `The body is larger than ${LIMITS.bodyBytes} bytes.`,
  415: 'The body is not sent as application/json.',
  429: 'Too many requests; Retry-After says how long to wait.',
  502: 'DataHub had to be asked, and failed.',
  503: `The watcher is behind or starting, Redis is away, or the answer took over ${LIMITS.answerMs / 1000} s.`,
};

export function openApiDocument(operations: readonly Operation[], requestsPerMinute: number): object {
  // Converted together, so that each shape with a name is referred to and not repeated.
  const registry = z.registry<{ id: string }>();
  const inline = new Map<z.ZodType, string>();
  const parts = operations.flatMap(({ params, query, body, answer }) => [params, query, body, answer]);
  for (const schema of [...components.keys(), ...parts]) {
    if (!schema || registry.has(schema)) continue;
    const name = components.get(schema);
    registry.add(schema, { id: name ?? getOrCreate(inline, schema, () => `inline${inline.size}`) });
  }
  const converted = z.toJSONSchema(registry, { ...AS_WRITTEN, uri: referenceTo }).schemas;
  const bare = (id = ''): JsonSchema => ({ ...converted[id], $schema: undefined, $id: undefined });
  const schemaOf = (schema: z.ZodType): JsonSchema => {
    const name = components.get(schema);
    return name === undefined ? bare(inline.get(schema)) : { $ref: referenceTo(name) };
  };
  const contentOf = (schema: z.ZodType): object => ({ 'application/json': { schema: schemaOf(schema) } });
  const parametersOf = (place: 'path' | 'query', schema?: z.ZodType): object[] => {
    const { properties = {}, required = [] } = schema ? schemaOf(schema) : {};
    return Object.entries(properties).map(([name, each]) => ({
      name,
      in: place,
      required: required.includes(name),
      schema: each,
    }));
  };

  const paths: Record<string, Record<string, object>> = {};
  for (const {
    id,
    method,
    path,
    summary,
    need,
    params,
    query,
    body,
    isBodyOptional,
    status = 200,
    answer,
    events,
  } of operations) {
    const failures = Object.keys(FAILURES).filter((code) => body ?? !['409', '413', '415'].includes(code));
    (paths[BASE_PATH + path] ??= {})[method] = {
      operationId: id,
      summary,
      security: { none: [], read: [{ token: [] }, {}], change: [{ token: [] }], approve: [{ token: [] }] }[need],
      parameters: [...parametersOf('path', params), ...parametersOf('query', query)],
      requestBody: body && { required: !isBodyOptional, content: contentOf(body) },
      responses: {
        [status]: events
          ? { description: events, content: { 'text/event-stream': { schema: { type: 'string' } } } }
          : { description: summary, content: contentOf(answer) },
        ...Object.fromEntries(failures.map((code) => [code, { $ref: `#/components/responses/${code}` }])),
      },
    };
  }

  return {
    openapi: '3.1.0',
    info: {
      title: 'regate',
      version: VERSION,
      description:
        `Verdicts on the ML models in DataHub. One caller may send ${requestsPerMinute} requests a minute, with bodies ` +
        `of up to ${LIMITS.bodyBytes} bytes. Once the watcher has a token, reads need it too. Answers may gain keys.`,
    },
    paths,
    components: {
      schemas: Object.fromEntries([...components.values()].map((name) => [name, bare(name)])),
      responses: Object.fromEntries(
        Object.entries(FAILURES).map(([code, description]) => [code, { description, content: contentOf(failure) }]),
      ),
      securitySchemes: {
        token: {
          type: 'http',
          scheme: 'bearer',
          description: "The watcher's REGATE_API_TOKEN, or one of its server.tokens.",
        },
      },
    },
  };
}

function referenceTo(name: string): string {
  return `#/components/schemas/${name}`;
}
