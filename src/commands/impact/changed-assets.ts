import { isTimeseries } from '../../core/facts/aspects.ts';
import type { Entity } from '../../core/facts/entity.ts';
import { type SchemaChange, schemaChanges } from '../../core/rules/helpers/schema-changes.ts';
import { compareText, groupBy, sortedUnique } from '../../core/support/collections.ts';
import { toV1Path } from '../../core/urn/field-path.ts';
import { type EditedEntity, isSame, partsOf } from './overlay.ts';
import type { ChangedAsset } from './report.ts';

/** Without the entities of which only a time or a result is new, as it is of every one at each ingestion. */
export function changedAssetsIn(edited: readonly EditedEntity[]): ChangedAsset[] {
  return edited
    .flatMap((entity): ChangedAsset[] => {
      const slots = entity.slots.map(partsOf).filter(({ name }) => name !== 'key' && !isOnlyATime(name, entity));
      const columns = [
        ...schemaChangesOf(entity).map(({ path }) => path),
        ...relabelled(entity),
        ...slots.flatMap(({ column }) => column ?? []),
      ];
      const aspects = sortedUnique(slots.map(({ name }) => name));
      return slots.length > 0
        ? [{ urn: entity.before.urn, aspects, columns: sortedUnique(columns.map(toV1Path)) }]
        : [];
    })
    .sort((a, b) => compareText(a.urn, b.urn));
}

export function schemaChangesOf({ before, after }: EditedEntity): SchemaChange[] {
  return schemaChanges(before.facts.schemaMetadata ?? [], after.facts.schemaMetadata ?? []);
}

function isOnlyATime(aspect: string, { before, after }: EditedEntity): boolean {
  const undated = ({ facts }: Entity): unknown =>
    facts.datasetProperties && { ...facts.datasetProperties, lastModified: undefined };
  return isTimeseries(aspect) || (aspect === 'datasetProperties' && isSame(undated(before), undated(after)));
}

function relabelled({ before, after }: EditedEntity): string[] {
  const labelsIn = ({ facts }: Entity): Map<string, string> => {
    const columns = groupBy(
      [...(facts.schemaMetadata ?? []), ...(facts.editableSchemaMetadata ?? [])],
      ({ path }) => path,
    );
    return new Map(
      [...columns].map(([path, all]) => [path, sortedUnique(all.flatMap(({ labels = [] }) => labels)).join()]),
    );
  };
  const earlier = labelsIn(before);
  return [...labelsIn(after)].filter(([path, labels]) => labels !== (earlier.get(path) ?? '')).map(([path]) => path);
}
