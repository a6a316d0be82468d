import type { Baselines } from '../facts/baselines.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import { type Edge, type EdgeKind, type Entity, type StoredFact, assembleEntity } from '../facts/entity.ts';
import { chunks } from '../support/collections.ts';
import type { Fetcher } from './fetcher.ts';
import { type State, toPairs } from './state.ts';

const MOST_FETCHES = 5;

/** The mirror as a catalog, for one evaluation. It notes the stamp of each entity it hands out, for the commit to check. */
export class MirrorCatalog implements CatalogSource {
  readonly stamps = new Map<string, string>();
  readonly baselines: Baselines;
  readonly #state: State;
  readonly #fetcher: Pick<Fetcher, 'load'>;

  constructor(state: State, fetcher: Pick<Fetcher, 'load'>, baselines: Baselines) {
    this.baselines = baselines;
    this.#state = state;
    this.#fetcher = fetcher;
  }

  /** An entity that is not loaded is never handed out as absent. */
  async load(urns: readonly string[]): Promise<Entity[]> {
    const entities: Entity[] = [];
    let wanted = urns;
    for (let fetches = 0; ; fetches++) {
      const loaded = (await Promise.all(chunks(wanted, 500).map((some) => this.#read(some)))).flat();
      for (const entity of loaded) entities.push(entity);
      const found = new Set(loaded.map((entity) => entity.urn));
      wanted = wanted.filter((urn) => !found.has(urn));
      if (wanted.length === 0) return entities;
      if (fetches === MOST_FETCHES) throw new Error(`${wanted[0]} kept changing while it was being loaded`);
      await this.#fetcher.load(wanted);
    }
  }

  async #read(urns: readonly string[]): Promise<Entity[]> {
    const [hadUpstreams, ...hashes] = await this.#state.run<[number[], ...string[][]]>([
      ['SMISMEMBER', this.#state.key('had-upstreams'), ...urns],
      ...urns.map((urn) => ['HGETALL', this.#state.key('entity', urn)]),
    ]);
    return urns.flatMap((urn, i) => {
      const fields = new Map(toPairs(hashes[i] ?? []));
      if (fields.get('#load') !== 'loaded') return [];
      this.stamps.set(urn, fields.get('#stamp') ?? '0');

      const slots: StoredFact[] = [];
      const incoming: Edge[] = [];
      for (const [field, value] of fields) {
        const space = field.indexOf(' ');
        const slot = field.slice(2);
        if (field.startsWith('f:')) slots.push([slot, JSON.parse(value), Number(fields.get(`s:${slot}`)) || undefined]);
        else if (field.startsWith('i:')) incoming.push([field.slice(2, space) as EdgeKind, field.slice(space + 1)]);
      }
      return assembleEntity(urn, slots, incoming, hadUpstreams[i] === 1);
    });
  }
}
