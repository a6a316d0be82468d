import { MalformedAspect } from '../../core/facts/project.ts';
import { isRecord } from '../../core/support/collections.ts';

type Json = Record<string, unknown>;

/** DataHub addresses list items by these fields, not by position. An empty list of keys is a list of plain strings. */
const TEMPLATE_KEYS: Record<string, string[]> = {
  tags: ['tag'],
  terms: ['urn'],
  owners: ['owner', 'type'],
  upstreams: ['dataset'],
  properties: ['propertyUrn'],
  editableSchemaFieldInfo: ['fieldPath'],
  fields: ['fieldPath'],
  inputDatasetEdges: ['destinationUrn'],
  outputDatasetEdges: ['destinationUrn'],
  inputDatajobEdges: ['destinationUrn'],
  inputEdges: ['destinationUrn'],
  outputEdges: ['destinationUrn'],
  inputDatasetFields: [],
  outputDatasetFields: [],
  siblings: [],
  domains: [],
};

const NESTED_KEY_SEPARATOR = '\u241f';

interface Operation {
  isRemoval: boolean;
  value: unknown;
  keys: Record<string, string[]>;
}

/** Applies the body of a PATCH proposal to an aspect, as GMS would. */
export function applyPatch(aspect: unknown, body: unknown): Json {
  const operations = isRecord(body) ? body['patch'] : body;
  if (!Array.isArray(operations)) throw new MalformedAspect('a PATCH must hold a list of operations');
  const ownKeys = isRecord(body) && isRecord(body['arrayPrimaryKeys']) ? body['arrayPrimaryKeys'] : {};
  const keys = { ...TEMPLATE_KEYS, ...(ownKeys as Record<string, string[]>) };

  const patched = isRecord(aspect) ? aspect : {};
  for (const operation of operations) {
    const { op, path, value } = isRecord(operation) ? operation : ({} as Json);
    if (typeof path !== 'string' || (op !== 'add' && op !== 'replace' && op !== 'remove')) {
      throw new MalformedAspect('each PATCH operation needs a path, and an op of add, replace or remove');
    }
    const segments = path
      .split('/')
      .slice(1)
      .map((each) => each.replaceAll('~1', '/').replaceAll('~0', '~'));
    patchField(patched, segments, { isRemoval: op === 'remove', value, keys });
  }
  return patched;
}

function patchField(holder: Json, [field = '', ...rest]: string[], operation: Operation): void {
  if (field === '__proto__') return;
  const current = Object.hasOwn(holder, field) ? holder[field] : undefined;
  const items: unknown[] = Array.isArray(current) ? current : [];
  const keys = Object.hasOwn(operation.keys, field) ? operation.keys[field] : undefined;

  if (rest.length === 0) holder[field] = operation.isRemoval ? undefined : operation.value;
  else if (field === 'fineGrainedLineages') holder[field] = patchColumnLineage(items, rest, operation);
  else if (keys) holder[field] = patchList(items, keys, rest, operation);
  else patchField((holder[field] = isRecord(current) ? current : {}), rest, operation);
}

function patchList(items: unknown[], keys: string[], segments: string[], operation: Operation): unknown[] {
  if (keys.length === 0) {
    return [...items.filter((item) => item !== segments[0]), ...(operation.isRemoval ? [] : segments.slice(0, 1))];
  }
  const given = keys.slice(0, segments.length);
  const isAddressed = (item: unknown): boolean => given.every((key, i) => keyValueOf(item, key) === segments[i]);
  const others = items.filter((item) => !isAddressed(item));
  if (segments.length <= keys.length) return operation.isRemoval ? others : [...others, operation.value];

  const item = items.filter(isRecord).find(isAddressed) ?? Object.fromEntries(keys.map((key, i) => [key, segments[i]]));
  patchField(item, segments.slice(keys.length), operation);
  return [...others, item];
}

function keyValueOf(item: unknown, key: string): unknown {
  return key.split(NESTED_KEY_SEPARATOR).reduce((at, field) => (isRecord(at) ? at[field] : undefined), item) ?? '';
}

/** The edge is in the path: `/<transform>/<downstream>/<query>/<upstream>`. */
function patchColumnLineage(items: unknown[], segments: string[], operation: Operation): unknown[] {
  const [transform, downstream, query, upstream] = segments;
  const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const remaining = items.filter(isRecord).flatMap((entry): Json[] => {
    const downstreams = listOf(entry['downstreams']);
    const isAddressed =
      (entry['transformOperation'] ?? 'NONE') === transform &&
      (query === undefined || (entry['query'] ?? 'NONE') === query) &&
      (downstream === undefined || downstreams.includes(downstream));
    if (!isAddressed) return [entry];
    if (downstream === undefined) return [];
    const upstreams = listOf(entry['upstreams']).filter((urn) => upstream !== undefined && urn !== upstream);
    return [
      { ...entry, downstreams: downstreams.filter((urn) => urn !== downstream) },
      { ...entry, downstreams: [downstream], upstreams },
    ].filter((part) => part.downstreams.length > 0 && (!('upstreams' in part) || listOf(part.upstreams).length > 0));
  });
  if (operation.isRemoval) return remaining;
  if (upstream === undefined) throw new MalformedAspect('a fineGrainedLineages path must end in the upstream column');
  return [...remaining, { transformOperation: transform, query, downstreams: [downstream], upstreams: [upstream] }];
}
