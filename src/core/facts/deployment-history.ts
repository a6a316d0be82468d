import type { Facts } from './aspects.ts';
import { type Settings, isInTransit, settingsOf } from './deployment-settings.ts';
import { reverseEdges } from './project.ts';

/** One ingestion writes a model and its endpoint in either order, and can take this long. */
const SAME_INGESTION_MS = 3_600_000;

/** One version of the properties of a model or a deployment. */
export interface PropertiesVersion {
  facts: Facts;
  /** When DataHub recorded it, or 0 where nothing says. */
  since: number;
  /** Its place in the order of writes. */
  position: number;
}

export interface FirstSettings {
  settings: Settings;
  /** Until then a rollout that is still being ingested may take their place. */
  finalAt: number;
}

/**
 * A deployment's settings when it first served a model, from the versions of both, oldest first. They are those that were
 * ingested along with the model's link to it, or else those that were in force then.
 */
export function firstSettingsIn(
  deployment: string,
  ofDeployment: readonly PropertiesVersion[],
  ofModel: readonly PropertiesVersion[],
): FirstSettings | undefined {
  const aliases = ofDeployment.flatMap(({ facts }) => reverseEdges(deployment, facts).map(([, target]) => target));
  const names = new Set([deployment, ...aliases]);
  const linked = ofModel.find(({ facts }) => facts.mlModelProperties?.deployments.some((link) => names.has(link)));
  if (!linked) return undefined;

  const distances = ofDeployment.map(({ since }) =>
    since > 0 && linked.since > 0 ? Math.abs(since - linked.since) : Infinity,
  );
  const nearest = Math.min(SAME_INGESTION_MS, ...distances);
  const inForce = distances.includes(nearest)
    ? distances.indexOf(nearest)
    : ofDeployment.findLastIndex(({ position }) => position < linked.position);
  const first = ofDeployment.slice(Math.max(inForce, 0)).find(({ facts }) => !isInTransit(facts));
  return first && { settings: settingsOf(first.facts, linked.facts), finalAt: linked.since + nearest };
}
