import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { AspectSource, Gms } from '../gms/client.ts';
import { isSoftDeleted } from '../gms/hidden-values.ts';
import { GmsError } from '../gms/http.ts';
import type { Change, Situation, Target } from './change.ts';
import { dropErasedModels } from './erased-models.ts';
import { guarded } from './guard.ts';
import { changesFor, readTarget } from './targets.ts';

export const MOST_CONFLICTS = 3;
export const CONTENDED = 'Someone else keeps writing the same aspect.';
export const SILENTLY_SKIPPED = 'DataHub accepted the write but did not apply it.';

export async function isMissing(
  source: AspectSource,
  { entityType, entityUrn, aspectName }: Proposal,
): Promise<boolean> {
  const [entity] = await source.get(entityType, [entityUrn], [keyAspectOf(entityType), aspectName]);
  return !entity?.aspects.has(aspectName);
}

/** Sends changes to DataHub, and reads each one back. */
export class Writer {
  readonly #gms: Gms;
  readonly #warn: (message: string) => void;
  readonly #defined = new Map<string, Promise<void>>();

  constructor(gms: Gms, warn: (message: string) => void) {
    this.#gms = gms;
    this.#warn = warn;
  }

  /**
   * Makes the change with this key, if it is still to be made. If someone edits the aspect in between, it is worked out
   * again from their version. Returns what was sent, and the entity as it is afterwards.
   */
  async apply(given: Situation, key: string): Promise<{ sent?: Change; entity: Target }> {
    const situation = await dropErasedModels(this.#gms, given, this.#warn);
    const pendingOn = (entity: Target): Change | undefined =>
      changesFor({ ...situation, entity }).find((each) => each.key === key);
    let { entity } = situation;
    for (let conflicts = 0; ; conflicts++) {
      const change = pendingOn(entity);
      if (!change) return { entity };
      const sent = { ...change, proposals: guarded(change, entity) };
      const outcome = await this.#send(sent).catch((error: unknown) => {
        // A definition may have been deleted since it was last seen.
        this.#defined.clear();
        throw error;
      });
      entity = await readTarget(this.#gms, entity.urn, situation.wanted, situation.settings.kinds);
      if (outcome === 'sent' && pendingOn(entity)) {
        this.#defined.clear();
        throw new SetupError(SILENTLY_SKIPPED);
      }
      if (outcome === 'sent') return { sent, entity };
      if (conflicts === MOST_CONFLICTS) throw new SetupError(CONTENDED);
    }
  }

  /** For an entity that is ours alone. Timeseries points are outside GMS's transaction, so they go last and apart. */
  async create(urn: string, { proposals }: Change): Promise<void> {
    const points = proposals.filter(({ aspectName }) => aspectName.endsWith('RunEvent'));
    const versioned = proposals.filter((each) => !points.includes(each));
    await this.#gms.propose(versioned);
    const [entity] = await this.#gms.get(
      entityTypeOf(urn),
      [urn],
      versioned.map(({ aspectName }) => aspectName),
    );
    if (entity?.aspects.size !== versioned.length) throw new SetupError(SILENTLY_SKIPPED);
    await this.#gms.propose(points);
  }

  async #send({ proposals, definitions = [] }: Change): Promise<'sent' | 'conflict'> {
    for (const definition of definitions) {
      await getOrCreate(this.#defined, definition.entityUrn + definition.aspectName, () => this.#define(definition));
    }
    try {
      await this.#gms.propose(proposals);
      return 'sent';
    } catch (error) {
      if (error instanceof GmsError && error.isConflict) return 'conflict';
      throw error;
    }
  }

  /** Only a property needs its definition. A token that may not describe a tag must not hold up the tag itself. */
  async #define(definition: Proposal): Promise<void> {
    const { entityType, entityUrn, aspectName } = definition;
    try {
      const [stored] = await this.#gms.get(entityType, [entityUrn], ['status', aspectName]);
      if (stored && aspectName === 'propertyDefinition' && isSoftDeleted(stored))
        throw new SetupError('It is soft-deleted; restore it, or delete it for good.');
      if (!stored?.aspects.has(aspectName)) await this.#gms.propose([definition]);
    } catch (error) {
      if (error instanceof GmsError && /already exists/.test(error.said)) return;
      const problem = `Cannot write ${aspectName} of ${entityUrn}: ${reasonOf(error)}`;
      if (aspectName === 'propertyDefinition') throw new SetupError(problem);
      this.#warn(problem);
    }
  }
}
