import type { Catalog } from './catalog.ts';
import { type Entity, isRemoved } from './entity.ts';
import { linksOf } from './model-links.ts';

interface DeploymentLink {
  /** The URN as the model names it. */
  link: string;
  /** Absent where nothing in the catalog describes it. */
  deployment?: Entity;
}

/** A model's deployments, but for those known to be deleted. */
export function deploymentsOf(catalog: Catalog, model: string): DeploymentLink[] {
  return linksOf(catalog.entity(model)).deployments.flatMap((link) => {
    const candidates = [link, ...(catalog.entity(link).incoming.endpoints ?? [])].map((urn) => catalog.entity(urn));
    const described = candidates.filter(({ facts }) => facts.mlModelDeploymentProperties);
    const deployment = described.find((each) => !isRemoved(each));
    return !deployment && candidates.some(isRemoved) ? [] : [{ link, deployment }];
  });
}
