import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { type Selector, selectorTest } from '../facts/selector.ts';
import { type Declaration, type PolicyDeclaration, declarationOf } from '../lineage/declarations.ts';
import { type Guesses, guessesFor, withGuesses } from '../lineage/guesses.ts';
import { type Lineage, traceLineage } from '../lineage/lineage.ts';
import { loggedDataOf } from '../lineage/logged-data.ts';
import type { WalkLimits } from '../lineage/walk.ts';
import type { Policy } from '../policy/policy.ts';

/** A model's lineage under the policy's declarations and limits. */
export function traceModel(reader: CatalogReader, model: string, policy: Policy): Promise<Lineage> {
  return traceLineage(reader, model, (urn) => policyDeclarationOf(reader, urn, policy), limitsOf(policy));
}

/** What is guessed beyond that lineage, and the lineage if the guesses are right. Undefined if there is nothing to guess. */
export async function traceGuesses(
  reader: CatalogReader,
  known: Lineage,
  policy: Policy,
): Promise<{ guesses: Guesses; lineage: Lineage } | undefined> {
  const { model } = known.tables.walk;
  const { inputs, label, leftOut = [], logged } = known.declaration;
  if (inputs && label && leftOut.length === 0) return undefined;

  const byPolicy = (urn: string): PolicyDeclaration => policyDeclarationOf(reader, urn, policy);
  const declared = (urn: string): Declaration => declarationOf(reader, urn, byPolicy(urn));
  const guesses = await reader.settle(() =>
    guessesFor(reader, model, known, declared, logged ?? loggedDataOf(reader, model)),
  );
  if (!guesses.inputs && !guesses.label && leftOut.length === 0) return undefined;
  const lineage = await traceLineage(
    reader,
    model,
    byPolicy,
    limitsOf(policy),
    withGuesses(known.declaration, guesses),
  );
  return { guesses, lineage };
}

function limitsOf({ limits, rules }: Policy): WalkLimits {
  return { ...limits, sources: rules['lineage']?.['sources'] as Selector[] | undefined };
}

export function policyDeclarationOf(catalog: Catalog, model: string, policy: Policy): PolicyDeclaration {
  const isSelected = selectorTest(catalog, model);
  const entries = policy.models.filter(({ match }) => isSelected(match));
  const withInputs = entries.find((entry) => entry.inputs);
  return {
    inputs: withInputs?.inputs,
    areInputsShared: withInputs?.match.group !== undefined && !withInputs.match.urn && !withInputs.match.name,
    label: entries.find((entry) => entry.label)?.label,
    deployment: entries.find((entry) => entry.deployment)?.deployment,
  };
}
