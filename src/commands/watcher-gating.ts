import { readConfiguration } from '../config/config.ts';
import { resolveGms } from '../config/gms-settings.ts';
import { mlflowSettingsOf } from '../config/mlflow-settings.ts';
import { GmsCatalog } from '../datahub/gms-catalog.ts';
import { Gms } from '../datahub/gms.ts';
import { AspectHistory } from '../datahub/aspect-history.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import type { Gating } from '../gate/obstacles.ts';
import { ReadOnlyCatalog } from '../mirror/read-only-catalog.ts';
import type { State } from '../mirror/state.ts';
import { withStoredWaivers } from '../mirror/stored-waivers.ts';
import { withMlflow } from '../mlflow/catalog.ts';
import { type PolicyDocument, compilePolicy } from '../policy/load.ts';
import { SetupError } from '../support/errors.ts';

class NotMirrored extends Error {}

/**
 * A watcher's policy and mirror, for a command. DataHub is asked only for what the mirror lacks, and its answer is not
 * stored, since the command's token may see less than the watcher's.
 */
export async function watcherGating(state: State, configPath: string | undefined): Promise<Gating> {
  const [document] = await state.run<[string | null]>([['HGET', state.key('meta'), 'policy']]);
  if (!document) throw new SetupError('The watcher has not yet published its policy; try again once it has started.');
  const { policy } = await compilePolicy(JSON.parse(document) as PolicyDocument);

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
