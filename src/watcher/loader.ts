import DataLoader from 'dataloader';
import { isMlflowLookup } from '../core/facts/lookups.ts';
import type { Gms } from '../datahub/gms/client.ts';
import { Mlflow } from '../mlflow/client.ts';
import type { MlflowSettings } from '../mlflow/http.ts';
import { MlflowLookups } from '../mlflow/lookups.ts';
import { type Answer, MlflowStore } from '../store/mlflow-store.ts';
import type { State } from '../store/state.ts';
import { Fetcher } from './fetcher.ts';

/** The versions of one registered model are gated side by side, and the wait lets them share its requests. */
const BATCH_WAIT_MS = 10;

/** Brings into the mirror what a model reads for the first time: entities from GMS, and lookups from MLflow. */
export class Loader {
  readonly #fetcher: Fetcher;
  readonly #lookups: DataLoader<string, null>;

  constructor(state: State, gms: Gms, settings?: MlflowSettings, signal?: AbortSignal) {
    const mlflow = settings && new Mlflow(settings, signal);
    const store = new MlflowStore(state, mlflow?.address);
    this.#fetcher = new Fetcher(state, gms);
    this.#lookups = new DataLoader(
      async (urns) => {
        const lookups = mlflow && new MlflowLookups(mlflow);
        const ask = async (urn: string): Promise<Answer> => [urn, (await lookups?.factsOf(urn)) ?? {}];
        await store.load(await Promise.all([...new Set(urns)].map(ask)));
        return urns.map(() => null);
      },
      {
        cache: false,
        maxBatchSize: 1000,
        batchScheduleFn: (dispatch) => setTimeout(dispatch, mlflow ? BATCH_WAIT_MS : 0),
      },
    );
  }

  async load(urns: readonly string[]): Promise<void> {
    await Promise.all([
      this.#fetcher.load(urns.filter((urn) => !isMlflowLookup(urn))),
      ...urns.filter(isMlflowLookup).map((urn) => this.#lookups.load(urn)),
    ]);
  }
}
