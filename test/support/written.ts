import type { Stage } from '../../dev/harness/stage.ts';
import { isOwnId } from '../../src/core/facts/own-writes.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { regate } from './cli.ts';

// What regate has left in the stand-in, as its aspects hold it.

type Hub = Stage['hub'];
// oxlint-disable-next-line typescript/no-explicit-any
export const aspectOf = (hub: Hub, urn: string, name: string): any => hub.aspect(urn, name);

export const urnsOf = (hub: Hub, type: string) => new Gms({ url: hub.url }).urnsOf(type, () => true);

export const runsIn = (hub: Hub) =>
  new Gms({ url: hub.url }).urnsOf('dataProcessInstance', (urn) => isOwnId(urn, 'regate'));

export async function incidentsIn(hub: Hub) {
  return (await urnsOf(hub, 'incident')).map((urn) => ({ urn, ...aspectOf(hub, urn, 'incidentInfo') }));
}

export function propertiesOf(hub: Hub, urn: string) {
  const all: { propertyUrn: string; values: object[] }[] = aspectOf(hub, urn, 'structuredProperties')?.properties ?? [];
  return Object.fromEntries(
    all.map(({ propertyUrn, values }) => [propertyUrn.split(':').at(-1), values.flatMap(Object.values)]),
  );
}

export async function auditOf(stage: Stage) {
  const { stdout } = await regate(['audit', '--format', 'json'], { REDIS_URL: stage.redisServer.url });
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
