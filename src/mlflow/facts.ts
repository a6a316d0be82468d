import { parseDocument } from 'yaml';
import { labelHintsIn } from '../core/facts/label-hints.ts';
import {
  type ArtifactFact,
  type RegisteredModelFact,
  type RunFact,
  type VersionFact,
  namesInSignature,
} from '../core/facts/mlflow-facts.ts';
import { compareText, distinctBy, isRecord, nonEmpty } from '../core/support/collections.ts';
import { parseJson } from '../core/support/text.ts';
import type { ModelVersion, RegisteredModel, Run } from './client.ts';
import { namesInSource } from './dataset-sources.ts';

// Each function reduces one of MLflow's answers to a fact, with its lists sorted so that equal answers give equal facts.

/** What pandas calls an index that has been written to a file. */
const INDEX_COLUMN = /^(__index_level_\d+__|Unnamed: \d+)$/;

export function modelFact({ aliases }: RegisteredModel): RegisteredModelFact {
  return {
    aliases: aliases
      .map(({ alias, version }): [string, string] => [alias, version])
      .sort(([a], [b]) => compareText(a, b)),
  };
}

export function aliasesAt({ aliases }: RegisteredModelFact, number: string): string[] {
  return aliases.filter(([, version]) => version === number).map(([alias]) => alias);
}

export function versionFact(
  number: string,
  model: RegisteredModelFact | undefined,
  versions: ReadonlyMap<string, ModelVersion>,
): VersionFact {
  const version = versions.get(number);
  if (model && version)
    return {
      aliases: aliasesAt(model, number),
      created: version.creation_timestamp,
      runId: version.run_id || undefined,
    };
  const isSuperseded = [...versions.keys()].some((other) => Number(other) > Number(number));
  return { aliases: [], missing: !model ? 'model' : isSuperseded ? 'superseded' : 'newest' };
}

export function artifactFact(modelFile = ''): ArtifactFact {
  const document = parseDocument(modelFile, { logLevel: 'silent' });
  if (document.errors.length > 0) return { unreadable: 'Its MLmodel file is not valid YAML.' };
  const inputs = document.getIn(['signature', 'inputs']);
  return { signature: nonEmpty(typeof inputs === 'string' ? namesInSignature(inputs) : []) };
}

export function runFact({ data, inputs }: Run): RunFact {
  const datasets = (inputs?.dataset_inputs ?? []).map(({ tags, dataset: { name, source, schema } }) => ({
    name,
    context: tags.find(({ key }) => key === 'mlflow.data.context')?.value,
    sources: namesInSource(source),
    columns: columnsIn(schema),
  }));
  return {
    datasets: distinctBy(datasets, (each) => JSON.stringify(each)).sort((a, b) =>
      compareText(JSON.stringify(a), JSON.stringify(b)),
    ),
    labelHints: labelHintsIn([...(data?.params ?? []), ...(data?.tags ?? [])]),
  };
}

function columnsIn(schema = ''): string[] | undefined {
  const parsed = parseJson(schema);
  const names = isRecord(parsed) ? namesInSignature(JSON.stringify(parsed['mlflow_colspec'] ?? [])) : [];
  return nonEmpty(names.filter((name) => !INDEX_COLUMN.test(name)));
}
