import avsc, { type Type, type schema } from 'avsc';

type Fields = Record<string, schema.AvroSchema | unknown[]>;

function record(name: string, fields: Fields): schema.RecordType {
  return {
    type: 'record',
    name,
    fields: Object.entries(fields).map(([key, type]) => ({ name: key, type })),
  } as schema.RecordType;
}

function orNull(type: unknown): unknown[] {
  return ['null', type];
}

const TEXT = orNull('string');
const TEXT_MAP = orNull({ type: 'map', values: 'string' });

/** The fields that every release of DataHub has written the same way. */
const HEAD: Fields = {
  auditHeader: orNull(
    record('AuditHeader', {
      time: 'long',
      server: 'string',
      instance: TEXT,
      appName: 'string',
      messageId: { type: 'fixed', name: 'MessageId', size: 16 },
      auditVersion: orNull('int'),
      fabricUrn: TEXT,
      clusterConnectionString: TEXT,
    }),
  ),
  entityType: 'string',
  entityUrn: TEXT,
  entityKeyAspect: orNull(record('Aspect', { value: 'bytes', contentType: 'string' })),
  changeType: {
    type: 'enum',
    name: 'ChangeType',
    symbols: ['UPSERT', 'CREATE', 'UPDATE', 'DELETE', 'PATCH', 'RESTATE', 'CREATE_ENTITY'],
  },
  aspectName: TEXT,
};

const AUDIT_STAMP = record('AuditStamp', { time: 'long', actor: 'string', impersonator: TEXT, message: TEXT });

function layout(systemFields: Fields, { hasHeaders = true } = {}): Type {
  const systemMetadata = record('SystemMetadata', {
    lastObserved: ['long', 'null'],
    runId: ['string', 'null'],
    lastRunId: ['string', 'null'],
    pipelineName: TEXT,
    registryName: TEXT,
    registryVersion: TEXT,
    properties: TEXT_MAP,
    ...systemFields,
  });
  return avsc.Type.forSchema(
    record('ChangeLog', {
      ...HEAD,
      aspect: orNull('Aspect'),
      systemMetadata: orNull(systemMetadata),
      ...(hasHeaders && { headers: TEXT_MAP }),
      previousAspectValue: orNull('Aspect'),
      previousSystemMetadata: orNull('SystemMetadata'),
      created: orNull('aspectCreated' in systemFields ? 'AuditStamp' : AUDIT_STAMP),
    }),
  );
}

const STAMPS = { aspectCreated: orNull(AUDIT_STAMP), aspectModified: orNull('AuditStamp') };

/**
 * DataHub's own registry serves the running release's layout under ids that earlier releases used for theirs.
 * After an upgrade it therefore misdescribes the records still in the log, and these are tried instead.
 */
export const KNOWN_LAYOUTS: readonly Type[] = [
  layout({ version: TEXT, schemaVersion: orNull('long'), ...STAMPS }), // v1.6
  layout({ version: TEXT, ...STAMPS }), // v1.3 to v1.5
  layout({ version: TEXT }), // v0.14 to v1.2
  layout({}, { hasHeaders: false }), // v0.12 and v0.13
];

export const HEAD_LAYOUT = avsc.Type.forSchema(record('Head', HEAD));
