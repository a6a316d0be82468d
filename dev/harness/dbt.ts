// Records in the shapes that dbt's connector writes.
import { type AspectRecord, column, dataset, lineage, record, schema } from './estate.ts';

const STAMP = { actor: 'urn:li:corpuser:ingestion' };

export const dbtNode = (name: string): string => dataset(name, 'dbt');

export function dbtSource(name: string, columns: Parameters<typeof schema>[1], platform?: string): AspectRecord[] {
  return [
    schema(dbtNode(name), columns),
    record(dbtNode(name), 'subTypes', { typeNames: ['Source'] }),
    lineage(dbtNode(name), [dataset(name, platform)], {}, 'COPY'),
  ];
}

/** A node and the lineage into its table. `sources` gives each column's table and column. */
export function dbtModel(
  name: string,
  sources: Record<string, [string, string]>,
  materialization = 'table',
): AspectRecord[] {
  const node = dbtNode(name);
  const upstreams = [...new Set(Object.values(sources).map(([table]) => table))];
  const columns = Object.entries(sources).map(([to, from]) => [to, [column(...from)]]);
  return [
    schema(node, Object.keys(sources)),
    record(node, 'subTypes', { typeNames: [materialization === 'snapshot' ? 'Snapshot' : 'Model'] }),
    record(node, 'datasetProperties', { customProperties: { materialization } }),
    lineage(node, upstreams, Object.fromEntries(columns)),
    ...(materialization === 'ephemeral' ? [] : [lineage(dataset(name), [node], {}, 'COPY')]),
  ];
}

export function dbtBuild(
  name: string,
  endedAt: number,
  type = 'SUCCESS',
  durationMillis = 900,
): [properties: AspectRecord, output: AspectRecord, result: AspectRecord] {
  const run = `urn:li:dataProcessInstance:${name}-${endedAt}`;
  const created = { ...STAMP, time: endedAt - durationMillis };
  const result = { type, nativeResultType: type === 'SUCCESS' ? 'success' : 'error' };
  return [
    record(run, 'dataProcessInstanceProperties', { name: `${endedAt}`, created, customProperties: {} }),
    record(run, 'dataProcessInstanceOutput', { outputs: [dbtNode(name)] }),
    record(run, 'dataProcessInstanceRunEvent', {
      timestampMillis: endedAt,
      status: 'COMPLETE',
      result,
      durationMillis,
    }),
  ];
}

export function dbtTest(id: string, on: string, more: { node?: string; nativeParameters?: object } = {}): AspectRecord {
  const { node = `model.shop.${on}`, nativeParameters } = more;
  return record(`urn:li:assertion:${id}`, 'assertionInfo', {
    type: 'CUSTOM',
    customProperties: { dbt_unique_id: `test.shop.${id}`, dbt_test_upstream_unique_id: node },
    customAssertion: { type: 'dbt', entity: dbtNode(on), nativeType: id, nativeParameters },
  });
}

export function testResult(id: string, time: number, result: string | object, partitionSpec?: object): AspectRecord {
  const assertionUrn = `urn:li:assertion:${id}`;
  return record(assertionUrn, 'assertionRunEvent', {
    timestampMillis: time,
    runId: `${time}`,
    assertionUrn,
    asserteeUrn: dataset('any'),
    status: 'COMPLETE',
    result: typeof result === 'string' ? { type: result } : result,
    partitionSpec,
  });
}
