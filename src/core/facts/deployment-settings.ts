import { compareText, isRecord } from '../support/collections.ts';
import { parsePythonLiteral } from '../support/python-literal.ts';
import type { Facts } from './aspects.ts';

/** Values by their dotted path, such as `ProductionVariants.blue.DesiredWeight`. */
export type Settings = Record<string, string>;

/** SageMaker keeps a part of how a model is served on the model. */
const SERVING_PROPERTIES_OF_A_MODEL = ['PrimaryContainer', 'Containers', 'InferenceExecutionConfig'];
const NAMING_KEYS = ['VariantName', 'ContainerHostname', 'name'];
const IN_TRANSIT = ['CREATING', 'UPDATING', 'ROLLING_BACK', 'DELETING'];

export function settingsOf(deployment: Facts, model: Facts): Settings {
  const { properties, version } = deployment.mlModelDeploymentProperties ?? {};
  const ofModel = SERVING_PROPERTIES_OF_A_MODEL.map((name) => [name, model.mlModelProperties?.properties?.[name]]);
  return flattenSettings({ ...Object.fromEntries(ofModel), version, ...properties });
}

/** Midway through a rollout its settings are neither the old ones nor the new, and make no baseline. */
export function isInTransit(deployment: Facts): boolean {
  return IN_TRANSIT.includes(deployment.mlModelDeploymentProperties?.status ?? '');
}

/** Text that holds JSON or a Python literal is opened up too. */
export function flattenSettings(settings: Record<string, unknown>): Settings {
  const opened = Object.entries(settings).flatMap(([key, value]) =>
    leavesOf(key, typeof value === 'string' ? (parsePythonLiteral(value) ?? value) : value),
  );
  return Object.fromEntries(opened.sort(([a], [b]) => compareText(a, b)));
}

function leavesOf(path: string, value: unknown): [string, string][] {
  if (isRecord(value)) return Object.entries(value).flatMap(([key, inner]) => leavesOf(`${path}.${key}`, inner));
  if (!Array.isArray(value))
    return value == null ? [] : [[path, typeof value === 'string' ? value : JSON.stringify(value)]];
  // Items go by their name where they have one, since APIs list variants in any order.
  const names = value.map((item: unknown) =>
    isRecord(item) ? NAMING_KEYS.map((key) => item[key]).find((name) => typeof name === 'string') : undefined,
  );
  const areNamed = !names.includes(undefined) && new Set(names).size === names.length;
  return value.flatMap((item: unknown, i) => leavesOf(`${path}.${areNamed ? names[i] : i}`, item));
}
