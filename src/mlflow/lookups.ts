import { parseLookup } from '../core/facts/lookups.ts';
import type { MlflowFacts, RegisteredModelFact } from '../core/facts/mlflow-facts.ts';
import { parseRegistryKey } from '../core/facts/registry.ts';
import { getOrCreate } from '../core/support/collections.ts';
import type { Mlflow, ModelVersion } from './client.ts';
import { artifactFact, modelFact, runFact, versionFact } from './facts.ts';
import { MlflowError } from './http.ts';

/** Answers lookups from MLflow. It asks about each registered model once, so it is made anew for each fresh look. */
export class MlflowLookups {
  readonly #mlflow: Mlflow;
  readonly #models = new Map<string, Promise<RegisteredModelFact | undefined>>();
  readonly #versions = new Map<string, Promise<Map<string, ModelVersion>>>();

  constructor(mlflow: Mlflow) {
    this.#mlflow = mlflow;
  }

  /** A failure is a fact too, so that whoever reads it has a gap. */
  async factsOf(urn: string): Promise<MlflowFacts> {
    try {
      return await this.#ask(urn);
    } catch (error) {
      if (!(error instanceof MlflowError)) throw error;
      const { message: reason, isOutage } = error;
      const isOfFile = !isOutage && parseLookup(urn)?.kind === 'mlflow-artifact';
      return isOfFile ? { mlflowArtifact: { unreadable: reason } } : { mlflowFailure: { reason, isOutage } };
    }
  }

  async #ask(urn: string): Promise<MlflowFacts> {
    const { kind, key = '' } = parseLookup(urn) ?? {};
    if (kind === 'mlflow-model') return { mlflowModel: await this.#model(key) };
    if (kind === 'mlflow-run') {
      const run = await this.#mlflow.run(key);
      return { mlflowRun: run && runFact(run) };
    }
    const { name, version } = parseRegistryKey(key);
    if (kind === 'mlflow-artifact') return { mlflowArtifact: artifactFact(await this.#modelFile(name, version)) };
    const model = await this.#model(name);
    return { mlflowVersion: versionFact(version, model, model ? await this.#versionsOf(name) : new Map()) };
  }

  /** MLflow answers 500 both for a file that it cannot fetch and when it fails as a whole, which another route shows. */
  async #modelFile(name: string, version: string): Promise<string | undefined> {
    try {
      return await this.#mlflow.modelFile(name, version);
    } catch (error) {
      if (!(error instanceof MlflowError) || error.isOutage) throw error;
      await this.#mlflow.registeredModel(name);
      return this.#mlflow.modelFile(name, version);
    }
  }

  #model(name: string): Promise<RegisteredModelFact | undefined> {
    return getOrCreate(this.#models, name, async () => {
      const model = await this.#mlflow.registeredModel(name);
      return model && modelFact(model);
    });
  }

  #versionsOf(name: string): Promise<Map<string, ModelVersion>> {
    return getOrCreate(this.#versions, name, async () => {
      const versions = await this.#mlflow.versionsOf(name);
      return new Map(versions.map((each) => [each.version, each]));
    });
  }
}
