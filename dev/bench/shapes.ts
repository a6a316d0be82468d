// How the cost of projecting and gating grows with the width of a table and the length of a chain.

import { loadPolicy } from '../../src/config/policy/load.ts';
import { shapesOf } from '../../src/core/facts/baselines.ts';
import { FactStore } from '../../src/core/facts/fact-store.ts';
import { project } from '../../src/core/facts/project.ts';
import { evaluateModel } from '../../src/core/gate/evaluate.ts';
import {
  type AspectRecord,
  INGESTED_AT,
  PII,
  column,
  dataset,
  lineage,
  mlModel,
  model,
  record,
  table,
} from '../harness/estate.ts';
import { median } from './statistics.ts';

const ROUNDS = 7;

export interface Growth {
  milliseconds: number;
  /** The cost of a column or a hop, over its cost at a quarter of the size: 1 if linear, 4 if quadratic. */
  growth: number;
}

export function columnNames(count: number): string[] {
  return Array.from({ length: count }, (_, i) => `column_${i}`);
}

/** Tables that each copy the one before, column by column. Every tenth column is personal data, on each of them. */
export function chain(length: number, width: number): { records: AspectRecord[]; last: string } {
  const names = columnNames(width);
  const link = (i: number): string => dataset(`chain.step_${i}`);
  const editableSchemaFieldInfo = names
    .filter((_, i) => i % 10 === 0)
    .map((fieldPath) => ({ fieldPath, globalTags: { tags: [{ tag: PII }] } }));
  const records = Array.from({ length }, (_, i) => {
    const sources = Object.fromEntries(names.map((name) => [name, [column(link(i - 1), name)]]));
    return [
      ...table(link(i), names),
      record(link(i), 'editableSchemaMetadata', { editableSchemaFieldInfo }),
      ...(i > 0 ? [lineage(link(i), [link(i - 1)], sources)] : []),
    ];
  });
  return { records: records.flat(), last: link(length - 1) };
}

export async function measureShapes(): Promise<{ wideTable: Growth; longChain: Growth }> {
  return {
    wideTable: await growthOf((columns) => chain(2, columns), 5000),
    longChain: await growthOf((hops) => chain(hops + 1, 30), 200),
  };
}

async function growthOf(build: (size: number) => ReturnType<typeof chain>, size: number): Promise<Growth> {
  const [quarter, full] = [build(size / 4), build(size)];
  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await timeOf(quarter), await timeOf(full)]);
  const milliseconds = median(rounds.map(([, time]) => time));
  return { milliseconds, growth: milliseconds / 4 / median(rounds.map(([time]) => time)) };
}

/** From aspects to the verdict of a model that reads all of the last table. */
async function timeOf({ records, last }: ReturnType<typeof chain>): Promise<number> {
  const { policy } = await loadPolicy('default');
  const [urn, now] = [mlModel('shape'), Date.now()];
  const startedAt = performance.now();
  const store: FactStore = new FactStore({
    schemaAt: async (name) => ({
      since: INGESTED_AT,
      columns: shapesOf(store.entity(name).facts.schemaMetadata ?? []),
    }),
    firstSettings: async () => undefined,
  });
  for (const each of [...records, ...model(urn, [last])])
    for (const update of project(each.urn, each.aspect, each.value, { prefix: 'regate', now })) store.put(update);
  const { report } = await evaluateModel(store, urn, { policy, clock: { now, dataAsOf: now } });
  if (report?.rules['pii'] !== 'fail' || report.gaps.length > 0) throw new Error('The walk did not reach its end.');
  return performance.now() - startedAt;
}
