import type { CatalogSource } from '../core/facts/catalog.ts';
import { type Entity, assembleEntity } from '../core/facts/entity.ts';
import { isMlflowLookup } from '../core/facts/lookups.ts';
import { getOrCreate } from '../core/support/collections.ts';
import { Mlflow } from './client.ts';
import type { MlflowSettings } from './http.ts';
import { MlflowLookups } from './lookups.ts';

/** The same catalog with MLflow's facts, for one run of a command. Each is fetched once, when a model first reads it. */
export function withMlflow(catalog: CatalogSource, settings: MlflowSettings): CatalogSource {
  const lookups = new MlflowLookups(new Mlflow(settings));
  const known = new Map<string, Promise<Entity>>();
  const lookUp = (urn: string): Promise<Entity> =>
    getOrCreate(known, urn, async () => assembleEntity(urn, Object.entries(await lookups.factsOf(urn))));
  return {
    baselines: catalog.baselines,
    async load(urns) {
      const others = catalog.load(urns.filter((urn) => !isMlflowLookup(urn)));
      return (await Promise.all([others, Promise.all(urns.filter(isMlflowLookup).map(lookUp))])).flat();
    },
  };
}
