import { Refusal } from '../refusal.ts';

export interface EntityType {
  name: string;
  keyAspect: string;
  /** The parts of its URN, in order. */
  keyFields: string[];
  aspects: Set<string>;
}

const governed = 'ownership institutionalMemory structuredProperties forms testResults';
const labelled = `${governed} status deprecation globalTags glossaryTerms domains applications subTypes`;
const asset = `${labelled} dataPlatformInstance browsePaths browsePathsV2 documentation`;
const person = 'status globalTags origin roleMembership structuredProperties forms testResults subTypes';
const onPlatform = 'platform name origin';

/** Key fields and aspects, for the entity types that connectors and DataHub's sample data write. */
const declared: Record<string, [keyFields: string, aspects: string]> = {
  dataset: [
    onPlatform,
    `${asset} container datasetProperties editableDatasetProperties schemaMetadata editableSchemaMetadata
     upstreamLineage datasetUpstreamLineage datasetDeprecation viewProperties siblings logicalParent embed access
     incidentsSummary versionProperties assetSettings usageFeatures storageFeatures
     operation datasetProfile datasetUsageStatistics`,
  ],
  schemaField: [
    'parent fieldPath',
    `status deprecation ownership domains globalTags glossaryTerms structuredProperties forms testResults subTypes
     documentation businessAttributes logicalParent incidentsSummary`,
  ],
  container: ['guid', `${asset} container containerProperties editableContainerProperties access`],
  dataFlow: [
    'orchestrator flowId cluster',
    `${asset} container dataFlowInfo editableDataFlowProperties versionInfo incidentsSummary`,
  ],
  dataJob: [
    'flow jobId',
    `${asset} container dataJobInfo editableDataJobProperties dataJobInputOutput dataTransformLogic versionInfo
     incidentsSummary datahubIngestionRunSummary datahubIngestionCheckpoint`,
  ],
  dataProcessInstance: [
    'id',
    `status testResults subTypes container dataPlatformInstance mlTrainingRunProperties dataProcessInstanceProperties
     dataProcessInstanceRelationships dataProcessInstanceInput dataProcessInstanceOutput dataProcessInstanceRunEvent`,
  ],
  chart: [
    'dashboardTool chartId',
    `${asset} container chartInfo editableChartProperties chartQuery inputFields embed incidentsSummary
     chartUsageStatistics`,
  ],
  dashboard: [
    'dashboardTool dashboardId',
    `${asset} container dashboardInfo editableDashboardProperties inputFields embed access incidentsSummary
     dashboardUsageStatistics`,
  ],
  query: ['id', 'status subTypes dataPlatformInstance queryProperties querySubjects queryUsageStatistics'],

  mlModel: [
    onPlatform,
    `${asset} container mlModelProperties editableMlModelProperties versionProperties mlModelTrainingData
     mlModelEvaluationData mlModelMetrics mlModelFactorPrompts mlModelQuantitativeAnalyses
     mlModelEthicalConsiderations mlModelCaveatsAndRecommendations intendedUse sourceCode cost incidentsSummary`,
  ],
  mlModelGroup: [onPlatform, `${asset} container mlModelGroupProperties editableMlModelGroupProperties`],
  mlModelDeployment: [
    onPlatform,
    'ownership status deprecation globalTags testResults container dataPlatformInstance mlModelDeploymentProperties',
  ],
  mlFeatureTable: ['platform name', `${asset} mlFeatureTableProperties editableMlFeatureTableProperties`],
  mlFeature: ['featureNamespace name', `${asset} mlFeatureProperties editableMlFeatureProperties`],
  mlPrimaryKey: [
    'featureNamespace name',
    `${labelled} dataPlatformInstance mlPrimaryKeyProperties editableMlPrimaryKeyProperties`,
  ],
  versionSet: ['id entityType', 'versionSetProperties'],

  assertion: ['assertionId', 'status ownership globalTags dataPlatformInstance assertionInfo assertionRunEvent'],
  incident: ['id', 'globalTags incidentInfo'],
  dataContract: ['id', 'status structuredProperties dataContractProperties dataContractStatus'],
  tag: ['name', 'status ownership deprecation testResults tagProperties'],
  glossaryTerm: [
    'name',
    `${governed} status deprecation globalTags domains applications subTypes browsePaths schemaMetadata assetSettings
     displayProperties glossaryTermInfo glossaryRelatedTerms`,
  ],
  glossaryNode: ['name', `${governed} status subTypes assetSettings displayProperties glossaryNodeInfo`],
  domain: ['id', `${governed} deprecation assetSettings displayProperties domainProperties`],
  dataProduct: ['id', `${labelled} assetSettings dataProductProperties`],
  application: ['id', `${governed} status globalTags glossaryTerms domains subTypes applicationProperties`],
  businessAttribute: ['id', 'status ownership institutionalMemory businessAttributeInfo'],
  structuredProperty: ['id', 'status institutionalMemory propertyDefinition structuredPropertySettings'],
  document: [
    'id',
    `status ownership domains globalTags glossaryTerms structuredProperties institutionalMemory subTypes documentation
     dataPlatformInstance browsePathsV2 documentInfo documentSettings documentUsageStatistics`,
  ],
  post: ['id', 'subTypes postInfo'],

  corpuser: [
    'username',
    `${person} corpUserInfo corpUserEditableInfo corpUserStatus groupMembership nativeGroupMembership`,
  ],
  corpGroup: ['name', `${person} ownership corpGroupInfo corpGroupEditableInfo`],
  dataPlatform: ['platformName', 'dataPlatformInfo'],
  dataPlatformInstance: [
    'platform instance',
    'status ownership deprecation globalTags institutionalMemory dataPlatformInstanceProperties',
  ],
  platformResource: ['id', 'status dataPlatformInstance platformResourceInfo'],
  telemetry: ['name', 'telemetryClientId'],
  dataHubIngestionSource: ['id', 'ownership dataHubIngestionSourceInfo'],
  dataHubExecutionRequest: ['id', 'dataHubExecutionRequestInput dataHubExecutionRequestResult'],
};

export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

const byLowerCaseName = new Map(
  Object.entries(declared).map(([name, [keyFields, aspects]]): [string, EntityType] => {
    const keyAspect = name === 'corpuser' ? 'corpUserKey' : `${name}Key`;
    return [
      name.toLowerCase(),
      { name, keyAspect, keyFields: words(keyFields), aspects: new Set([keyAspect, ...words(aspects)]) },
    ];
  }),
);

export function findEntityType(name: string): EntityType | undefined {
  return byLowerCaseName.get(name.toLowerCase());
}

export function entityType(name: string): EntityType {
  const type = findEntityType(name);
  if (!type) throw new Refusal('validation', `Unknown entity type ${name}`);
  return type;
}
