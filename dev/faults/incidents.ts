import type { ModelReport } from '../../src/core/gate/report.ts';
import { entityTypeOf, shortName, tableOrSelf } from '../../src/core/urn/urn.ts';
import { placesAtFault } from './tags.ts';

const LEAVES_MODELS_OUT = /\d+ models: .* and \d+ more/;

/** One of regate's, as DataHub holds it. */
export interface Incident {
  title: string;
  description: string;
  entities: string[];
  status: { state: string };
}

/** One sentence for each incident that the check calls for and that is not open, and for each that is open with no reason. */
export function wrongIncidents(
  incidents: readonly Incident[],
  reports: readonly ModelReport[],
  canHaveOne: (asset: string) => boolean,
  isErased: (asset: string) => boolean = () => false,
): string[] {
  const wanted = new Set(
    reports
      .flatMap(({ findings }) => findings)
      .filter(({ blocking, rule }) => blocking && rule !== 'incidents')
      .flatMap((finding) =>
        placesAtFault(finding)
          .map(tableOrSelf)
          .filter((asset) => entityTypeOf(asset) !== 'mlModel')
          .map((asset) => [asset, `${finding.rule} at ${shortName(finding.subject)}`] as const),
      )
      .map(([asset, cause]) => `${asset} for ${cause}`),
  );
  const keyOf = ({ entities, title }: Incident): string => `${entities[0]} for ${title.replace(/^.*?: /, '')}`;
  const open = incidents.filter(({ status }) => status.state === 'ACTIVE');
  const missing = [...wanted].filter(
    (key) => canHaveOne(key.split(' for ')[0] ?? '') && !open.some((incident) => keyOf(incident) === key),
  );
  // A finding that went with its evidence is not fixed, and the check cannot know that there once was one.
  const mayBeUnchecked = ({ description, entities: [asset = ''] }: Incident): boolean =>
    reports.some(({ urn, gaps, upstreamDatasets }) =>
      description.includes(`${shortName(urn)}\``)
        ? gaps.length > 0
        : LEAVES_MODELS_OUT.test(description) &&
          gaps.some(
            ({ subject, columns }) => tableOrSelf(subject) === asset || (columns && upstreamDatasets.includes(asset)),
          ),
    );
  // Resolving one on an erased table would bring the table back.
  const needless = open.filter(
    (incident) => !isErased(incident.entities[0] ?? '') && !wanted.has(keyOf(incident)) && !mayBeUnchecked(incident),
  );
  return [
    ...missing.map((key) => `no incident is open on ${key}`),
    ...needless.map((incident) => `an incident is still open on ${keyOf(incident)}`),
  ];
}
