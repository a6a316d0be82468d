import { nameOf } from '../../src/core/urn/urn.ts';
import { dbtModel, dbtNode, dbtSource } from '../harness/dbt.ts';
import {
  type AspectRecord,
  PII,
  TEAM,
  TRAINED_AT,
  assertion,
  assertionRun,
  column,
  columnTagged,
  dataJob,
  dataset,
  incident,
  lineage,
  model,
  outcomes,
  owned,
  record,
  table,
} from '../harness/estate.ts';
import type { MlflowRegistry } from '../harness/mlflow-registry.ts';

// The catalog has three parts: a busy one where changes collide, a wide one that a single change hits hard, and risks that last.

export interface Version {
  urn: string;
  /** The registered model. */
  name: string;
  group: string;
  number: number;
}

export const COLUMNS = ['x', 'y'];

const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

function versionsOf(name: string, count: number, platform = 'mlflow'): Version[] {
  const urnOf = (type: string, own: string): string => `urn:li:${type}:(urn:li:dataPlatform:${platform},${own},PROD)`;
  return upTo(count).map((i) => ({
    urn: urnOf('mlModel', `${name}_${i + 1}`),
    name,
    group: urnOf('mlModelGroup', name),
    number: i + 1,
  }));
}

/** Few, so that a digest has room for every cause. The last two have dbt siblings. */
export const BUSY_TABLES = upTo(6).map((i) => dataset(`t${i}`));
export const BUSY_NODES = ['t4', 't5'].map(dbtNode);
export const JOBS = [dataJob('x'), dataJob('y')];
/** In MLflow, where `champion` moves among them. */
export const BUSY_VERSIONS = upTo(4).flatMap((i) => versionsOf(`busy${i}`, 3));

/** A dbt source that every mart reads. */
export const LAKE = dataset('lake');
export const MARTS = upTo(8).map((i) => dataset(`mart${i}`));
/** Nothing says which of them serve, so all 200 are in scope. */
const WIDE_VERSIONS = upTo(40).flatMap((i) => versionsOf(`wide${i}`, 5, 'sagemaker'));

const [PEOPLE, PROFILES, TESTED, BROKEN, LEAKY] = ['people', 'profiles', 'tested', 'broken', 'leaky'].map((name) =>
  dataset(`lasting.${name}`),
) as [string, string, string, string, string];
const [ASSERTION, INCIDENT] = ['urn:li:assertion:lasting', 'lasting'];

export interface LastingRisk {
  /** The version that it blocks. */
  model: Version;
  /** What a token must be able to read to see it. */
  evidence: string[];
}

const lasting = (name: string, evidence: string[]): LastingRisk => ({
  model: versionsOf(`lasting-${name}`, 1)[0] as Version,
  evidence,
});

/** Nobody ever fixes these, and faults hide them. Only MLflow knows that the leaky version serves, and what it reads. */
export const LASTING = {
  pii: lasting('pii', [PEOPLE, PROFILES]),
  assertion: lasting('assertion', [TESTED, ASSERTION]),
  incident: lasting('incident', [BROKEN, `urn:li:incident:${INCIDENT}`]),
  leak: lasting('leak', [LEAKY]),
};
const [, SOUND_SUCCESSOR] = versionsOf(LASTING.leak.model.name, 2) as [Version, Version];

export const MODELS = [
  ...BUSY_VERSIONS,
  ...WIDE_VERSIONS,
  ...Object.values(LASTING).map((risk) => risk.model),
  SOUND_SUCCESSOR,
].map(({ urn }) => urn);
const NODES = [...BUSY_NODES, ...[LAKE, ...MARTS].map((urn) => dbtNode(nameOf(urn)))];
export const ASSETS = [
  ...BUSY_TABLES,
  ...JOBS,
  ...MARTS,
  ...NODES,
  LAKE,
  outcomes,
  PEOPLE,
  PROFILES,
  TESTED,
  BROKEN,
  LEAKY,
];

