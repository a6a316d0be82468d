import { listOf, valuesAt } from '../model/json.ts';
import type { ChangeLog, Proposal } from '../model/records.ts';
import type { AspectTable } from '../storage/aspect-table.ts';

const isDbt = (urn: string): boolean => urn.startsWith('urn:li:dataset:(urn:li:dataPlatform:dbt,');

/** The `siblings` writes with which GMS's hook pairs a dbt node and its table. It never parts a pair. */
export function siblingPairing(table: AspectTable, event: ChangeLog): Proposal[] {
  const pair = event.entityType === 'dataset' && event.changeType !== 'DELETE' ? pairIn(table, event) : undefined;
  if (!pair) return [];
  const others = listOf(table.get(pair.warehouse, 'siblings')?.value.siblings).filter((urn) => urn !== pair.dbt);
  return [
    { urn: pair.dbt, value: { siblings: [pair.warehouse], primary: true } },
    { urn: pair.warehouse, value: { siblings: [...others, pair.dbt], primary: false } },
  ].map((side) => ({ ...side, entityType: 'dataset', aspect: 'siblings', changeType: 'UPSERT' }));
}

/** A dbt source with one upstream that is not dbt's, or any other dataset with one upstream that is. */
function pairIn(
  table: AspectTable,
  { entityUrn: urn, aspectName }: ChangeLog,
): { dbt: string; warehouse: string } | undefined {
  if (aspectName !== 'upstreamLineage' && !(aspectName === 'subTypes' && isDbt(urn))) return undefined;
  const upstreams = listOf(table.get(urn, 'upstreamLineage')?.value.upstreams)
    .flatMap((upstream) => valuesAt(upstream, ['dataset']))
    .filter((dataset) => typeof dataset === 'string');
  const [only, ...more] = isDbt(urn) ? upstreams : upstreams.filter(isDbt);
  if (only === undefined || more.length > 0) return undefined;
  if (!isDbt(urn)) return { dbt: only, warehouse: urn };
  const isSource = listOf(table.get(urn, 'subTypes')?.value.typeNames).some(
    (name) => name === 'Source' || name === 'source',
  );
  return isSource && !isDbt(only) ? { dbt: urn, warehouse: only } : undefined;
}
