import type { Layout } from './changelog/layouts.ts';
import { type EntityType, words } from './model/entities.ts';
import { isObject, valuesAt } from './model/json.ts';
import { parseUrn, typeNameIn } from './model/urn.ts';
import { Refusal } from './refusal.ts';

/** v1.2.0 differs from v1.6.0 only in its change log's layout and its event feed, and v1.7.0 only in its incidents and new property definitions. */
export type Release = 'v0.14.1' | 'v1.2.0' | 'v1.6.0' | 'v1.7.0';

const laterTypes = words('versionSet application document platformResource');
const laterEverywhere = words(`applications assetSettings displayProperties logicalParent versionProperties
  structuredPropertySettings mlTrainingRunProperties dataTransformLogic usageFeatures storageFeatures`);

/** Aspects that v0.14.1 has, but not on this type. */
const laterOnType: Record<string, string> = {
  schemaField: 'deprecation ownership domains globalTags glossaryTerms subTypes incidentsSummary',
  container: 'deprecation documentation access',
  dataset: 'documentation',
  dataFlow: 'documentation container',
  dataJob: 'documentation container',
  dataProcessInstance: 'subTypes container dataPlatformInstance',
  mlModel: 'subTypes documentation container incidentsSummary',
  mlModelGroup: 'institutionalMemory subTypes documentation container',
  mlModelDeployment: 'container',
  mlFeatureTable: 'subTypes documentation',
  mlFeature: 'subTypes documentation',
  mlPrimaryKey: 'subTypes',
  assertion: 'ownership',
  domain: 'deprecation',
};

const laterFields: Record<string, [record: string, paths: string]> = {
  incidentInfo: ['incident.IncidentInfo', 'assignees startedAt status/stage'],
  mlModelProperties: ['ml.metadata.MLModelProperties', 'name created lastModified'],
  dataProcessInstanceInput: ['dataprocess.DataProcessInstanceInput', 'inputEdges'],
  dataProcessInstanceOutput: ['dataprocess.DataProcessInstanceOutput', 'outputEdges'],
};

/** The fields that could then point at one type only. */
const narrowerFields: Record<string, [path: string, type: string]> = {
  dataProcessInstanceInput: ['inputs', 'dataset'],
  dataProcessInstanceOutput: ['outputs', 'dataset'],
  mlModelProperties: ['trainingJobs', 'dataJob'],
};

export function isOldest(release: Release): boolean {
  return release === 'v0.14.1';
}

export function layoutOf(release: Release): Layout {
  return release === 'v1.6.0' || release === 'v1.7.0' ? 'D' : 'B';
}

export function hasAspect(release: Release, type: EntityType, aspect: string): boolean {
  const isLater =
    laterTypes.includes(type.name) || [...laterEverywhere, ...words(laterOnType[type.name] ?? '')].includes(aspect);
  return type.aspects.has(aspect) && !(isOldest(release) && isLater);
}

/** Refuses what only later releases take. An illegal argument is what Rest.li skips without a word. */
export function checkAgainstRelease(release: Release, urn: string, aspect: string, value: unknown): void {
  checkIncident(release, aspect, value);
  if (!isOldest(release)) return;
  const { type } = parseUrn(urn);
  if (laterTypes.includes(type.name))
    throw new Refusal('argument', `Failed to find entity with name ${type.name} in EntityRegistry`);
  if (isObject(value) && 'patch' in value) throw new Refusal('argument', 'Invalid JSON Patch');
  if (!hasAspect(release, type, aspect))
    throw new Refusal('internal', `java.lang.RuntimeException: Unknown aspect ${aspect} for entity ${type.name}`);

  const [record, paths] = laterFields[aspect] ?? [];
  const unknown = paths ? words(paths).filter((path) => valuesAt(value, path.split('/')).length > 0) : [];
  if (unknown.length > 0) {
    const errors = unknown.map((path) => `ERROR :: /${path} :: unrecognized field found but not allowed\n`).join('');
    throw new Refusal('validation', `Failed to validate record with class com.linkedin.${record}: ${errors}`);
  }

  const [path, allowed] = narrowerFields[aspect] ?? [];
  const stray = path && valuesAt(value, [path, '*']).find((target) => typeNameIn(String(target)) !== allowed);
  if (typeof stray === 'string' && stray)
    throw new Refusal(
      'argument',
      `Entity type for urn: ${stray} is not a valid destination for field path: /${path}/*`,
    );
}

/** Only from v1.7 on may an incident name a model. */
export function checkIncident(release: Release, aspect: string, incident: unknown): void {
  if (aspect !== 'incidentInfo' || release === 'v1.7.0') return;
  const entities = valuesAt(incident, ['entities', '*']).map(String);
  const at = entities.findIndex((urn) => typeNameIn(urn) === 'mlModel');
  if (at < 0) return;
  if (isOldest(release))
    throw new Refusal(
      'argument',
      `Entity type for urn: ${entities[at]} is not a valid destination for field path: /entities/*`,
    );
  const why = `"Provided urn ${entities[at]}" is invalid: Entity type for urn ${entities[at]} is not supported`;
  throw new Refusal('validation', `Invalid format for aspect: incident\n Cause: ERROR :: /entities/${at} :: ${why}`);
}
