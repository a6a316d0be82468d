import { sortedUnique } from '../support/collections.ts';
import type { Entity } from './entity.ts';
import { structuredValues } from './properties.ts';

/** An ingestion overwrites the links in `mlModelProperties`, so `declare` keeps its own in these properties too. */
export const LINK_PROPERTIES = {
  features: 'regate.features',
  trainingJobs: 'regate.trainingRuns',
  deployments: 'regate.deployments',
} as const;

export type Links = Record<keyof typeof LINK_PROPERTIES, readonly string[]>;

/** A model's features, training runs and deployments, ingested or declared. */
export function linksOf({ facts }: Entity): Links {
  const merged = (link: keyof Links): readonly string[] => {
    const [ingested = [], declared] = [facts.mlModelProperties?.[link], structuredValues(facts, LINK_PROPERTIES[link])];
    return declared ? sortedUnique([...ingested, ...declared]) : ingested;
  };
  return { features: merged('features'), trainingJobs: merged('trainingJobs'), deployments: merged('deployments') };
}

export function groupsOf({ facts }: Entity): readonly string[] {
  return facts.mlModelProperties?.groups ?? [];
}
