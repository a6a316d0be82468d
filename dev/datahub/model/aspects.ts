import { words } from './entities.ts';

const timeseriesAspects = new Set(
  words(`operation datasetProfile datasetUsageStatistics assertionRunEvent dataProcessInstanceRunEvent
    queryUsageStatistics chartUsageStatistics dashboardUsageStatistics documentUsageStatistics
    datahubIngestionRunSummary datahubIngestionCheckpoint`),
);

/** Versioned aspects by the package of their record. `aspect=Record` marks a name that does not follow the rule. */
const packages: Record<string, string> = {
  application: 'applications applicationProperties applicationKey',
  assertion: 'assertionInfo',
  businessattribute: 'businessAttributes businessAttributeInfo businessAttributeKey',
  chart: 'chartInfo chartQuery editableChartProperties',
  common: `access browsePaths browsePathsV2 cost dataPlatformInstance dataTransformLogic deprecation displayProperties
    documentation embed forms globalTags glossaryTerms incidentsSummary inputFields institutionalMemory origin
    ownership siblings status subTypes versionProperties`,
  container: 'container containerProperties editableContainerProperties',
  dashboard: 'dashboardInfo editableDashboardProperties',
  datacontract: 'dataContractProperties dataContractStatus',
  datajob:
    'dataFlowInfo dataJobInfo dataJobInputOutput editableDataFlowProperties editableDataJobProperties versionInfo',
  dataplatform: 'dataPlatformInfo',
  dataplatforminstance: 'dataPlatformInstanceProperties',
  dataprocess: `dataProcessInstanceInput dataProcessInstanceOutput dataProcessInstanceProperties
    dataProcessInstanceRelationships`,
  dataproduct: 'dataProductProperties dataProductKey',
  dataset: `datasetProperties editableDatasetProperties datasetDeprecation datasetUpstreamLineage upstreamLineage
    viewProperties`,
  domain: 'domains domainProperties',
  execution: 'dataHubExecutionRequestInput=ExecutionRequestInput dataHubExecutionRequestResult=ExecutionRequestResult',
  glossary: 'glossaryNodeInfo glossaryTermInfo glossaryRelatedTerms',
  identity: `corpUserInfo corpUserEditableInfo corpUserStatus corpGroupInfo corpGroupEditableInfo groupMembership
    nativeGroupMembership roleMembership`,
  incident: 'incidentInfo',
  ingestion: 'dataHubIngestionSourceInfo',
  knowledge: 'documentInfo documentSettings',
  logical: 'logicalParent',
  'metadata.key': 'dataHubExecutionRequestKey=ExecutionRequestKey',
  'metadata.search.features': 'usageFeatures storageFeatures',
  'ml.metadata': `mlModelProperties mlModelGroupProperties mlModelDeploymentProperties mlFeatureProperties
    mlFeatureTableProperties mlPrimaryKeyProperties mlTrainingRunProperties mlModelFactorPrompts intendedUse sourceCode
    editableMlModelProperties editableMlModelGroupProperties editableMlFeatureProperties
    editableMlFeatureTableProperties editableMlPrimaryKeyProperties mlModelTrainingData=TrainingData
    mlModelEvaluationData=EvaluationData mlModelMetrics=Metrics mlModelQuantitativeAnalyses=QuantitativeAnalyses
    mlModelEthicalConsiderations=EthicalConsiderations mlModelCaveatsAndRecommendations=CaveatsAndRecommendations`,
  platformresource: 'platformResourceInfo platformResourceKey',
  post: 'postInfo',
  query: 'queryProperties querySubjects',
  schema: 'schemaMetadata editableSchemaMetadata',
  'settings.asset': 'assetSettings',
  structured: `structuredProperties structuredPropertySettings structuredPropertyKey
    propertyDefinition=StructuredPropertyDefinition`,
  tag: 'tagProperties',
  telemetry: 'telemetryClientId',
  test: 'testResults',
  versionset: 'versionSetProperties',
};

const recordNames = new Map(
  Object.entries(packages).flatMap(([packageName, entries]) =>
    words(entries).map((entry): [string, string] => {
      const [aspect = '', record = capitalised(aspect)] = entry.split('=');
      return [aspect, `com.linkedin.${packageName}.${record}`];
    }),
  ),
);

export function isTimeseries(aspect: string): boolean {
  return timeseriesAspects.has(aspect);
}

/** The full name of the Pegasus record that holds a versioned aspect. */
export function recordName(aspect: string): string {
  return recordNames.get(aspect) ?? `com.linkedin.metadata.key.${capitalised(aspect)}`;
}

function capitalised(aspect: string): string {
  return aspect.replace(/^./, (initial) => initial.toUpperCase()).replace('Ml', 'ML');
}
