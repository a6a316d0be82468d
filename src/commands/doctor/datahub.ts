import { REVERSE_EDGE_ASPECTS, keyAspectOf } from '../../core/facts/aspects.ts';
import { plural } from '../../core/support/text.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { type GmsSettings, addressOf } from '../../datahub/gms/http.ts';
import { isForbidden } from '../../datahub/gms/refusals.ts';
import { type Checklist, type Outcome, failure, warning } from './checklist.ts';

const ON_A_PLATFORM = '(urn:li:dataPlatform:regate,probe,PROD)';
const TABLE = `urn:li:dataset:${ON_A_PLATFORM}`;
const FLOW = 'urn:li:dataFlow:(regate,probe,PROD)';
const ASSERTION = 'urn:li:assertion:regate-probe';

/** One of each type that the watcher reads. None exists, so only a privilege on the whole type lets it be asked for. */
export const PROBES = [
  TABLE,
  FLOW,
  ASSERTION,
  `urn:li:schemaField:(${TABLE},probe)`,
  `urn:li:dataJob:(${FLOW},probe)`,
  'urn:li:mlFeatureTable:(urn:li:dataPlatform:regate,probe)',
  ...['mlModel', 'mlModelGroup', 'mlModelDeployment'].map((type) => `urn:li:${type}:${ON_A_PLATFORM}`),
  ...['mlFeature', 'mlPrimaryKey'].map((type) => `urn:li:${type}:(regate,probe)`),
  ...[
    'dataProcessInstance',
    'incident',
    'container',
    'domain',
    'tag',
    'glossaryTerm',
    'glossaryNode',
    'businessAttribute',
    'structuredProperty',
    'corpuser',
    'corpGroup',
  ].map((type) => `urn:li:${type}:regate-probe`),
];

/** Makes each kind of read that the watcher makes. Returns whether GMS is there and takes the token. */
export async function checkReads(
  list: Checklist,
  gms: Gms,
  settings: GmsSettings,
  keepsAlertRecord: boolean,
): Promise<boolean> {
  const isUp = await list.run('server', async () => {
    // A refusal shows that the token is known; the next checks say what it lacks.
    await isAllowed(gms.verify());
    return `GMS answers at ${addressOf(settings)}, ${settings.token ? 'and takes the token' : 'with no token'}.`;
  });
  if (!isUp) {
    list.skip(['entities', 'listing', 'timeseries', 'graph'], 'datahub.server');
    return false;
  }

  const probes = [...PROBES, ...(keepsAlertRecord ? ['urn:li:platformResource:regate-probe'] : [])];
  let denied: string[] = [];
  await list.run('entities', async () => {
    denied = await deniedTypes(probes, (type, urn) => gms.get(type, [urn], [keyAspectOf(type)]));
    return (
      lacking('VIEW_ENTITY_PAGE', denied) ?? `The token may read all ${probes.length} types that the watcher reads.`
    );
  });
  await list.run('listing', () => checkListing(gms, denied));
  await list.run('timeseries', async () => {
    const types = await deniedTypes([TABLE, ASSERTION], (type, urn) =>
      gms.timeseries(type, urn, urn === TABLE ? 'operation' : 'assertionRunEvent', 'timestampMillis', 1),
    );
    return (
      lacking('GET_TIMESERIES_ASPECT_PRIVILEGE', types) ?? "The token may read tables' writes and assertions' runs."
    );
  });
  await list.run('graph', async () => {
    const types = await deniedTypes([TABLE], (_, urn) => gms.pointingAt(urn, ['Produces']));
    return lacking('VIEW_ENTITY_PAGE', types) ?? 'The token may ask what points at a table.';
  });
  return true;
}

export async function describeServer(gms: Gms): Promise<string | Outcome> {
  const { version, missing } = await gms.describe();
  const name = version ? `DataHub ${version}` : 'DataHub, which does not give its version,';
  return missing.length > 0
    ? warning(`${name} lacks ${missing.join('; and ')}. A later release has them.`)
    : `${name} lacks nothing that was tried.`;
}

/** The first page of each type that the first load lists. */
async function checkListing(gms: Gms, denied: readonly string[]): Promise<string | Outcome> {
  const pages = await Promise.all(
    Object.entries(REVERSE_EDGE_ASPECTS).map(async ([type, aspect]) => {
      if (!denied.includes(type)) for await (const page of gms.list(type, aspect)) return { type, page };
      return { type };
    }),
  );
  const typesWhere = (holds: (each: (typeof pages)[number]) => unknown): string[] =>
    pages.filter(holds).map(({ type }) => type);
  const refusal = lacking(
    'VIEW_ENTITY_PAGE',
    typesWhere(({ page }) => !page),
  );
  if (refusal) return refusal;
  const partial = typesWhere(({ page }) => page?.isIncomplete || page?.entities.some((each) => each.isForbidden));
  if (partial.length > 0) {
    return warning(
      `Some entities of ${partial.join(', ')} are withheld, so verdicts may be missing or too mild; give the token's user VIEW_ENTITY_PAGE on all.`,
    );
  }
  const models = pages.find(({ type }) => type === 'mlModel')?.page?.total ?? 0;
  return models > 0
    ? `The catalog can be listed, and has ${plural(models, 'model')}.`
    : warning('The catalog has no ML model to watch; ingest some, or check DATAHUB_GMS_URL.');
}

async function deniedTypes(
  urns: readonly string[],
  read: (type: string, urn: string) => Promise<unknown>,
): Promise<string[]> {
  const allowed = await Promise.all(urns.map((urn) => isAllowed(read(entityTypeOf(urn), urn))));
  return urns.filter((_, i) => !allowed[i]).map(entityTypeOf);
}

export async function isAllowed(request: Promise<unknown>): Promise<boolean> {
  try {
    await request;
    return true;
  } catch (error) {
    if (isForbidden(error)) return false;
    throw error;
  }
}

function lacking(privilege: string, types: readonly string[]): Outcome | undefined {
  return types.length > 0
    ? failure(`DataHub refuses this for ${types.join(', ')}; give the token's user the privilege ${privilege} on them.`)
    : undefined;
}
