import { readConfiguration } from '../../config/config.ts';
import { resolveGms } from '../../config/gms-settings.ts';
import { mlflowSettingsOf } from '../../config/mlflow-settings.ts';
import { compilePolicy } from '../../config/policy/load.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import type { Gating } from '../../core/gate/obstacles.ts';
import { SetupError } from '../../core/support/errors.ts';
import { AspectHistory } from '../../datahub/gms/aspect-history.ts';
import { GmsCatalog } from '../../datahub/gms/catalog.ts';
import { Gms } from '../../datahub/gms/client.ts';
import { withMlflow } from '../../mlflow/catalog.ts';
import { publishedPolicy } from '../../store/published-policy.ts';
import type { State } from '../../store/state.ts';
import { withStoredWaivers } from '../../store/stored-waivers.ts';
import { ReadOnlyCatalog } from '../../watcher/read-only-catalog.ts';

class NotMirrored extends Error {}

/**
 * A watcher's policy and mirror, for a command. DataHub is asked only for what the mirror lacks, and its answer is not
 * stored, since the command's token may see less than the watcher's.
 */
export async function watcherGating(state: State, configPath: string | undefined): Promise<Gating> {
  const published = await publishedPolicy(state);
  if (!published) throw new SetupError('The watcher has not yet published its policy; try again once it has started.');
  const { policy } = await compilePolicy(published.document);

  const gms = once(async () => {
    const { file, variables } = await readConfiguration(configPath, process.env);
    return new Gms(await resolveGms(file, variables));
  });
  const live = once(async () => {
    const catalog = await GmsCatalog.open(await gms(), { prefix: state.name, now: Date.now() });
    const { file, variables } = await readConfiguration(configPath, process.env);
    const mlflow = mlflowSettingsOf(file.mlflow.url, variables);
    return mlflow ? withMlflow(catalog, mlflow) : catalog;
  });
  const history = once(async () => new AspectHistory(await gms(), { cache: true }));
  const mirror = new ReadOnlyCatalog(
    state,
    { load: () => Promise.reject(new NotMirrored()) },
    {
      schemaAt: async (...question) => (await history()).schemaAt(...question),
      firstSettings: async (...question) => (await history()).firstSettings(...question),
    },
    new AbortController().signal,
  );
  const catalog: CatalogSource = {
    baselines: mirror.baselines,
    load: (urns) =>
      mirror.load(urns).catch(async (error: unknown) => {
        if (error instanceof NotMirrored) return (await live()).load(urns);
        throw error;
      }),
  };
  return { catalog, policy: await withStoredWaivers(state, policy) };
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}
