import { REVERSE_EDGE_ASPECTS } from '../core/facts/aspects.ts';
import type { EntityPage, Gms } from '../datahub/gms/client.ts';
import { factsOf } from '../datahub/gms/snapshots.ts';
import { type Change, applyChanges, invalidate } from '../store/changes.ts';
import { noteListing } from '../store/hidden.ts';
import type { State } from '../store/state.ts';
import { mirroredUrns } from '../store/stored-entities.ts';
import type { Progress } from '../util/progress.ts';

/** Finds every model and reverse edge in the catalog, and has all that the mirror already held fetched again. */
export async function scanCatalog(state: State, gms: Gms, progress: Pick<Progress, 'show'>): Promise<void> {
  // Missing from the listing is not deleted, since search lags; what was known is confirmed by URN.
  for await (const urns of mirroredUrns(state)) await invalidate(state, urns);

  for (const [type, aspect] of Object.entries(REVERSE_EDGE_ASPECTS)) {
    let done = 0;
    for await (const { entities, total } of listing(state, gms, type, aspect)) {
      await invalidate(
        state,
        entities.filter(({ isForbidden }) => isForbidden).map(({ urn }) => urn),
      );
      const updates = entities
        .flatMap((entity) => factsOf(entity, { prefix: state.name, now: Date.now() }))
        // Most runs are dbt's builds, which leave no fact and so need no place in Redis.
        .filter(({ fact }) => type !== 'dataProcessInstance' || fact !== undefined);
      await applyChanges(
        state,
        updates.map((update): Change => ({ urn: update.holder, updates: [update], version: update.version })),
      );
      progress.show(`Listing ${type}`, Math.min((done += entities.length), total ?? Infinity), total);
    }
  }
}

/** Lists a type, and notes for `regate status` whether GMS withheld any of it. */
export async function* listing(state: State, gms: Gms, type: string, aspect: string): AsyncGenerator<EntityPage> {
  let isWhole = true;
  for await (const page of gms.list(type, aspect)) {
    isWhole &&= !page.isIncomplete && (type === 'mlModel' || !page.entities.some(({ isForbidden }) => isForbidden));
    yield page;
  }
  await noteListing(
    state,
    type,
    isWhole,
    gms.hidden.find((each) => each.type === type),
  );
}
