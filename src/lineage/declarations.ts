import { REFERENCE_FORMS, type Reference, candidateUrns, namesDataset, parseReference } from '../datahub/reference.ts';
import { environmentOf, nameOf, tableOrSelf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { isIngested } from '../facts/entity.ts';
import { sortedUnique } from '../support/collections.ts';
import { parseJson } from '../support/text.ts';

/** A table, or one of its columns. */
export interface Target {
  dataset: string;
  column?: string;
}

/** What the policy says of a model. */
export interface PolicyDeclaration {
  inputs?: Reference[];
  label?: Reference;
}

export interface Declaration {
  inputs?: { targets: Target[]; origin: 'policy' | 'property' };
  label?: Target;
  /** Why part of a declaration could not be used. */
  problems: string[];
}

/** A model's inputs and label, each from the policy if it says, else from the model's own properties. */
export function declarationOf(catalog: Catalog, model: string, policy: PolicyDeclaration): Declaration {
  const { structuredProperties, mlModelProperties } = catalog.entity(model).facts;
  const problems: string[] = [];
  const parse = (property: string, text: string): Reference[] => {
    const reference = parseReference(text);
    if (!reference) problems.push(`${property} holds ${JSON.stringify(text)}, which is not ${REFERENCE_FORMS}`);
    return reference ? [reference] : [];
  };
  const resolve = (reference: Reference): Target => resolveReference(catalog, reference, environmentOf(model));

  const inputs =
    policy.inputs ??
    (structuredProperties?.inputs ?? parseInputList(mlModelProperties?.declaredInputs, problems)).flatMap((text) =>
      parse('regate.inputs', text),
    );
  const writtenLabel = structuredProperties?.label ?? mlModelProperties?.declaredLabel;
  const label = policy.label ?? (writtenLabel === undefined ? undefined : parse('regate.label', writtenLabel)[0]);
  if (label && label.column === undefined) problems.push('regate.label names a table, not a column');

  return {
    inputs:
      inputs.length > 0 ? { targets: inputs.map(resolve), origin: policy.inputs ? 'policy' : 'property' } : undefined,
    label: label?.column === undefined ? undefined : resolve(label),
    problems,
  };
}

function parseInputList(written: string | undefined, problems: string[]): string[] {
  if (written === undefined) return [];
  const value = parseJson(written);
  // Unity Catalog's connector JSON-quotes every tag, so a list may arrive wrapped in a string.
  const list = typeof value === 'string' ? parseJson(value) : value;
  if (Array.isArray(list) && list.length > 0 && list.every((item) => typeof item === 'string')) return list;
  problems.push('regate.inputs is not a JSON list of columns or datasets');
  return [];
}

function resolveReference(catalog: Catalog, reference: Reference, environment = 'PROD'): Target {
  const candidates = candidateUrns(reference, environment);
  const dataset = candidates.find((urn) => isIngested(catalog.entity(urn))) ?? candidates[0] ?? '';
  return { dataset, column: reference.column };
}

/** The column names in a model's signature, as Unity Catalog records it. */
export function signatureOf(catalog: Catalog, model: string): string[] {
  const signature = parseJson(catalog.entity(model).facts.mlModelProperties?.signature ?? '');
  if (!Array.isArray(signature)) return [];
  return signature.flatMap((input: { name?: unknown } | null) => (typeof input?.name === 'string' ? input.name : []));
}

export interface FeatureSources {
  /** As recorded: datasets, or in hand-written files also columns. */
  recorded: string[];
  /** The datasets that `source_dataset` names, which need not be among the recorded ones. */
  named: string[];
  /** The columns that `source_column` names. */
  columns: string[];
}

export function featureSourcesOf(catalog: Catalog, feature: string): FeatureSources {
  const { mlFeatureProperties: properties, mlPrimaryKeyProperties } = catalog.entity(feature).facts;
  const recorded = (properties ?? mlPrimaryKeyProperties)?.sources ?? [];
  const columns = (properties?.sourceColumn ?? '').split(',').map((column) => column.trim());
  const written = properties?.sourceDataset?.trim();
  const reference = written ? parseReference(written) : undefined;
  const named = sortedUnique(recorded.map(tableOrSelf)).filter(
    (source) =>
      nameOf(source).toLowerCase() === written?.toLowerCase() || (reference && namesDataset(reference, source)),
  );
  if (reference && named.length === 0) named.push(resolveReference(catalog, reference).dataset);
  return { recorded, named, columns: columns.filter(Boolean) };
}
