import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { selects } from '../facts/selector.ts';
import type { PolicyDeclaration } from '../lineage/declarations.ts';
import { type Lineage, traceLineage } from '../lineage/lineage.ts';
import type { Policy } from '../policy/policy.ts';

/** A model's lineage under the policy's declarations and limits. */
export function traceModel(reader: CatalogReader, model: string, policy: Policy): Promise<Lineage> {
  return traceLineage(reader, model, (urn) => policyDeclarationOf(reader, urn, policy), policy.limits);
}

export function policyDeclarationOf(catalog: Catalog, model: string, policy: Policy): PolicyDeclaration {
  const entries = policy.models.filter((entry) => selects(catalog, entry.match, model));
  return {
    inputs: entries.find((entry) => entry.inputs)?.inputs,
    label: entries.find((entry) => entry.label)?.label,
    deployment: entries.find((entry) => entry.deployment)?.deployment,
  };
}
