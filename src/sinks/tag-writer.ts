import type { Logger } from 'pino';
import type { Gms } from '../datahub/gms.ts';
import { entityTypeOf, nameOf } from '../datahub/urn.ts';
import { keyAspectOf } from '../facts/aspects.ts';
import { getOrCreate } from '../support/collections.ts';
import { SetupError, reasonOf } from '../support/errors.ts';
import { type AttachedTag, type TagChange, attachedTags, tagDefinition, tagPatch } from './tag-proposals.ts';

/** Puts our tags on an entity in DataHub, and takes them off. */
export class TagWriter {
  readonly #gms: Gms;
  readonly #log: Logger;
  readonly #defined = new Map<string, Promise<void>>();

  constructor(gms: Gms, log: Logger) {
    this.#gms = gms;
    this.#log = log;
  }

  /** Writes only what differs from DataHub as it is now, and throws unless the change can be read back. */
  async write(urn: string, wanted: TagChange): Promise<void> {
    const attached = await this.#read(urn);
    // Any write would bring an erased entity back to life.
    if (!attached) return;
    const change = stillToDo(wanted, attached);
    if (isEmpty(change)) return;

    await Promise.all(change.add.map((tag) => getOrCreate(this.#defined, tag, () => this.#define(tag))));
    await this.#gms.propose([tagPatch(urn, change, attached)]);
    const after = await this.#read(urn);
    if (after && !isEmpty(stillToDo(change, after)))
      throw new SetupError('DataHub accepted the write but did not apply it.');
    this.#log.info({ model: urn, added: change.add.map(nameOf), removed: change.remove.map(nameOf) }, 'Wrote tags.');
  }

  async #read(urn: string): Promise<AttachedTag[] | undefined> {
    const type = entityTypeOf(urn);
    const [entity] = await this.#gms.get(type, [urn], [keyAspectOf(type), 'globalTags']);
    return entity && attachedTags.parse(entity.aspects.get('globalTags')?.value);
  }

  /** A tag works without its definition, so a token that may not create one must not hold up the model's. */
  async #define(tag: string): Promise<void> {
    try {
      const [existing] = await this.#gms.get('tag', [tag], ['tagProperties']);
      if (!existing) await this.#gms.propose([tagDefinition(tag)]);
    } catch (error) {
      this.#log.warn(`The tag ${nameOf(tag)} will have no description: ${reasonOf(error)}`);
    }
  }
}

function stillToDo({ add, remove }: TagChange, attached: readonly AttachedTag[]): TagChange {
  const isAttached = (tag: string): boolean => attached.some((each) => each.tag === tag);
  return { add: add.filter((tag) => !isAttached(tag)), remove: remove.filter(isAttached) };
}

export function isEmpty({ add, remove }: TagChange): boolean {
  return add.length + remove.length === 0;
}
