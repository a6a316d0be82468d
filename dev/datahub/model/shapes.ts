import { z } from 'zod';
import { words } from './entities.ts';
import type { JsonObject } from './json.ts';
import { typeNameIn } from './urn.ts';

const urn = z.string().refine((text) => typeNameIn(text) !== undefined, 'not a URN');
const oneOf = (symbols: string): z.ZodEnum => z.enum(words(symbols));
const text = z.string().optional();
const flag = z.boolean().optional();
const textMap = z.record(z.string(), z.string());
const stamp = z.object({ time: z.int(), actor: urn, impersonator: urn.optional(), message: text });
const attribution = z.object({ time: z.int(), actor: urn, source: urn.optional(), sourceDetail: textMap.optional() });
const propertyValue = z.union([z.strictObject({ string: z.string() }), z.strictObject({ double: z.number() })]);

export const propertyAssignments = z.object({
  properties: z.array(
    z.object({
      propertyUrn: urn,
      values: z.array(propertyValue),
      created: stamp.optional(),
      lastModified: stamp.optional(),
      attribution: attribution.optional(),
    }),
  ),
});

export const propertyDefinition = z.looseObject({
  qualifiedName: z.string().regex(/^\S+$/, 'must not contain spaces'),
  valueType: z.enum(words('string number date urn rich_text').map((type) => `urn:li:dataType:datahub.${type}`)),
  entityTypes: z.array(z.string().startsWith('urn:li:entityType:datahub.')),
  allowedValues: z.array(z.object({ value: propertyValue, description: text })).optional(),
  cardinality: oneOf('SINGLE MULTIPLE').optional(),
  immutable: flag,
  version: z
    .string()
    .regex(/^\d{14}$/)
    .optional(),
});

export const incidentInfo = z.object({
  type: oneOf('FRESHNESS VOLUME FIELD SQL DATA_SCHEMA OPERATIONAL CUSTOM'),
  customType: text,
  title: text,
  description: text,
  entities: z.array(urn),
  priority: z.int32().optional(),
  assignees: z.array(z.object({ actor: urn, assignedAt: stamp })).optional(),
  status: z.object({
    state: oneOf('ACTIVE RESOLVED'),
    stage: oneOf('TRIAGE INVESTIGATION WORK_IN_PROGRESS FIXED NO_ACTION_REQUIRED').optional(),
    message: text,
    lastUpdated: stamp,
  }),
  source: z.object({ type: oneOf('MANUAL ASSERTION_FAILURE'), sourceUrn: urn.optional() }).optional(),
  startedAt: z.int().optional(),
  created: stamp,
});

/** Aspects a gate writes are checked in full, and lose their unknown fields as they do in GMS. */
const fullShapes: Record<string, z.ZodType<JsonObject>> = {
  incidentInfo,
  propertyDefinition,
  structuredProperties: propertyAssignments,
  globalTags: z.object({ tags: z.array(z.object({ tag: urn, context: text, attribution: attribution.optional() })) }),
  ownership: z.looseObject({ owners: z.array(z.looseObject({ owner: z.string() })) }),
  tagProperties: z.object({ name: z.string(), description: text, colorHex: text }),
  editableMlModelProperties: z.object({ description: text }),
  institutionalMemory: z.object({
    elements: z.array(z.looseObject({ url: z.string(), description: z.string(), createStamp: stamp })),
  }),
};

/** Of the aspects a gate reads, only the required top-level fields are checked. */
const requiredFields: Record<string, string> = {
  assertionInfo: 'type',
  assertionRunEvent: 'runId asserteeUrn assertionUrn status',
  container: 'container',
  dataFlowInfo: 'name',
  dataJobInfo: 'name type',
  dataJobInputOutput: 'inputDatasets outputDatasets',
  dataProcessInstanceInput: 'inputs',
  dataProcessInstanceOutput: 'outputs',
  dataProcessInstanceProperties: 'name created',
  dataProcessInstanceRelationships: 'upstreamInstances',
  dataProcessInstanceRunEvent: 'status',
  deprecation: 'deprecated note actor',
  domains: 'domains',
  editableSchemaMetadata: 'editableSchemaFieldInfo',
  glossaryTermInfo: 'definition termSource',
  glossaryTerms: 'terms auditStamp',
  mlModelEvaluationData: 'evaluationData',
  mlModelTrainingData: 'trainingData',
  mlPrimaryKeyProperties: 'sources',
  operation: 'operationType lastUpdatedTimestamp',
  schemaMetadata: 'schemaName platform version hash platformSchema fields',
  siblings: 'siblings primary',
  subTypes: 'typeNames',
  upstreamLineage: 'upstreams',
  versionProperties: 'versionSet version sortId',
};

const anyAspect = z.looseObject({ customProperties: textMap.optional() });

export function shapeOf(aspect: string): { schema: z.ZodType<JsonObject>; required: string[] } {
  return { schema: fullShapes[aspect] ?? anyAspect, required: requiredFields[aspect]?.split(' ') ?? [] };
}
