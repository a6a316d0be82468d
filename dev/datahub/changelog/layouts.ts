/** MetadataChangeLog as DataHub has shipped it: A up to v0.13, B up to v1.2, C up to v1.5, and D since. */
export type Layout = 'A' | 'B' | 'C' | 'D';

const namespace = 'com.linkedin.pegasus2avro';
const textMap = { type: 'map', values: 'string' };

function required(name: string, type: unknown): object {
  return { name, type };
}

function optional(name: string, type: unknown): object {
  return { name, type: ['null', type], default: null };
}

/** An optional field with a default of its own, which puts null second. */
function defaulted(name: string, type: string, value: unknown): object {
  return { name, type: [type, 'null'], default: value };
}

/** The Avro schema of a layout, as a registry serves it. */
export function changeLogSchema(layout: Layout): object {
  const since = (first: Layout, fields: () => object[]): object[] => (layout >= first ? fields() : []);

  // Avro spells a record out where it first appears, and only names it afterwards.
  const defined = new Set<string>();
  function record(fullName: string, fields: () => object[]): object | string {
    if (defined.has(fullName)) return fullName;
    defined.add(fullName);
    const dot = fullName.lastIndexOf('.');
    return { type: 'record', name: fullName.slice(dot + 1), namespace: fullName.slice(0, dot), fields: fields() };
  }

  const auditHeader = record('com.linkedin.events.KafkaAuditHeader', () => [
    required('time', 'long'),
    required('server', 'string'),
    optional('instance', 'string'),
    required('appName', 'string'),
    required('messageId', { type: 'fixed', name: 'UUID', size: 16 }),
    optional('auditVersion', 'int'),
    optional('fabricUrn', 'string'),
    optional('clusterConnectionString', 'string'),
  ]);
  const changeType = {
    type: 'enum',
    name: 'ChangeType',
    namespace: `${namespace}.events.metadata`,
    symbols: ['UPSERT', 'CREATE', 'UPDATE', 'DELETE', 'PATCH', 'RESTATE', 'CREATE_ENTITY'],
  };
  const genericAspect = (): unknown =>
    record(`${namespace}.mxe.GenericAspect`, () => [required('value', 'bytes'), required('contentType', 'string')]);
  const auditStamp = (): unknown =>
    record(`${namespace}.common.AuditStamp`, () => [
      required('time', 'long'),
      required('actor', 'string'),
      optional('impersonator', 'string'),
      optional('message', 'string'),
    ]);
  const systemMetadata = (): unknown =>
    record(`${namespace}.mxe.SystemMetadata`, () => [
      defaulted('lastObserved', 'long', 0),
      defaulted('runId', 'string', 'no-run-id-provided'),
      defaulted('lastRunId', 'string', 'no-run-id-provided'),
      optional('pipelineName', 'string'),
      optional('registryName', 'string'),
      optional('registryVersion', 'string'),
      optional('properties', textMap),
      ...since('B', () => [optional('version', 'string')]),
      ...since('D', () => [optional('schemaVersion', 'long')]),
      ...since('C', () => [optional('aspectCreated', auditStamp()), optional('aspectModified', auditStamp())]),
    ]);

  return {
    type: 'record',
    name: 'MetadataChangeLog',
    namespace: `${namespace}.mxe`,
    fields: [
      optional('auditHeader', auditHeader),
      required('entityType', 'string'),
      optional('entityUrn', 'string'),
      optional('entityKeyAspect', genericAspect()),
      required('changeType', changeType),
      optional('aspectName', 'string'),
      optional('aspect', genericAspect()),
      optional('systemMetadata', systemMetadata()),
      ...since('B', () => [optional('headers', textMap)]),
      optional('previousAspectValue', genericAspect()),
      optional('previousSystemMetadata', systemMetadata()),
      optional('created', auditStamp()),
    ],
  };
}

/** The id a build writes. Two layouts share each id, so an id does not tell which one a message has. */
export function schemaId(layout: Layout, topic: 'versioned' | 'timeseries'): number {
  if (layout >= 'C') return 19;
  return topic === 'versioned' ? 2 : 3;
}
