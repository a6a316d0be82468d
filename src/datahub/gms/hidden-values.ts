import { z } from 'zod';
import { strings } from '../../core/facts/aspect-shapes.ts';
import { governanceFacts } from '../../core/facts/governance-facts.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { SetupError } from '../../core/support/errors.ts';
import type { Gms, StoredEntity } from './client.ts';
import type { GmsFeatures } from './features.ts';

const ASPECT = 'structuredProperties';
const TRUSTED_FOR_MS = 60_000;

const definition = z.object({ entityTypes: strings });

export function isSoftDeleted({ aspects }: StoredEntity): boolean {
  return governanceFacts.status.safeParse(aspects.get('status')?.value).data === 'removed';
}

/**
 * GMS hides the values of a soft-deleted property from readers. Before v1.0, any write of an entity's properties also
 * erases them, so that restoring the property no longer brings them back.
 */
export class HiddenValues {
  readonly #gms: Gms;
  readonly #features: GmsFeatures;
  #safeUntil = 0;

  constructor(gms: Gms, features: GmsFeatures) {
    this.#gms = gms;
    this.#features = features;
  }

  async refuseIfErasedBy({ entityType, entityUrn, aspectName }: Proposal): Promise<void> {
    if (aspectName !== ASPECT || (await this.#areKept())) return;
    const urns = await this.#gms.urnsOf('structuredProperty', () => true);
    const deleted = (await this.#gms.get('structuredProperty', urns, ['status', 'propertyDefinition'])).filter(
      isSoftDeleted,
    );
    if (deleted.length === 0) return;

    const [entity] = await this.#gms.get(entityType, [entityUrn], [ASPECT]);
    const stored = entity?.aspects.get(ASPECT);
    if (!stored) return;
    const atRisk = deleted.find(({ aspects }) => {
      const types = definition.safeParse(aspects.get('propertyDefinition')?.value).data?.entityTypes ?? [];
      // A write that came after the deletion has erased the value already.
      const mayBeThere = (stored.recordedAt ?? 0) <= (aspects.get('status')?.recordedAt ?? Infinity);
      return mayBeThere && types.some((type) => type.split(/[.:]/).at(-1) === entityType);
    });
    if (atRisk) {
      throw new SetupError(
        `On this release of DataHub, writing properties would erase any value of the soft-deleted ${atRisk.urn}; restore that property, or delete it for good.`,
      );
    }
  }

  /** Only losing a value would show it, so this alone also goes by the version number. */
  async #areKept(): Promise<boolean> {
    if (Date.now() < this.#safeUntil) return true;
    if (!(await this.#features.readsSelectively())) return false;
    if (/^v?0\.1[45]\./.test((await this.#gms.describe()).version ?? '')) return false;
    this.#safeUntil = Date.now() + TRUSTED_FOR_MS;
    return true;
  }
}
