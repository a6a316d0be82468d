import {
  type AspectRecord,
  TEAM,
  TRAINED_AT,
  dataset,
  mlModel,
  owned,
  record,
  schema,
} from '../../dev/harness/estate.ts';
import { assembleEntity } from '../../src/core/facts/entity.ts';
import { isMlflowLookup } from '../../src/core/facts/lookups.ts';
import { type CheckReport, checkModels } from '../../src/core/gate/check-models.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import type { Mlflow } from '../../src/mlflow/client.ts';
import { MlflowLookups } from '../../src/mlflow/lookups.ts';
import { NOW, catalogOf, policyFrom } from './gate.ts';

export const groupOf = (name = 'churn') => `urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,${name},PROD)`;
export const v = (n: number, name = 'churn') => mlModel(`${name}_${n}`);

/** A version as DataHub's MLflow connector writes it, in a group that has an owner. */
export function ingested(n: number, more: object = {}, name = 'churn'): AspectRecord[] {
  return [
    record(groupOf(name), 'mlModelGroupProperties', {}),
    owned(groupOf(name), TEAM),
    record(v(n, name), 'mlModelProperties', { groups: [groupOf(name)], created: { time: TRAINED_AT + n }, ...more }),
    record(v(n, name), 'globalTags', { tags: [{ tag: 'urn:li:tag:mlflow_none' }] }),
  ];
}

export interface Logged {
  name?: string;
  columns?: string[];
  context?: string;
  source?: object;
}

export interface Registered {
  signature?: string[];
  datasets?: Logged[];
  params?: Record<string, string>;
  aliases?: string[];
  runId?: string;
}

/** By `name/version`. */
export type Registry = Record<string, Registered>;

const columnSpec = (names: string[]) => names.map((name) => ({ type: 'double', name }));
const pairs = (values: Record<string, string> = {}) => Object.entries(values).map(([key, value]) => ({ key, value }));

/** The client's answers, for the tests of what rules make of them. The client itself is tested against a real MLflow. */
function answersFrom(registry: Registry) {
  const all = Object.entries(registry).map(([key, each]) => {
    const [name = '', version = ''] = key.split('/');
    return { ...each, name, version, run_id: each.runId ?? key };
  });
  const versionsOf = async (name: string) => all.filter((each) => each.name === name);
  return {
    versionsOf,
    async registeredModel(name: string) {
      const versions = await versionsOf(name);
      const aliases = versions.flatMap(({ aliases = [], version }) => aliases.map((alias) => ({ alias, version })));
      return versions.length > 0 ? { name, aliases } : undefined;
    },
    async modelFile(name: string, version: string) {
      const { signature } = registry[`${name}/${version}`]!;
      return JSON.stringify({ signature: signature && { inputs: JSON.stringify(columnSpec(signature)) } });
    },
    async run(id: string) {
      const { datasets = [], params, run_id } = all.find((each) => each.run_id === id) ?? {};
      const dataset_inputs = datasets.map(({ name = 'dataset', columns, context = 'training', source = {} }) => ({
        tags: pairs({ 'mlflow.data.context': context }),
        dataset: {
          name,
          source: JSON.stringify(source),
          schema: columns && JSON.stringify({ mlflow_colspec: columnSpec(columns) }),
        },
      }));
      return run_id && { data: { params: pairs(params), tags: [] }, inputs: { dataset_inputs } };
    },
  } as unknown as Mlflow;
}

/** DataHub's connector passes on each run, and one dataset for each name that any run has logged. */
function withRuns(records: AspectRecord[], registry: Registry = {}): AspectRecord[] {
  const runs = Object.entries(registry).flatMap(([key, { datasets }]) => {
    const [name, version] = key.split('/');
    const run = `urn:li:dataProcessInstance:${name}-${version}`;
    return datasets ? { model: v(Number(version), name), run, datasets } : [];
  });
  const linked = records.map((each) => {
    const run = each.aspect === 'mlModelProperties' && runs.find(({ model }) => model === each.urn)?.run;
    return run ? record(each.urn, each.aspect, { trainingJobs: [run], ...each.value }) : each;
  });
  const reference = ({ name = 'dataset' }: Logged) => dataset(name, 'mlflow');
  return [
    ...runs.flatMap(({ run, datasets }) => [
      record(run, 'dataProcessInstanceInput', {
        inputs: [],
        inputEdges: datasets.map((each) => ({ destinationUrn: reference(each) })),
      }),
      ...datasets.flatMap((each) => [
        record(reference(each), 'datasetProperties', {
          customProperties: { 'mlflow.data.context': each.context ?? 'training' },
        }),
        schema(reference(each), each.columns ?? []),
      ]),
    ]),
    ...linked,
  ];
}

export async function gatingWith(records: AspectRecord[], registry?: Registry, written?: object) {
  const facts = catalogOf(withRuns(records, registry));
  const lookups = registry && new MlflowLookups(answersFrom(registry));
  const load = (urns: readonly string[]) =>
    Promise.all(
      urns.map(async (urn) =>
        lookups && isMlflowLookup(urn)
          ? assembleEntity(urn, Object.entries(await lookups.factsOf(urn)))
          : facts.entity(urn),
      ),
    );
  const { policy, hash: policyHash } = await policyFrom(written);
  async function* schemas() {
    for (const urn of facts.datasets())
      yield { urn, paths: (facts.entity(urn).facts.schemaMetadata ?? []).map(({ path }) => path) };
  }
  return { catalog: { load, baselines: facts.baselines, models: () => facts.models() }, policy, policyHash, schemas };
}

export async function checkAll(...args: Parameters<typeof gatingWith>): Promise<CheckReport> {
  return checkModels({ ...(await gatingWith(...args)), source: 'files', names: [], all: true, now: NOW });
}

export const brief = (urn: string) => shortName(urn).replace(/^(snowflake|mlflow):/, '');
export const readsOf = ({ inputs }: ModelReport) => inputs.map(({ urn, origin }) => `${brief(urn)} ${origin}`).sort();
export const remarksIn = ({ findings, gaps }: ModelReport) =>
  [...findings, ...gaps].map(({ rule, kind, subject }) => `${rule}/${kind} ${brief(subject)}`);
