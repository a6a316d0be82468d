import type { Proposal } from '../../core/gate/audit.ts';
import type { StoredEntity } from '../gms/client.ts';
import { type Change, replacement } from './change.ts';

/**
 * Small aspects that no rule reads or that seldom change, best first. GMS adds one of the first two to nearly every
 * entity. The key aspect cannot serve: GMS drops a proposal for it, precondition and all.
 */
export const GUARD_ASPECTS = [
  'dataPlatformInstance',
  'browsePathsV2',
  'browsePaths',
  'status',
  'mlPrimaryKeyProperties',
];

/** DataHub's default. */
const NO_RUN_ID = 'no-run-id-provided';

/** A change's proposals as they are sent: with one that fails them all if the entity has been erased since it was read. */
export function guarded({ proposals }: Pick<Change, 'proposals'>, entity: StoredEntity): Proposal[] {
  const isGuarded = proposals.some(({ headers }) => headers && headers['If-Version-Match'] !== '-1');
  const name = GUARD_ASPECTS.find((each) => entity.aspects.has(each));
  const stored = name === undefined ? undefined : entity.aspects.get(name);
  if (isGuarded || name === undefined || !stored?.run) return proposals;
  // Writing an aspect as it is emits no event. Without its run id, though, a rollback of that run would pass it over.
  const systemMetadata = { ...stored.run, runId: stored.run.runId ?? NO_RUN_ID };
  return [{ ...replacement(entity, name, stored.value), systemMetadata }, ...proposals];
}
