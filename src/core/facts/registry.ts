import { nameOf, platformOf } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import type { Entity } from './entity.ts';
import { lookupUrn } from './lookups.ts';
import type { ArtifactFact, MlflowFailure, RegisteredModelFact, RunFact, VersionFact } from './mlflow-facts.ts';
import { linksOf } from './model-links.ts';

// How rules read what MLflow says about a model that DataHub lists.

/** A version as MLflow names it. */
export interface RegistryKey {
  name: string;
  version: string;
}

export function modelLookup(name: string): string {
  return lookupUrn('mlflow-model', name);
}

export function versionLookup({ name, version }: RegistryKey): string {
  return lookupUrn('mlflow-version', `${version}/${name}`);
}

/** With the version's time, since a model that is deleted and registered again starts at version 1. */
function artifactLookup({ name, version }: RegistryKey, created = 0): string {
  return lookupUrn('mlflow-artifact', `${version}.${created}/${name}`);
}

export function parseRegistryKey(key: string): RegistryKey {
  return { version: /^\d*/.exec(key)?.[0] ?? '', name: key.slice(key.indexOf('/') + 1) };
}

/** Connectors name a version by its group's name, a separator and its number. */
export function versionNumberOf(model: string, group: string): string | undefined {
  const [own, start] = [nameOf(model), nameOf(group)];
  return own.startsWith(start) ? /^\D*(\d+)$/.exec(own.slice(start.length))?.[1] : undefined;
}

/** Undefined for a model that did not come from MLflow's registry. */
export function registryKeyOf({ urn, facts }: Entity): RegistryKey | undefined {
  const group = facts.mlModelProperties?.groups.find((each) => platformOf(each) === 'mlflow');
  const version = group && versionNumberOf(urn, group);
  return group && version ? { name: nameOf(group), version } : undefined;
}

export function registeredModelOf(catalog: Catalog, model: Entity): RegisteredModelFact | undefined {
  const key = registryKeyOf(model);
  return key && catalog.entity(modelLookup(key.name)).facts.mlflowModel;
}

export function registeredVersionOf(catalog: Catalog, model: Entity): VersionFact | undefined {
  const key = registryKeyOf(model);
  return key && catalog.entity(versionLookup(key)).facts.mlflowVersion;
}

/** The id of the MLflow run that DataHub says trained it. */
function runIdInDataHub(catalog: Catalog, model: Entity): string | undefined {
  return linksOf(model)
    .trainingJobs.map((run) => catalog.entity(run).facts.mlTrainingRunProperties?.id)
    .find((id) => id && /^[\da-f]{32}$/.test(id));
}

/**
 * Another MLflow server lacks our models too, and taking them for deleted would open every gate. So an absence counts
 * only where this server shows that it once had the version: it has a later one, or the run that trained it.
 */
export function isDeletedInMlflow(catalog: Catalog, model: Entity): boolean {
  const missing = registeredVersionOf(catalog, model)?.missing;
  if (missing === undefined || missing === 'superseded') return missing !== undefined;
  const runId = runIdInDataHub(catalog, model);
  if (runId === undefined) return missing === 'newest';
  return catalog.entity(lookupUrn('mlflow-run', runId)).facts.mlflowRun !== undefined;
}

export interface Training extends ArtifactFact {
  run?: RunFact;
}

/** What MLflow has on how a version was made, or why that is not known. Undefined where regate does not read MLflow. */
export function trainingOf(
  catalog: Catalog,
  model: Entity,
): { training?: Training; failure?: MlflowFailure; mismatch?: 'missing' | 'other-run' } | undefined {
  const key = registryKeyOf(model);
  if (!key) return undefined;
  const [registered, version] = [catalog.entity(modelLookup(key.name)).facts, catalog.entity(versionLookup(key)).facts];
  if (version.mlflowFailure ?? registered.mlflowFailure)
    return { failure: version.mlflowFailure ?? registered.mlflowFailure };
  if (!version.mlflowVersion) return undefined;
  const { missing, created, runId } = version.mlflowVersion;
  if (missing) return { mismatch: 'missing' };
  if (runId !== undefined && runId !== (runIdInDataHub(catalog, model) ?? runId)) return { mismatch: 'other-run' };

  const artifact = catalog.entity(artifactLookup(key, created)).facts;
  const run = runId === undefined ? {} : catalog.entity(lookupUrn('mlflow-run', runId)).facts;
  const failure = artifact.mlflowFailure ?? run.mlflowFailure;
  return failure ? { failure } : { training: { ...artifact.mlflowArtifact, run: run.mlflowRun } };
}
