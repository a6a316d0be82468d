import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { chunks, getOrCreate, sortedUnique } from '../../core/support/collections.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { AspectSource, Gms } from '../gms/client.ts';
import { isSoftDeleted } from '../gms/hidden-values.ts';
import { GmsError } from '../gms/http.ts';
import { bisect } from '../gms/refusals.ts';
import type { Change, Situation, Target } from './change.ts';
import { dropErasedModels } from './erased-models.ts';
import { guarded } from './guard.ts';
import { changesFor, readTarget, readTargets } from './targets.ts';

/** As many as DataHub's own client puts in one request. */
const MAX_PROPOSALS = 200;

export const MAX_CONFLICTS = 3;
export const CONTENDED = 'Someone else keeps writing the same aspect.';
export const SILENTLY_SKIPPED = 'DataHub accepted the write but did not apply it.';

export async function isMissing(
  source: AspectSource,
  { entityType, entityUrn, aspectName }: Proposal,
): Promise<boolean> {
  const [entity] = await source.get(entityType, [entityUrn], [keyAspectOf(entityType), aspectName]);
  return !entity?.aspects.has(aspectName);
}

/** Changes to different aspects of one entity. */
export interface EntityChanges {
  situation: Situation;
  changes: readonly Change[];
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
      if (conflicts === MAX_CONFLICTS) throw new SetupError(CONTENDED);
    }
  }

  /** For an entity that is ours alone. Timeseries points are outside GMS's transaction, so they go last and apart. */
  async create(urn: string, { proposals }: Change): Promise<void> {
    const points = proposals.filter(isPoint);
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

  /**
   * Makes the changes of many entities in few requests, and updates each situation. Returns those that were read back.
   * Any other was refused, perhaps for a neighbour's sake, and is to be made by `apply`, which says why.
   */
  async applyTogether(all: readonly EntityChanges[]): Promise<Map<Change, Change>> {
    const sent = await this.#sendInBatches(all, ({ changes, situation }) => ({
      definitions: changes.flatMap(({ definitions = [] }) => definitions),
      proposals: guarded({ proposals: changes.flatMap(({ proposals }) => proposals) }, situation.entity),
    }));
    const [first] = sent;
    if (!first) return new Map();
    const wanted = new Map(sent.map(({ situation }) => [situation.entity.urn, situation.wanted]));
    const entities = await readTargets(this.#gms, wanted, first.situation.settings.kinds);
    return new Map(
      sent.flatMap(({ situation, changes }, i) => {
        const before = situation.entity;
        situation.entity = entities[i] ?? before;
        const left = new Set(changesFor(situation).map(({ key }) => key));
        return changes
          .filter(({ key }) => !left.has(key))
          .map((change) => [change, { ...change, proposals: guarded(change, before) }] as const);
      }),
    );
  }

  /** The same for `create`, and entities of one type. */
  async createTogether<T extends { urn: string; change: Change }>(all: readonly T[]): Promise<T[]> {
    const versionedOf = ({ change }: T): Proposal[] => change.proposals.filter((each) => !isPoint(each));
    const sent = await this.#sendInBatches(all, (each) => ({ proposals: versionedOf(each) }));
    const aspects = sortedUnique(sent.flatMap(versionedOf).map(({ aspectName }) => aspectName));
    const stored = await this.#gms.get(
      entityTypeOf(sent[0]?.urn ?? ''),
      sent.map(({ urn }) => urn),
      aspects,
    );
    const counts = new Map(stored.map((entity) => [entity.urn, entity.aspects.size]));
    return this.#sendInBatches(
      sent.filter((each) => counts.get(each.urn) === versionedOf(each).length),
      ({ change }) => ({ proposals: change.proposals.filter(isPoint) }),
    );
  }

  /** Returns the items that GMS accepted. One refusal fails a whole request, so that is halved until the cause stands alone. */
  async #sendInBatches<T>(
    items: readonly T[],
    writeOf: (item: T) => Pick<Change, 'proposals' | 'definitions'>,
  ): Promise<T[]> {
    const writes = items.map((item) => ({ item, ...writeOf(item) }));
    const largest = Math.max(1, ...writes.map(({ proposals }) => proposals.length));
    const send = async (some: readonly (typeof writes)[number][]): Promise<T[]> => {
      await this.#defineAll(some.flatMap(({ definitions = [] }) => definitions));
      await this.#gms.propose(some.flatMap(({ proposals }) => proposals));
      return some.map(({ item }) => item);
    };
    const batches = chunks(writes, Math.max(Math.floor(MAX_PROPOSALS / largest), 1)).map((batch) =>
      bisect(batch, ({ isTransient }) => !isTransient, send),
    );
    return (await Promise.all(batches)).flatMap(({ results }) => results);
  }

  async #defineAll(definitions: readonly Proposal[]): Promise<void> {
    for (const definition of definitions)
      await getOrCreate(this.#defined, definition.entityUrn + definition.aspectName, () => this.#define(definition));
  }

  async #send({ proposals, definitions = [] }: Change): Promise<'sent' | 'conflict'> {
    await this.#defineAll(definitions);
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

function isPoint({ aspectName }: Proposal): boolean {
  return aspectName.endsWith('RunEvent');
}
