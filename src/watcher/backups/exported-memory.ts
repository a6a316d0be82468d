import type { Baselines } from '../../core/facts/baselines.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import type { WatcherMemory } from '../../core/gate/check-models.ts';
import { type Override, override } from '../../core/policy/break-glass.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import type { GmsSettings } from '../../datahub/gms/http.ts';
import { type CatalogIdentity, compareCatalogs, describeMismatch, identify } from '../../datahub/gms/identity.ts';
import { type SchemaBaseline, answerAt } from '../../store/stored-baselines.ts';
import { type KeptWaiver, asWaivers, waiverFieldOf } from '../../store/stored-waivers.ts';
import type { StateRecord } from './format.ts';
import { bytesOf, readStateFile, shownAs } from './read-file.ts';

/**
 * The baselines, waivers and overrides of an export, for a check. Where it has no baseline, the catalog's own answer stands.
 * `server` gives the DataHub that is to be checked, unless files are.
 */
export async function readExportedMemory(
  path: string,
  policy: Policy,
  warn: (message: string) => void,
  server?: () => Promise<GmsSettings>,
): Promise<WatcherMemory> {
  const schemas = new Map<string, SchemaBaseline[]>();
  const deployments = new Map<string, StateRecord<'deployment'>>();
  const hadUpstreams = new Set<string>();
  const granted: KeptWaiver[] = [];
  const overrides: Override[] = [];
  const beside = { revocation: new Set<string>(), 'approval-request': new Set<string>(), approval: new Set<string>() };
  let exported: CatalogIdentity | undefined;

  for await (const record of readStateFile(shownAs(path), bytesOf(path), (named) => (exported = named))) {
    if (record.type === 'schema') getOrCreate(schemas, record.dataset, () => []).push(record);
    else if (record.type === 'had-upstreams') hadUpstreams.add(record.dataset);
    else if (record.type === 'waiver') granted.push(record.waiver);
    else if (record.type === 'override') overrides.push(override.parse(record.override));
    else if ('of' in record) beside[record.type].add(record.of);
    else if (record.type === 'deployment') {
      const key = `${record.model} ${record.deployment}`;
      if (record.seenAt < (deployments.get(key)?.seenAt ?? Infinity)) deployments.set(key, record);
    }
  }

  if (exported && server) {
    const seen = await identify(await server());
    if (compareCatalogs(exported, seen) !== 'same') {
      throw new SetupError(
        `${shownAs(path)} is of ${describeMismatch(exported, seen)}. Use an export of this DataHub's watcher or, to apply this one all the same, set REGATE_ANY_CATALOG=true.`,
      );
    }
  }

  const counts = (id: string): boolean =>
    !beside.revocation.has(id) && (beside.approval.has(id) || !beside['approval-request'].has(id));
  const waivers = granted.filter((each) => counts(waiverFieldOf(each).field));
  for (const { rule, kind, subject } of waivers.filter((each) => asWaivers([each], policy).length === 0)) {
    const name = kind === undefined ? rule : `${rule}/${kind}`;
    warn(
      `The waiver of ${name}${subject ? ` at ${subject}` : ''} in ${shownAs(path)} has no effect: the policy knows no such rule, kind or subject.`,
    );
  }

  const over = (own: Baselines): Baselines => ({
    schemaAt: async (dataset, time) => answerAt(schemas.get(dataset) ?? [], time) ?? own.schemaAt(dataset, time),
    firstSettings: async (model, deployment, current) =>
      deployments.get(`${model} ${deployment}`)?.settings ?? own.firstSettings(model, deployment, current),
  });
  return {
    waivers: asWaivers(waivers, policy),
    overrides: overrides.filter(({ id }) => counts(id)),
    addTo: (catalog): CatalogSource => ({
      baselines: over(catalog.baselines),
      load: async (urns) =>
        (await catalog.load(urns)).map((entity) =>
          hadUpstreams.has(entity.urn) ? { ...entity, hadUpstreams: true } : entity,
        ),
    }),
  };
}
