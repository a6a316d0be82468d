import type { Facts } from '../facts/aspects.ts';
import type { Catalog } from '../facts/catalog.ts';
import { type Settings, flattenSettings } from '../facts/deployment-settings.ts';
import { namesInSignature } from '../facts/mlflow-facts.ts';
import { groupsOf, linksOf } from '../facts/model-links.ts';
import { structuredValues } from '../facts/properties.ts';
import { trainingOf } from '../facts/registry.ts';
import { distinctBy, gather, isRecord, listOf } from '../support/collections.ts';
import { parsePythonLiteral } from '../support/python-literal.ts';
import { foldPath } from '../urn/field-path.ts';
import { type ColumnRef, isDataset, nameOf, parseColumnUrn, tableOrSelf } from '../urn/urn.ts';
import { featureSourcesOf } from './feature-sources.ts';
import { type LoggedData, loggedDataOf } from './logged-data.ts';
import { NamedTables } from './named-tables.ts';
import { jobInputsOf, runInputsOf } from './step-inputs.ts';
import { trainersOf } from './training-time.ts';
import { type ReadColumn, forThisVersion, inputNamesOf, inputsFromRun, isSame, labelFromRun } from './worked-out.ts';
import {
  NAME_FORMS,
  NameResolver,
  type Target,
  type WrittenName,
  parseName,
  splitNames,
  unquoted,
  urnOf,
} from './written-names.ts';

/** What the policy says of a model. */
export interface PolicyDeclaration {
  inputs?: WrittenName[];
  /** The entry with the inputs selects a whole group, and so was not written for this version alone. */
  areInputsShared?: boolean;
  label?: WrittenName;
  deployment?: Record<string, unknown>;
}

/** `property` is the version's own, and `group` its registered model's. */
export type DeclaredIn = 'policy' | 'property' | 'group';
export const LABEL_ORIGINS = ['policy', 'property', 'group', 'run', 'guess'] as const;

interface WrittenNames {
  names: WrittenName[];
  origin: DeclaredIn;
}

/** What a model reads and predicts, as far as people have declared it or its training run has recorded it. */
export interface Declaration {
  /** All that the model reads. They take the place of what its features and jobs say. */
  inputs?: ReadColumn[];
  /** In doubt: declared for its group and missing from its signature, or named by its features and not declared. */
  leftOut?: Target[];
  /** Where no inputs are declared: what the run logged, and the columns that this shows to be read. */
  logged?: LoggedData & { reads: ReadColumn[]; isComplete: boolean };
  label?: ColumnRef;
  labelOrigin?: (typeof LABEL_ORIGINS)[number];
  deployment?: Settings | 'unreadable';
  /** Why part of a declaration could not be used. */
  problems: string[];
}

/** Each part comes from the first that has it: the policy, the version, its group, its training run. */
export function declarationOf(catalog: Catalog, model: string, policy: PolicyDeclaration): Declaration {
  let data: LoggedData | undefined;
  const logged = (): LoggedData => (data ??= loggedDataOf(catalog, model));
  const tables = new NamedTables(catalog, model);
  const loggedTables = (): string[] => gather(logged().datasets, ({ table }) => table ?? []);
  const resolver = new NameResolver(catalog, model, () => [...loggedTables(), ...linkedTablesOf(catalog, model)]);
  const problems: string[] = [];
  const usable = <T extends Target>(part: string, target: T | string): T[] => {
    if (typeof target === 'string') problems.push(`in ${part}, ${target}`);
    return typeof target === 'string' ? [] : [target];
  };

  const written = {
    inputs: policy.inputs
      ? { names: policy.inputs, origin: 'policy' as const }
      : namesIn(catalog, model, 'inputs', problems),
    label: policy.label
      ? { names: [policy.label], origin: 'policy' as const }
      : namesIn(catalog, model, 'label', problems),
  };
  const resolved = ({ names = [], origin = 'policy' }: Partial<WrittenNames> = {}): ReadColumn[] =>
    gather(names, (name) => usable('the declared inputs', resolver.input(name))).map((target) => ({
      ...target,
      origin,
    }));
  const declared = resolved(written.inputs);
  const [declaredLabel] = gather(written.label?.names ?? [], (name) =>
    usable('the declared label', resolver.label(name)),
  );

  const label =
    written.label === undefined
      ? labelFromRun(tables, logged().labelHints, () => [...declared.map(({ dataset }) => dataset), ...loggedTables()])
      : declaredLabel;
  const common = {
    label,
    labelOrigin: label && (written.label?.origin ?? ('run' as const)),
    deployment: declaredSettingsOf(catalog, model, policy),
    problems,
  };
  const isLabel = (name: string): boolean => foldPath(name) === foldPath(label?.column ?? '');

  if (declared.length === 0) return { ...common, logged: { ...logged(), ...inputsFromRun(tables, logged(), isLabel) } };
  if (written.inputs?.origin !== 'group' && !policy.areInputsShared) return { ...common, inputs: declared };

  // What is shared was written before this version, and must not hide what the version itself says that it reads.
  const { inputs, leftOut = [] } = forThisVersion(tables, declared, logged(), isLabel);
  const isOwn = propertyOf(catalog, model, 'inputs')?.origin === 'property';
  const all = [...inputs, ...(isOwn ? resolved(namesIn(catalog, model, 'inputs', problems)) : [])];
  const isListed = isOwn || inputNamesOf(logged(), isLabel) !== undefined;
  const isCovered = ({ dataset, column = '' }: Target): boolean =>
    all.some(
      (input) => isSame(input.column ?? column, column) && tables.distinct([input.dataset, dataset]).length <= 1,
    );
  const ofFeatures = isListed ? [] : columnsOfFeatures(catalog, model, tables).filter((each) => !isCovered(each));
  const stillOut = leftOut.filter((each) => !all.some((input) => urnOf(input) === urnOf(each)));
  return { ...common, inputs: distinctBy(all, urnOf), leftOut: [...stillOut, ...ofFeatures] };
}

