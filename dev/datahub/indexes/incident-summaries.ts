import { isObject, listOf } from '../model/json.ts';
import type { ChangeLog, Proposal } from '../model/records.ts';
import { incidentInfo } from '../model/shapes.ts';
import { typeNameIn } from '../model/urn.ts';
import type { AspectTable } from '../storage/aspect-table.ts';

const longestSummary = 100;

/** The `incidentsSummary` writes with which GMS's hook follows an event. Deleting an incident causes none. */
export function incidentSummaries(table: AspectTable, event: ChangeLog): Proposal[] {
  if (event.aspectName !== 'incidentInfo') return [];
  const { data: incident } = incidentInfo.safeParse(table.get(event.entityUrn, 'incidentInfo')?.value);
  if (!incident) return [];

  const isActive = incident.status.state === 'ACTIVE';
  const details = {
    urn: event.entityUrn,
    type: incident.customType ?? incident.type,
    createdAt: incident.created.time,
    ...(isActive ? {} : { resolvedAt: incident.status.lastUpdated.time }),
    ...(incident.priority === undefined ? {} : { priority: incident.priority }),
  };
  const listed = (entries: unknown, belongs: boolean): unknown[] => {
    const others = listOf(entries).filter((entry) => isObject(entry) && entry.urn !== details.urn);
    return belongs ? [...others, details].slice(-longestSummary) : others;
  };

  return incident.entities.map((urn) => {
    const summary = table.get(urn, 'incidentsSummary')?.value;
    const value = {
      activeIncidentDetails: listed(summary?.activeIncidentDetails, isActive),
      resolvedIncidentDetails: listed(summary?.resolvedIncidentDetails, !isActive),
    };
    return { entityType: typeNameIn(urn) ?? '', urn, aspect: 'incidentsSummary', changeType: 'UPSERT', value };
  });
}
