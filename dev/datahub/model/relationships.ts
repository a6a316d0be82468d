import { words } from './entities.ts';
import { valuesAt } from './json.ts';

/** A field that points at other entities: the edge it makes, and the entity types it may point at. */
type Declaration = [path: string, relationship: string, destinations: string];

const jobs = 'dataJob dataProcessInstance';
const modelJobs: Declaration[] = [
  ['trainingJobs/*', 'TrainedBy', jobs],
  ['downstreamJobs/*', 'UsedBy', jobs],
];

/** Aspects with at least one relationship that DataHub counts as lineage. */
const lineageAspects: Record<string, Declaration[]> = {
  upstreamLineage: [
    ['upstreams/*/dataset', 'DownstreamOf', 'dataset'],
    ['fineGrainedLineages/*/upstreams/*', 'DownstreamOf', 'dataset schemaField'],
  ],
  dataJobInputOutput: [
    ['inputDatasets/*', 'Consumes', 'dataset'],
    ['inputDatasetEdges/*/destinationUrn', 'Consumes', 'dataset'],
    ['inputDatasetFields/*', 'Consumes', 'schemaField'],
    ['outputDatasets/*', 'Produces', 'dataset'],
    ['outputDatasetEdges/*/destinationUrn', 'Produces', 'dataset'],
    ['outputDatasetFields/*', 'Produces', 'schemaField'],
    ['inputDatajobs/*', 'DownstreamOf', 'dataJob'],
    ['inputDatajobEdges/*/destinationUrn', 'DownstreamOf', 'dataJob'],
  ],
  dataProcessInstanceInput: [
    ['inputs/*', 'Consumes', 'dataset mlModel'],
    ['inputEdges/*/destinationUrn', 'DataProcessInstanceConsumes', 'dataset mlModel dataProcessInstance'],
  ],
  dataProcessInstanceOutput: [
    ['outputs/*', 'Produces', 'dataset mlModel'],
    ['outputEdges/*/destinationUrn', 'DataProcessInstanceProduces', 'dataset mlModel dataProcessInstance'],
  ],
  mlModelProperties: [
    ...modelJobs,
    ['mlFeatures/*', 'Consumes', 'mlFeature'],
    ['deployments/*', 'DeployedTo', 'mlModelDeployment'],
    ['groups/*', 'MemberOf', 'mlModelGroup'],
  ],
  mlModelGroupProperties: modelJobs,
  mlFeatureProperties: [['sources/*', 'DerivedFrom', 'dataset']],
  mlPrimaryKeyProperties: [['sources/*', 'DerivedFrom', 'dataset']],
  chartInfo: [
    ['inputs/*/string', 'Consumes', 'dataset'],
    ['inputEdges/*/destinationUrn', 'Consumes', 'dataset chart'],
  ],
  dashboardInfo: [
    ['charts/*', 'Contains', 'chart'],
    ['chartEdges/*/destinationUrn', 'Contains', 'chart'],
    ['datasets/*', 'Consumes', 'dataset'],
    ['datasetEdges/*/destinationUrn', 'Consumes', 'dataset'],
    ['dashboards/*/destinationUrn', 'DashboardContainsDashboard', 'dashboard'],
  ],
};

const otherAspects: Record<string, Declaration[]> = {
  assertionInfo: [
    ['datasetAssertion/dataset', 'Asserts', 'dataset'],
    ['datasetAssertion/fields/*', 'Asserts', 'schemaField'],
    ['freshnessAssertion/entity', 'Asserts', 'dataset dataJob'],
    ['volumeAssertion/entity', 'Asserts', 'dataset'],
    ['sqlAssertion/entity', 'Asserts', 'dataset'],
    ['fieldAssertion/entity', 'Asserts', 'dataset'],
    ['schemaAssertion/entity', 'Asserts', 'dataset dataJob'],
    ['customAssertion/entity', 'Asserts', 'dataset'],
    ['customAssertion/field', 'Asserts', 'schemaField'],
    ['customAssertion/fields/*', 'Asserts', 'schemaField'],
  ],
  // Releases before v1.7 refuse a model.
  incidentInfo: [['entities/*', 'IncidentOn', 'dataset chart dashboard dataFlow dataJob schemaField mlModel']],
  dataProcessInstanceRelationships: [
    ['parentTemplate', 'InstanceOf', 'dataJob dataFlow dataset'],
    ['parentInstance', 'ChildOf', 'dataProcessInstance'],
    ['upstreamInstances/*', 'UpstreamOf', 'dataProcessInstance'],
  ],
  mlFeatureTableProperties: [
    ['mlFeatures/*', 'Contains', 'mlFeature'],
    ['mlPrimaryKeys/*', 'KeyedBy', 'mlPrimaryKey'],
  ],
  dataJobKey: [['flow', 'IsPartOf', 'dataFlow']],
  siblings: [['siblings/*', 'SiblingOf', 'dataset']],
  logicalParent: [['parent/destinationUrn', 'PhysicalInstanceOf', 'dataset schemaField']],
  versionProperties: [['versionSet', 'VersionOf', 'versionSet']],
  container: [['container', 'IsPartOf', 'container']],
  domains: [['domains/*', 'AssociatedWith', 'domain']],
  ownership: [['owners/*/owner', 'OwnedBy', 'corpuser corpGroup']],
  globalTags: [['tags/*/tag', 'TaggedWith', 'tag']],
  glossaryTerms: [['terms/*/urn', 'TermedWith', 'glossaryTerm']],
};

const declarations = new Map(Object.entries({ ...lineageAspects, ...otherAspects }));

export interface Reference {
  path: string;
  relationship: string;
  destination: string;
  allowedTypes: string[];
}

export function isLineage(aspect: string): boolean {
  return Object.hasOwn(lineageAspects, aspect);
}

export function referencesIn(aspect: string, value: unknown): Reference[] {
  return (declarations.get(aspect) ?? []).flatMap(([path, relationship, destinations]) => {
    const allowedTypes = words(destinations);
    return valuesAt(value, path.split('/')).map((urn) => ({
      path,
      relationship,
      destination: String(urn),
      allowedTypes,
    }));
  });
}
