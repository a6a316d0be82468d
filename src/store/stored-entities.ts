import type { DatedSchema } from '../core/facts/baselines.ts';
import { type Edge, type EdgeKind, type Entity, type StoredFact, assembleEntity } from '../core/facts/entity.ts';
import { chunks, gather } from '../core/support/collections.ts';
import { type State, toPairs } from './state.ts';
import { type SchemaBaseline, answerAt, schemaBaselinesIn } from './stored-baselines.ts';

const ENTITIES_PER_SCRIPT = 500;

type Encoded = [stamp: number, hadUpstreams: 0 | 1, facts: StoredFact[], incoming: string[], schemas: string[]];

/** An entity as the mirror held it at one instant. */
export class MirroredEntity {
  readonly entity: Entity;
  /** The revision at which its facts last changed. When an equal fact was last recorded may change without it. */
  readonly stamp: number;
  /** The revision at which it was read. */
  readonly readAt: number;
  /** Of its JSON. */
  readonly size: number;
  /** The fields of their hash, until they are asked for. */
  #schemas: { unparsed: string[] } | SchemaBaseline[];

  constructor(urn: string, json: string, readAt: number) {
    const [stamp, hadUpstreams, facts, incoming, schemas] = JSON.parse(json) as Encoded;
    this.entity = assembleEntity(urn, facts, incoming.map(edgeOf), hadUpstreams === 1);
    this.stamp = stamp;
    this.readAt = readAt;
    this.size = urn.length + json.length;
    this.#schemas = { unparsed: schemas };
  }

  /** Undefined if no baseline for that time had been stored yet. */
  schemaAt(time: number): DatedSchema | undefined {
    if ('unparsed' in this.#schemas) this.#schemas = schemaBaselinesIn(new Map(toPairs(this.#schemas.unparsed)));
    return answerAt(this.#schemas, time);
  }
}

/** Those that are loaded. */
export async function readEntities(state: State, urns: readonly string[]): Promise<MirroredEntity[]> {
  const read = async (some: string[]): Promise<MirroredEntity[]> => {
    const [revision, ...replies] = (await state.script('read-entities', some)) as (string | null)[];
    return some
      .map((urn, i) => (replies[i] ? new MirroredEntity(urn, replies[i], Number(revision)) : undefined))
      .filter((each) => !!each);
  };
  return gather(await Promise.all(chunks(urns, ENTITIES_PER_SCRIPT).map(read)), (some) => some);
}

function edgeOf(field: string): Edge {
  const space = field.indexOf(' ');
  return [field.slice(0, space) as EdgeKind, field.slice(space + 1)];
}

/** The versions of some groups, which are mirrored whether or not the groups are loaded. */
export async function membersOf(state: State, groups: readonly string[]): Promise<string[]> {
  const fields = await state.run<string[][]>(groups.map((group) => ['HKEYS', state.key('entity', group)]));
  return fields.flat().flatMap((field) => (field.startsWith('i:members ') ? edgeOf(field)[1] : []));
}

/** Each moves whenever anything that rules read of its entity does. */
export async function stampsOf(state: State, urns: readonly string[]): Promise<Map<string, number>> {
  const stamps = new Map<string, number>();
  for (const some of chunks(urns, 1000)) {
    const replies = await state.run<(string | null)[]>(some.map((urn) => ['HGET', state.key('entity', urn), '#stamp']));
    for (const [i, urn] of some.entries()) stamps.set(urn, Number(replies[i]));
  }
  return stamps;
}

/** Every entity of which the mirror holds anything, a page at a time. One may come twice. */
export function mirroredUrns(state: State): AsyncGenerator<string[]> {
  return state.names('entity');
}
