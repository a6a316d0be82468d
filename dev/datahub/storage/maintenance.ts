import { type ChangeLog, type Row, systemActor } from '../model/records.ts';
import { parseUrn } from '../model/urn.ts';
import type { AspectTable } from './aspect-table.ts';

/** Erases an entity with its history. The one event this causes holds nothing but the key. */
export function deleteEntity(table: AspectTable, urn: string, actor: string): ChangeLog[] {
  const { keyAspect } = parseUrn(urn).type;
  const key = table.get(urn, keyAspect);
  table.deleteEntity(urn);
  return key ? [deletion(urn, keyAspect, key, actor)] : [];
}

export function deleteAspect(table: AspectTable, urn: string, aspect: string): ChangeLog[] {
  if (aspect === parseUrn(urn).type.keyAspect) return deleteEntity(table, urn, systemActor);
  const last = table.get(urn, aspect);
  table.deleteAspect(urn, aspect);
  return last ? [deletion(urn, aspect, last, systemActor)] : [];
}

/** Undoes the last change. If an older version survives, the event shows it as both the new and the previous value. */
export function rollBack(table: AspectTable, urn: string, aspect: string): ChangeLog[] {
  const survivor = table.history(urn, aspect).at(-2);
  if (!survivor) return deleteAspect(table, urn, aspect);
  table.dropCurrent(urn, aspect);
  const { value, systemMetadata } = survivor;
  return [
    {
      ...about(urn, aspect, systemActor),
      changeType: 'UPSERT',
      aspect: value,
      systemMetadata,
      previousAspectValue: value,
      previousSystemMetadata: systemMetadata,
    },
  ];
}

export function restateEverything(table: AspectTable): ChangeLog[] {
  return table.urns().flatMap((urn) =>
    table.aspectNames(urn).map((aspect): ChangeLog => {
      const { value, systemMetadata } = table.get(urn, aspect) ?? {};
      return {
        ...about(urn, aspect, systemActor),
        changeType: 'RESTATE',
        aspect: value,
        systemMetadata: { ...systemMetadata, properties: { ...systemMetadata?.properties, forceIndexing: 'true' } },
      };
    }),
  );
}

function deletion(urn: string, aspect: string, last: Row, actor: string): ChangeLog {
  return {
    ...about(urn, aspect, actor),
    changeType: 'DELETE',
    previousAspectValue: last.value,
    previousSystemMetadata: last.systemMetadata,
  };
}

function about(urn: string, aspectName: string, actor: string): Omit<ChangeLog, 'changeType'> {
  return { entityType: parseUrn(urn).type.name, entityUrn: urn, aspectName, created: { time: Date.now(), actor } };
}
