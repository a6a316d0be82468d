import type { ModelReport } from '../../src/core/gate/report.ts';

/** The entities that the catalog holds now. */
export interface TaggedEntity {
  urn: string;
  tags: readonly string[];
  isDeleted: boolean;
}

/** One sentence for each entity whose regate tags are not those that the check calls for. */
export function wrongTags(entities: readonly TaggedEntity[], reports: readonly ModelReport[]): string[] {
  return entities.flatMap(({ urn, tags, isDeleted }) => {
    const ours = tags.filter((tag) => tag.startsWith('regate:')).sort();
    const wanted = [...new Set(isDeleted ? [] : wantedOn(urn, reports))].map((name) => `regate:${name}`).sort();
    return ours.join() === wanted.join() ? [] : `${urn} has [${ours.join(', ')}], not [${wanted.join(', ')}]`;
  });
}

function wantedOn(urn: string, reports: readonly ModelReport[]): string[] {
  const own = reports.find((report) => report.urn === urn);
  const faults = reports
    .flatMap(({ findings }) => findings)
    .filter(
      (finding) =>
        finding.blocking &&
        placesAtFault(finding).some((place) => place === urn || place.startsWith(`urn:li:schemaField:(${urn},`)),
    );
  return [
    ...(own?.verdict === 'block' ? ['blocked'] : []),
    ...(own?.verdict === 'unknown' ? ['unverified'] : []),
    ...[...(own?.findings ?? []), ...faults].map(({ rule }) => `risk:${rule}`),
  ];
}

/** A leak is put on what derives an input from it, and every other finding on its subject. */
export function placesAtFault({ rule, kind, subject, path, edges = [] }: ModelReport['findings'][number]): string[] {
  const derived = edges.map(({ to }) => to).filter((to) => to !== path.at(-1));
  return rule === 'leakage' && (derived.length > 0 || kind === 'direct') ? derived : [subject];
}
