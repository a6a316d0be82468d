import { REFERENCE_FORMS, type Reference, candidateUrns, namesDataset, parseReference } from '../datahub/reference.ts';
import { type ColumnRef, environmentOf, nameOf, tableOrSelf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { type Settings, flattenSettings } from '../facts/deployment-settings.ts';
import { isIngested } from '../facts/entity.ts';
import { propertiesIn, structuredValues } from '../facts/properties.ts';
import { isRecord, sortedUnique } from '../support/collections.ts';
import { parsePythonLiteral } from '../support/python-literal.ts';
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
  deployment?: Record<string, unknown>;
}

export interface Declaration {
  inputs?: { targets: Target[]; origin: 'policy' | 'property' };
  label?: ColumnRef;
  deployment?: Settings | 'unreadable';
  /** Why part of a declaration could not be used. */
  problems: string[];
}

/** A model's inputs and label, each from the policy if it says, else from the model's own properties. */
export function declarationOf(catalog: Catalog, model: string, policy: PolicyDeclaration): Declaration {
  const { facts } = catalog.entity(model);
  const problems: string[] = [];
  const parse = (property: string, text: string): Reference[] => {
    const reference = parseReference(text);
    if (!reference) problems.push(`${property} holds ${JSON.stringify(text)}, which is not ${REFERENCE_FORMS}`);
    return reference ? [reference] : [];
  };
  const resolve = (reference: Reference): Target => resolveReference(catalog, reference, environmentOf(model));

  const inputs =
    policy.inputs ??
    (
      structuredValues(facts, 'regate.inputs') ?? parseInputList(facts.mlModelProperties?.declaredInputs, problems)
    ).flatMap((text) => parse('regate.inputs', text));
  const writtenLabel = structuredValues(facts, 'regate.label')?.[0] ?? unquoted(facts.mlModelProperties?.declaredLabel);
  const label = policy.label ?? (writtenLabel === undefined ? undefined : parse('regate.label', writtenLabel)[0]);
  if (label && label.column === undefined) problems.push('regate.label names a table, not a column');

  return {
    inputs:
      inputs.length > 0 ? { targets: inputs.map(resolve), origin: policy.inputs ? 'policy' : 'property' } : undefined,
    label: label?.column === undefined ? undefined : { ...resolve(label), column: label.column },
    deployment: declaredSettingsOf(catalog, model, policy),
    problems,
  };
}

/** Unity Catalog's connector JSON-quotes every tag. */
function unquoted(written: string | undefined): string | undefined {
  const value = written?.startsWith('"') ? parseJson(written) : undefined;
  return typeof value === 'string' ? value : written;
}

/** The settings that a model's deployments should have, or why those written on it cannot be used. */
function declaredSettingsOf(
  catalog: Catalog,
  model: string,
  policy: PolicyDeclaration,
): Settings | 'unreadable' | undefined {
  const written = unquoted(propertiesIn(catalog.entity(model).facts).get('regate.deployment') ?? undefined);
  if (!policy.deployment && written === undefined) return undefined;
  const declared = policy.deployment ?? parsePythonLiteral(written ?? '');
  const settings = isRecord(declared) ? flattenSettings(declared) : {};
  return Object.keys(settings).length > 0 ? settings : 'unreadable';
}

function parseInputList(written: string | undefined, problems: string[]): string[] {
  if (written === undefined) return [];
  // MLflow stores a tag as `str(value)`, so a list that was not turned into JSON arrives as Python prints it.
  const list = parsePythonLiteral(unquoted(written) ?? '');
  if (Array.isArray(list) && list.length > 0 && list.every((item) => typeof item === 'string')) return list;
  problems.push('regate.inputs is not a JSON list of columns or datasets');
  return [];
}

function resolveReference(catalog: Catalog, reference: Reference, environment = 'PROD'): Target {
  const candidates = candidateUrns(reference, environment);
  const isKnown = (urn: string): boolean => isIngested(catalog.entity(urn)) || catalog.aliasesOf(urn).length > 0;
  const dataset = candidates.find(isKnown) ?? candidates[0] ?? '';
  return { dataset, column: reference.column };
}

/** The column names in a model's signature, as Unity Catalog records it. */
export function signatureOf(catalog: Catalog, model: string, side: 'inputs' | 'outputs' = 'inputs'): string[] {
  const signature = parseJson(catalog.entity(model).facts.mlModelProperties?.properties?.[`signature.${side}`] ?? '');
  if (!Array.isArray(signature)) return [];
  return signature.flatMap((column: { name?: unknown } | null) =>
    typeof column?.name === 'string' ? column.name : [],
  );
}

interface FeatureSources {
  /** As recorded: datasets, or in hand-written files also columns. */
  recorded: string[];
  /** The datasets that `source_dataset` names, which need not be among the recorded ones. */
  named: string[];
  /** The columns that `source_column` names. */
  columns: string[];
}

export function featureSourcesOf(catalog: Catalog, feature: string): FeatureSources {
  const { mlFeatureProperties, mlPrimaryKeyProperties } = catalog.entity(feature).facts;
  if (!mlFeatureProperties && !mlPrimaryKeyProperties) return { recorded: [], named: [], columns: [] };
  const recorded = (mlFeatureProperties ?? mlPrimaryKeyProperties)?.sources ?? [];
  const columns = (mlFeatureProperties?.properties?.['source_column'] ?? '').split(',').map((column) => column.trim());
  const written = mlFeatureProperties?.properties?.['source_dataset']?.trim();
  const reference = written ? parseReference(written) : undefined;
  const named = sortedUnique(written === undefined ? [] : recorded.map(tableOrSelf)).filter(
    (source) =>
      nameOf(source).toLowerCase() === written?.toLowerCase() || (reference && namesDataset(reference, source)),
  );
  if (reference && named.length === 0) named.push(resolveReference(catalog, reference).dataset);
  return { recorded, named, columns: columns.filter(Boolean) };
}