/** Those that its features name, by their properties or else by their own names. */
function columnsOfFeatures(catalog: Catalog, model: string, tables: NamedTables): Target[] {
  return gather(linksOf(catalog.entity(model)).features, (feature) => {
    const { recorded, named, columns } = featureSourcesOf(catalog, feature);
    return gather(named.length > 0 ? named : recorded, (source): Target[] => {
      const own = parseColumnUrn(source);
      if (own && columns.length === 0) return [own];
      const dataset = tableOrSelf(source);
      return (columns.length > 0 ? columns : [nameOf(feature)])
        .filter((column) => tables.has(dataset, column))
        .map((column) => ({ dataset, column }));
    });
  });
}

/** A structured property wins over the custom one of the same name, which is where MLflow's tags arrive. */
function propertyOf(
  catalog: Catalog,
  model: string,
  name: 'inputs' | 'label' | 'deployment',
): { values: string[]; origin: 'property' | 'group' } | undefined {
  const valuesIn = (facts: Facts): string[] =>
    structuredValues(facts, `regate.${name}`) ??
    listOf((facts.mlModelProperties ?? facts.mlModelGroupProperties)?.declared[name]);
  const entity = catalog.entity(model);
  const own = valuesIn(entity.facts);
  if (own.length > 0) return { values: own, origin: 'property' };
  const values = groupsOf(entity)
    .map((group) => valuesIn(catalog.entity(group).facts))
    .find((some) => some.length > 0);
  return values && { values, origin: 'group' };
}

function namesIn(
  catalog: Catalog,
  model: string,
  part: 'inputs' | 'label',
  problems: string[],
): WrittenNames | undefined {
  const property = propertyOf(catalog, model, part);
  if (!property) return undefined;
  const refuse = (problem: string): [] => (problems.push(`regate.${part} ${problem}`), []);
  const texts = gather(
    property.values,
    (value) => splitNames(value) ?? refuse('is neither a name nor a list of names'),
  );
  const names = gather(
    texts,
    (text) => parseName(text) ?? refuse(`holds ${JSON.stringify(text)}, which is not ${NAME_FORMS}`),
  );
  if (texts.length === 0) refuse('names nothing');
  return {
    names: part === 'label' && names.length > 1 ? refuse('names several columns') : names,
    origin: property.origin,
  };
}

/** The settings that a model's deployments should have, or why those written on it cannot be used. */
function declaredSettingsOf(
  catalog: Catalog,
  model: string,
  policy: PolicyDeclaration,
): Settings | 'unreadable' | undefined {
  const [written] = policy.deployment ? [] : (propertyOf(catalog, model, 'deployment')?.values ?? []);
  if (!policy.deployment && !written?.trim()) return undefined;

  const declared = policy.deployment ?? parsePythonLiteral(unquoted(written ?? ''));
  const settings = isRecord(declared) ? flattenSettings(declared) : {};
  return Object.keys(settings).length > 0 ? settings : 'unreadable';
}

/** The tables that DataHub links to a model through its training data, runs, jobs and features. */
export function linkedTablesOf(catalog: Catalog, model: string): string[] {
  const entity = catalog.entity(model);
  return [
    ...(entity.facts.mlModelTrainingData ?? []),
    ...gather(trainersOf(catalog, model), (trainer) => [
      ...runInputsOf(catalog, trainer),
      ...jobInputsOf(catalog, trainer),
    ]),
    ...gather(linksOf(entity).features, (feature) => featureSourcesOf(catalog, feature).recorded.map(tableOrSelf)),
  ]
    .filter(isDataset)
    .flatMap((urn) => [urn, ...(catalog.entity(urn).facts.upstreamLineage?.copies ?? [])]);
}

/** The column names in a model's signature, as MLflow has it or Unity Catalog's connector records it. */
export function signatureOf(catalog: Catalog, model: string, side: 'inputs' | 'outputs' = 'inputs'): string[] {
  const entity = catalog.entity(model);
  const inMlflow = side === 'inputs' ? trainingOf(catalog, entity)?.training?.signature : undefined;
  return inMlflow ?? namesInSignature(entity.facts.mlModelProperties?.properties?.[`signature.${side}`] ?? '');
}
