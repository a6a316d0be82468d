import type { DatedSchema } from '../core/facts/baselines.ts';
import { type Edge, type EdgeKind, type Entity, type StoredFact, assembleEntity } from '../core/facts/entity.ts';
import { chunks, gather } from '../core/support/collections.ts';
import { expand } from './abbreviations.ts';
import type { State } from './state.ts';
import { type SchemaBaseline, answerAt } from './stored-baselines.ts';

const ENTITIES_PER_SCRIPT = 500;

/** Null stands for the columns of the schema now. */
type EncodedBaseline = [from: number, until: number, since: number, columns: DatedSchema['columns'] | null];
type Encoded = [
  stamp: number,
  hadUpstreams: 0 | 1,
  facts: StoredFact[],
  incoming: string[],
  schemas: EncodedBaseline[],
];

interface Content {
  entity: Entity;
  stamp: number;
  schemas: SchemaBaseline[];
}

/** `entities.lua` says what they mean. */
type Marks = [load: '' | 'loading' | 'loaded', stamp: number, touched: number, newColumns: string[]];

/** An entity as the mirror held it at one instant. */
export class MirroredEntity {
  readonly urn: string;
  /** The revision at which it was read. */
  readonly readAt: number;
  /** As it is stored. */
  readonly size: number;
  /** Parsed when first used, so that a batch that waits for its turn holds only text. */
  #content: string | Content;

  constructor(urn: string, abbreviated: string, readAt: number) {
    this.urn = urn;
    this.readAt = readAt;
    this.size = urn.length + abbreviated.length;
    this.#content = abbreviated;
  }

  get entity(): Entity {
    return this.#parsed().entity;
  }

  /** The revision at which its facts last changed. When an equal fact was last recorded may change without it. */
  get stamp(): number {
    return this.#parsed().stamp;
  }

  /** Undefined if no baseline for that time had been stored yet. */
  schemaAt(time: number): DatedSchema | undefined {
    return answerAt(this.#parsed().schemas, time);
  }

  #parsed(): Content {
    if (typeof this.#content !== 'string') return this.#content;
    const [stamp, hadUpstreams, facts, incoming, baselines] = JSON.parse(expand(this.#content)) as Encoded;
    const entity = assembleEntity(this.urn, facts, incoming.map(edgeOf), hadUpstreams === 1);
    const present = entity.facts.schemaMetadata ?? [];
    const schemas = baselines.map(([from, until, since, columns]) => ({
      from,
      until,
      since,
      columns: columns ?? present,
    }));
    return (this.#content = { entity, stamp, schemas });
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

/** The sources of one kind of reverse edge, which are mirrored whether or not their targets are loaded. */
export async function pointingAt(state: State, kind: EdgeKind, targets: readonly string[]): Promise<string[]> {
  const fields = await state.run<string[][]>(targets.map((target) => ['HKEYS', state.key('entity', target)]));
  return fields.flat().flatMap((field) => (field.startsWith(`i:${kind} `) ? edgeOf(field)[1] : []));
}

/** Each moves whenever anything that rules read of its entity does. */
export async function stampsOf(state: State, urns: readonly string[]): Promise<Map<string, number>> {
  const stamps = new Map<string, number>();
  for (const some of chunks(urns, 1000)) {
    for (const [i, [, stamp]] of (await readMarks(state, some)).entries()) stamps.set(some[i] as string, stamp);
  }
  return stamps;
}

/** Every entity of which the mirror holds anything, a page at a time. One may come twice. */
export function mirroredUrns(state: State): AsyncGenerator<string[]> {
  return state.names('entity');
}

export async function readMarks(state: State, urns: readonly string[]): Promise<Marks[]> {
  return (await state.script('read-marks', urns)) as Marks[];
}
