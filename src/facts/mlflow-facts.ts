// What MLflow says about the models that DataHub lists. A lookup has no fact where regate does not read MLflow.

export interface RegisteredModelFact {
  /** The version that each alias points at. */
  aliases: [alias: string, version: string][];
}

/** Apart from the registered model's, so that a moved alias wakes two versions and not every old one. */
export interface VersionFact {
  aliases: string[];
  /** MLflow lacks it. `superseded`: it has a later version of that model, so this one was there once. */
  missing?: 'superseded' | 'newest' | 'model';
}

export interface ArtifactFact {
  runId?: string;
  /** The named inputs of the signature. */
  signature?: string[];
  /** Why the `MLmodel` file could not be read, if it exists. */
  unreadable?: string;
}

export interface LoggedDataset {
  name: string;
  /** It was logged for evaluation, and not to learn from. */
  isHeldOut?: true;
  /** The tables and files that its source names. The source itself may hold secrets, and is not kept. */
  sources: string[];
  columns?: string[];
}

export interface RunFact {
  datasets: LoggedDataset[];
  /** The parameters and tags whose keys say that they name the label. */
  labelHints: [key: string, value: string][];
}

export interface MlflowFacts {
  readonly mlflowModel?: RegisteredModelFact;
  readonly mlflowVersion?: VersionFact;
  readonly mlflowArtifact?: ArtifactFact;
  readonly mlflowRun?: RunFact;
  /** Why MLflow gave no answer. */
  readonly mlflowFailure?: string;
}
