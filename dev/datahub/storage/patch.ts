import { z } from 'zod';
import { type JsonObject, isObject, listOf, valuesAt } from '../model/json.ts';
import { systemActor } from '../model/records.ts';
import { Refusal } from '../refusal.ts';

const operation = z.object({
  op: z.enum(['add', 'remove']),
  path: z.string().startsWith('/'),
  value: z.unknown().optional(),
});
const patchBody = z.union([
  z.array(operation).transform((patch) => ({ patch, arrayPrimaryKeys: undefined, forceGenericPatch: false })),
  z.object({
    patch: z.array(operation),
    arrayPrimaryKeys: z.record(z.string(), z.array(z.string())).nullish(),
    forceGenericPatch: z.boolean().optional(),
  }),
]);

type Operation = z.infer<typeof operation>;
/** For each array field, the fields that identify an element. With none, an element is its own key. */
type ArrayKeys = Record<string, string[]>;

export interface Patch {
  operations: Operation[];
  /** Present on a generic patch, which brings its own keys instead of using the aspect's template. */
  genericKeys?: ArrayKeys;
}

const edge = ['destinationUrn'];
const columnEdge = ['transformOperation', 'downstream', 'query', 'upstream'];

const templates: Record<string, { keys?: ArrayKeys; empty?: JsonObject }> = {
  globalTags: { keys: { tags: ['tag'] }, empty: { tags: [] } },
  structuredProperties: { keys: { properties: ['propertyUrn'] }, empty: { properties: [] } },
  ownership: { keys: { owners: ['owner', 'type'] }, empty: { owners: [] } },
  glossaryTerms: { keys: { terms: ['urn'] }, empty: { terms: [], auditStamp: { time: 0, actor: systemActor } } },
  domains: { keys: { domains: [] }, empty: { domains: [] } },
  siblings: { keys: { siblings: [] }, empty: { siblings: [], primary: false } },
  upstreamLineage: { keys: { upstreams: ['dataset'], fineGrainedLineages: columnEdge }, empty: { upstreams: [] } },
  dataJobInputOutput: {
    keys: {
      inputDatasetEdges: edge,
      outputDatasetEdges: edge,
      inputDatajobEdges: edge,
      inputDatasetFields: [],
      outputDatasetFields: [],
      fineGrainedLineages: columnEdge,
    },
    empty: { inputDatasets: [], outputDatasets: [] },
  },
  datasetProperties: { keys: { tags: [] } },
  dataProductProperties: { keys: { assets: edge } },
  chartInfo: { keys: { inputEdges: edge } },
  dashboardInfo: { keys: { chartEdges: edge, datasetEdges: edge } },
  dataJobInfo: {},
  dataFlowInfo: {},
  versionProperties: {},
  editableDatasetProperties: {},
  editableContainerProperties: {},
  editableMlModelGroupProperties: {},
};

export function parsePatch(body: unknown): Patch {
  const { data } = patchBody.safeParse(body);
  if (!data) throw new Refusal('argument', 'Invalid JSON patch');
  const keys = data.arrayPrimaryKeys ?? {};
  const isGeneric = data.forceGenericPatch || Object.keys(keys).length > 0;
  return { operations: data.patch, genericKeys: isGeneric ? keys : undefined };
}

export function applyPatch(aspect: string, current: JsonObject | undefined, patch: Patch): JsonObject {
  const template = templates[aspect];
  if (!template && !patch.genericKeys) throw new Refusal('internal', `No patch template for aspect ${aspect}`);
  const arrayKeys = new Map(Object.entries(patch.genericKeys ?? template?.keys ?? {}));

  return patch.operations.reduce(
    (value: JsonObject, step) => {
      const [field = '', ...path] = segments(step.path);
      const keys = arrayKeys.get(field);
      if (!keys || (path.length === 0 && step.op === 'add')) return patchObject(value, [field, ...path], step);
      const patched =
        keys === columnEdge
          ? patchColumnLineage(value[field], path, step)
          : patchArray(listOf(value[field]), keys, path, step);
      return { ...value, [field]: patched };
    },
    current ?? template?.empty ?? {},
  );
}

function segments(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Missing parents are created, so removing something absent succeeds. */
function patchObject(target: unknown, [field = '', ...path]: string[], step: Operation): JsonObject {
  const object = isObject(target) ? target : {};
  if (path.length > 0) return { ...object, [field]: patchObject(object[field], path, step) };
  if (step.op === 'add') return { ...object, [field]: step.value };
  return Object.fromEntries(Object.entries(object).filter(([name]) => name !== field));
}

function patchArray(elements: unknown[], keys: string[], path: string[], step: Operation): unknown[] {
  const depth = Math.max(keys.length, 1);
  // Elements that share a key become one, whether or not the patch names them.
  const byKey = new Map<string, unknown>();
  for (const element of elements) {
    const key = keyOf(element, keys);
    const twin = byKey.get(key);
    byKey.set(key, isObject(twin) && isObject(element) ? { ...twin, ...element } : element);
  }

  const target = joinKey(path.slice(0, depth));
  if (path.length > depth) {
    byKey.set(target, patchObject(byKey.get(target), path.slice(depth), step));
  } else if (step.op === 'remove') {
    for (const key of byKey.keys()) if (key.startsWith(target)) byKey.delete(key);
  } else if (path.length === depth) {
    byKey.set(target, step.value);
  } else {
    throw new Refusal('internal', `${step.path} does not give every key of the element to add`);
  }
  return [...byKey.values()];
}

function keyOf(element: unknown, keys: string[]): string {
  const parts = keys.length === 0 ? [element] : keys.map((key) => valuesAt(element, key.split('\u241f'))[0]);
  return joinKey(parts.map((part) => (typeof part === 'string' ? part : '')));
}

function joinKey(parts: string[]): string {
  return parts.map((part) => `${part}\0`).join('');
}

/** Column lineage is patched one edge at a time, and the edge is spelled out in the path rather than in the value. */
function patchColumnLineage(entries: unknown, path: string[], step: Operation): JsonObject[] {
  const edges = listOf(entries)
    .filter(isObject)
    .flatMap(({ transformOperation, query, confidenceScore, ...entry }) =>
      listOf(entry.downstreams).flatMap((downstream) =>
        listOf(entry.upstreams).map((upstream) => ({
          transformOperation: transformOperation ?? 'NONE',
          downstream,
          query: query ?? 'NONE',
          upstream,
          confidenceScore,
        })),
      ),
    );
  const named = Object.fromEntries(columnEdge.map((key, index) => [key, path[index]]));
  const value = { ...(isObject(step.value) ? step.value : {}), ...named };

  const regrouped = new Map<string, JsonObject>();
  for (const link of patchArray(edges, columnEdge, path, { ...step, value }).filter(isObject)) {
    const group = keyOf(link, columnEdge.slice(0, -1));
    regrouped.set(group, {
      upstreamType: 'FIELD_SET',
      upstreams: [...listOf(regrouped.get(group)?.upstreams), link.upstream],
      downstreamType: 'FIELD',
      downstreams: [link.downstream],
      transformOperation: link.transformOperation,
      confidenceScore: link.confidenceScore ?? 1,
      ...(link.query === 'NONE' ? {} : { query: link.query }),
    });
  }
  return [...regrouped.values()];
}
