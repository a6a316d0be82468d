import { isRecord } from '../support/collections.ts';
import { parseJson } from '../support/text.ts';
import type { LabelHint } from './label-hints.ts';

// What MLflow says about the models that DataHub lists. A lookup has no fact where regate does not read MLflow.

export interface RegisteredModelFact {
  /** The version that each alias points at. */
  aliases: [alias: string, version: string][];
}

/** Apart from the registered model's, so that a moved alias wakes two versions and not every old one. */
export interface VersionFact {
  aliases: string[];
  created?: number;
  runId?: string;
  /** MLflow lacks it. `superseded`: it has a later version of that model, so this one was there once. */
  missing?: 'superseded' | 'newest' | 'model';
}

export interface ArtifactFact {
  /** The named inputs of the signature. */
  signature?: string[];
  /** Why the `MLmodel` file could not be read, if it exists. */
  unreadable?: string;
}

export interface LoggedDataset {
  name: string;
  /** What it was logged for, such as `train` or `eval`. */
  context?: string;
  /** The tables and files that its source names. The source itself may hold secrets, and is not kept. */
  sources: string[];
  columns?: string[];
}

export interface RunFact {
  datasets: LoggedDataset[];
  labelHints: LabelHint[];
}

export interface MlflowFailure {
  /** A whole sentence. */
  reason: string;
  /** MLflow as a whole is down or refuses the credentials, and has not just withheld this one thing. */
  isOutage: boolean;
}

export interface MlflowFacts {
  readonly mlflowModel?: RegisteredModelFact;
  readonly mlflowVersion?: VersionFact;
  readonly mlflowArtifact?: ArtifactFact;
  readonly mlflowRun?: RunFact;
  readonly mlflowFailure?: MlflowFailure;
}

/** The names in a signature's JSON. A tensor has none, or one that is no column's. */
export function namesInSignature(json: string): string[] {
  const entries = parseJson(json);
  if (!Array.isArray(entries)) return [];
  return entries.flatMap((entry: unknown) =>
    isRecord(entry) && typeof entry['name'] === 'string' && !isMatrix(entry['tensor-spec']) ? entry['name'] : [],
  );
}

/** A tensor of one value a row is a column, as in a Keras model with an input for each. */
function isMatrix(tensor: unknown): boolean {
  return isRecord(tensor) && Array.isArray(tensor['shape']) && tensor['shape'].slice(1).some((size) => size !== 1);
}
