import { isObject, listOf } from '../model/json.ts';
import type { ChangeLog, Proposal } from '../model/records.ts';
import { incidentInfo } from '../model/shapes.ts';
import { typeNameIn } from '../model/urn.ts';
import type { AspectTable } from '../storage/aspect-table.ts';

const longestSummary = 100;

/** The `incidentsSummary` writes with which GMS's hook follows an incident. Deleting an incident causes none. */
export function incidentSummaries(table: AspectTable, event: ChangeLog): Proposal[] {
  const incidentUrn = event.entityUrn;
  const { data: incident } = incidentInfo.safeParse(table.get(incidentUrn, 'incidentInfo')?.value);
  if (!incident) return [];

  const isActive = incident.status.state === 'ACTIVE';
  const details = {
    urn: incidentUrn,
    type: incident.customType ?? incident.type,
    createdAt: incident.created.time,
    ...(isActive ? {} : { resolvedAt: incident.status.lastUpdated.time }),
    ...(incident.priority === undefined ? {} : { priority: incident.priority }),
  };
  const listed = (entries: unknown, belongs: boolean): unknown[] => {
    const others = listOf(entries).filter((entry) => isObject(entry) && entry.urn !== details.urn);
    return belongs ? [...others, details].slice(-longestSummary) : others;
  };

  const before = incidentInfo.safeParse(event.previousAspectValue).data?.entities ?? [];
  return [...new Set([...before, ...incident.entities])].map((urn) => {
    const isNamed = incident.entities.includes(urn);
    const summary = table.get(urn, 'incidentsSummary')?.value;
    const value = {
      activeIncidentDetails: listed(summary?.activeIncidentDetails, isNamed && isActive),
      resolvedIncidentDetails: listed(summary?.resolvedIncidentDetails, isNamed && !isActive),
    };
    return { entityType: typeNameIn(urn) ?? '', urn, aspect: 'incidentsSummary', changeType: 'UPSERT', value };
  });
}