export function ingested({ urn, group, number }: Version, inputs?: string[], more: object = {}): AspectRecord[] {
  return model(urn, inputs, { groups: [group], created: { time: TRAINED_AT + number }, ...more });
}

export function copyOf(to: string, from: string, name: string): AspectRecord {
  return lineage(to, [from], { x: [column(from, name)], y: [column(from, 'y')] });
}

/** The lineage that carries the lasting personal data, or none, as after a broken ingestion. */
export function lastingLineage(isEmptied: boolean): AspectRecord {
  return isEmptied ? lineage(PROFILES, []) : copyOf(PROFILES, PEOPLE, 'x');
}

export function catalogAtTheStart(): AspectRecord[] {
  const copying = (from: string): Record<string, [string, string]> => ({ x: [from, 'x'], y: [from, 'y'] });
  const all = [...BUSY_VERSIONS, ...WIDE_VERSIONS, ...Object.values(LASTING).map((risk) => risk.model)];
  const records = [
    ...[...BUSY_TABLES, LAKE, ...MARTS, PEOPLE, PROFILES, TESTED, BROKEN, LEAKY].flatMap((urn) => table(urn, COLUMNS)),
    ...all.flatMap(({ group }) => [record(group, 'mlModelGroupProperties', {}), owned(group, TEAM)]),

    ...[2, 3].map((i) => copyOf(dataset(`t${i}`), dataset(`t${i - 2}`), 'x')),
    ...[4, 5].flatMap((i) => dbtModel(`t${i}`, copying(dataset(`t${i - 2}`)))),
    ...BUSY_VERSIONS.flatMap((version) => ingested(version)),

    ...dbtSource('lake', COLUMNS),
    ...MARTS.flatMap((_, i) => dbtModel(`mart${i}`, copying(LAKE))),
    ...WIDE_VERSIONS.flatMap((version, i) => ingested(version, [column(dataset(`mart${Math.floor(i / 25)}`), 'x')])),

    columnTagged(PEOPLE, 'x', PII),
    lastingLineage(false),
    assertion(ASSERTION, TESTED),
    assertionRun(ASSERTION, TESTED, 'FAILURE', Date.now()),
    incident(INCIDENT, [BROKEN], { priority: 0 }),
    lineage(LEAKY, [outcomes], { x: [column(outcomes, 'churned')], y: [] }),
    ...ingested(LASTING.pii.model, [column(PROFILES, 'x')]),
    ...ingested(LASTING.assertion.model, [column(TESTED, 'x')]),
    ...ingested(LASTING.incident.model, [column(BROKEN, 'x')]),
    ...ingested(LASTING.leak.model),
    ...ingested(SOUND_SUCCESSOR, [column(LAKE, 'y')]),
  ];
  return [...new Map(records.map((each) => [`${each.urn} ${each.aspect}`, each])).values()];
}

/** Each busy version's run names another table and column, so that a moved alias changes what is checked. */
export async function register(registry: MlflowRegistry): Promise<void> {
  const reading = (name: string, input = 'x'): Parameters<MlflowRegistry['register']>[1] => ({
    signature: [input],
    datasets: [{ name, columns: COLUMNS }],
  });
  for (const [i, { name }] of BUSY_VERSIONS.entries())
    await registry.register(name, reading(`t${(i + 1) % BUSY_TABLES.length}`, COLUMNS[i % 2]));
  for (const { name } of [LASTING.pii.model, LASTING.assertion.model, LASTING.incident.model])
    await registry.register(name, {});
  await registry.register(LASTING.leak.model.name, reading('lasting.leaky'));
  await registry.register(SOUND_SUCCESSOR.name, {});
  for (const name of new Set([...BUSY_VERSIONS, LASTING.leak.model].map((version) => version.name)))
    await registry.setAlias(name, 'champion', 1);
}
