import type { HttpReply } from '../../services/http-server.ts';
import { type Layout, changeLogSchema, schemaId } from '../changelog/layouts.ts';
import type { Topics } from '../changelog/producer.ts';
import type { Call, Route } from './router.ts';

export const registryPath = '/schema-registry/api';

const frozenIds = [2, 3, 11, 12];
const currentIds = [18, 19];

/** GMS's INTERNAL registry. It stores nothing, and answers from the schemas of the build that is running. */
export function registryRoutes(topics: Topics, runningLayout: () => Layout): Route[] {
  const isOldBuild = (): boolean => runningLayout() < 'C';

  /** A subject's ids, oldest version first. */
  function idsOf(subject: string | undefined): number[] | undefined {
    const topic = (['versioned', 'timeseries'] as const).find((kind) => subject === `${topics[kind]}-value`);
    if (!topic) return undefined;
    return isOldBuild() ? [schemaId(runningLayout(), topic)] : [...frozenIds, ...currentIds];
  }

  function schemaOf(id: number): string {
    return JSON.stringify(changeLogSchema(isOldBuild() || currentIds.includes(id) ? runningLayout() : 'B'));
  }

  function byId(id: number): object | undefined {
    if (!Object.values(topics).some((topic) => idsOf(`${topic}-value`)?.includes(id))) return undefined;
    return { schemaType: isOldBuild() ? undefined : 'AVRO', schema: schemaOf(id) };
  }

  function byVersion([subject, asked]: string[]): object | undefined {
    const ids = idsOf(subject) ?? [];
    const version = asked === 'latest' ? ids.length : Number(asked);
    const id = ids[version - 1];
    return id === undefined ? undefined : { subject, version, id, schema: schemaOf(id) };
  }

  function register([subject]: string[]): object | undefined {
    const ids = idsOf(subject);
    return ids && { id: ids.at(-1) };
  }

  return [
    route('GET', '', () => ''),
    route('GET', '/schemas/ids/{id}', ([id]) => byId(Number(id))),
    // The real list leaves the timeseries subject out too.
    route('GET', '/subjects', () => (isOldBuild() ? undefined : [`${topics.versioned}-value`])),
    route('GET', '/subjects/{subject}/versions', ([subject]) => idsOf(subject)?.map((_, index) => index + 1)),
    route('GET', '/subjects/{subject}/versions/{version}', byVersion),
    route('POST', '/subjects/{subject}/versions', register),
  ];
}

function route(method: string, path: string, lookUp: (params: string[]) => HttpReply['body']): Route {
  function handle({ params, request }: Call): HttpReply {
    const body = lookUp(params);
    if (body === undefined) return { status: 404 };
    const type =
      request.headers.accept === 'application/json' ? 'application/json' : 'application/vnd.schemaregistry.v1+json';
    return { status: 200, headers: { 'content-type': type }, body };
  }
  return { on: `${method} ${registryPath}${path}`, open: true, handle };
}
