import type { z } from 'zod';
import { LABEL_DEFINITIONS } from './classification.ts';
import { governanceFacts } from './governance-facts.ts';
import { lineageFacts } from './lineage-facts.ts';
import type { MlflowFacts } from './mlflow-facts.ts';
import { modelFacts } from './model-facts.ts';
import { qualityFacts } from './quality-facts.ts';
import { tableFacts } from './table-facts.ts';
import { timeseriesFacts } from './timeseries-facts.ts';

/** Each schema checks an aspect and reduces it to its fact: no prose, no audit stamps, lists sorted. */
export const versionedFacts = { ...lineageFacts, ...modelFacts, ...tableFacts, ...qualityFacts, ...governanceFacts };

type VersionedAspect = keyof typeof versionedFacts;
type TimeseriesAspect = keyof typeof timeseriesFacts;
type Aspect = VersionedAspect | TimeseriesAspect;

/** What is known of one entity, by the name of the aspect it came from. */
export type Facts = { readonly [Name in VersionedAspect]?: z.output<(typeof versionedFacts)[Name]> } & {
  /** The entity exists. */
  readonly key?: true;
  /** GMS does not let the watcher read the entity, so its other facts are missing or out of date. */
  readonly forbidden?: true;
  /** The same for a table that has this one's name in another letter case, and whose URN is therefore not known. */
  readonly hiddenSpelling?: true;
  /** The paths, other than the schema's, under which a table's columns may have schemaField entities. */
  readonly otherFieldPaths?: string[];
  /** The tables that a table's or job's lineage named before it was emptied. Empty if DataHub did not keep them. */
  readonly formerUpstreams?: string[];
  /** Only the newest point of its timeseries has been read, and none of a dbt node's builds. See `points.ts`. */
  readonly partialPoints?: true;
  /** When a table's data was last written. */
  readonly operation?: number;
} & MlflowFacts;

const LABELLED = ['status', 'globalTags', 'glossaryTerms'] as const;
const ASSET = [...LABELLED, 'ownership', 'domains', 'deprecation'] as const;

/** The aspects that rules can read. Everything else in the log is dropped before it is decoded. */
const READ: Record<string, readonly Aspect[]> = {
  mlModel: [
    ...ASSET,
    'container',
    'mlModelProperties',
    'mlModelTrainingData',
    'versionProperties',
    'structuredProperties',
    'institutionalMemory',
    'editableMlModelProperties',
    'intendedUse',
    'mlModelEvaluationData',
    'mlModelMetrics',
    'mlModelFactorPrompts',
    'mlModelQuantitativeAnalyses',
    'mlModelEthicalConsiderations',
    'mlModelCaveatsAndRecommendations',
    'sourceCode',
  ],
  mlModelDeployment: ['status', 'globalTags', 'ownership', 'container', 'mlModelDeploymentProperties'],
  mlModelGroup: [...ASSET, 'container', 'mlModelGroupProperties', 'structuredProperties'],
  mlFeature: [...ASSET, 'mlFeatureProperties', 'structuredProperties'],
  mlPrimaryKey: [...ASSET, 'mlPrimaryKeyProperties'],
  mlFeatureTable: [...ASSET, 'mlFeatureTableProperties'],
  dataset: [
    ...ASSET,
    'container',
    'datasetProperties',
    'datasetDeprecation',
    'schemaMetadata',
    'editableSchemaMetadata',
    'upstreamLineage',
    'siblings',
    'subTypes',
    'viewProperties',
    'logicalParent',
    'structuredProperties',
    'operation',
  ],
  schemaField: [...LABELLED, 'deprecation', 'businessAttributes', 'logicalParent', 'structuredProperties'],
  dataJob: [...ASSET, 'dataJobInfo', 'dataJobInputOutput'],
  dataFlow: ['status', 'globalTags', 'ownership', 'deprecation'],
  dataProcessInstance: [
    'status',
    'dataProcessInstanceProperties',
    'dataProcessInstanceInput',
    'dataProcessInstanceOutput',
    'dataProcessInstanceRelationships',
    'dataProcessInstanceRunEvent',
    'mlTrainingRunProperties',
  ],
  assertion: ['status', 'assertionInfo', 'assertionRunEvent'],
  incident: ['incidentInfo'],
  container: [...ASSET, 'container', 'structuredProperties'],
  domain: ['ownership', 'domainProperties'],
  tag: ['tagProperties'],
  glossaryTerm: ['glossaryTermInfo', 'glossaryRelatedTerms'],
  glossaryNode: ['glossaryNodeInfo'],
  structuredProperty: ['propertyDefinition'],
  businessAttribute: ['businessAttributeInfo'],
  corpuser: ['status', 'corpUserInfo', 'corpUserStatus'],
  corpGroup: ['status', 'corpGroupInfo', 'corpGroupEditableInfo'],
};

/**
 * The aspects that point at another entity which cannot be asked about them, by the type that holds them.
 * The watcher mirrors these for the whole catalog, because DataHub's graph index lags.
 */
export const REVERSE_EDGE_ASPECTS: Record<string, VersionedAspect> = {
  mlModel: 'mlModelProperties',
  mlFeatureTable: 'mlFeatureTableProperties',
  dataJob: 'dataJobInputOutput',
  dataProcessInstance: 'dataProcessInstanceOutput',
  mlModelDeployment: 'mlModelDeploymentProperties',
  assertion: 'assertionInfo',
  incident: 'incidentInfo',
  dataset: 'siblings',
  ...LABEL_DEFINITIONS,
};

export function keyAspectOf(entityType: string): string {
  return entityType === 'corpuser' ? 'corpUserKey' : `${entityType}Key`;
}

const ASPECTS_BY_TYPE = new Map(Object.entries(READ).map(([type, names]) => [type, [keyAspectOf(type), ...names]]));

export function aspectsRead(entityType: string): readonly string[] {
  return ASPECTS_BY_TYPE.get(entityType) ?? [];
}

/** Those that make up an entity's facts. A run's result becomes a fact of what it built, and is fetched with that. */
export function aspectsFetched(entityType: string): readonly string[] {
  return aspectsRead(entityType).filter((name) => name !== 'dataProcessInstanceRunEvent');
}

export function isTimeseries(aspectName: string): aspectName is TimeseriesAspect {
  return Object.hasOwn(timeseriesFacts, aspectName);
}
