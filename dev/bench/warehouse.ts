// The shape of a catalog: teams with three layers of tables, and models on the last. `aspects.ts` describes it to DataHub.

import { reachable } from '../../src/core/support/collections.ts';
import { dataJob, dataset, mlFeature, mlModel } from '../harness/estate.ts';
import type { Random } from '../harness/random.ts';

export interface Column {
  table: Table;
  name: string;
  type: 'NumberType' | 'StringType' | 'TimeType';
  sources: Column[];
}

export interface Table {
  urn: string;
  name: string;
  team: number;
  columns: Column[];
  upstreams: Table[];
  /** Its sibling in dbt, which half of the tables have. */
  node?: string;
  job?: string;
  assertion?: string;
}

export interface Model {
  urn: string;
  team: number;
  run: string;
  features: { urn: string; column: Column }[];
  label: Column;
}

export interface Warehouse {
  teams: number;
  tables: Table[];
  models: Model[];
  /** Half of all models descend from this column. */
  hub: Column;
  /** The columns on some model's paths. */
  used: Column[];
}

export const MODELS_PER_TEAM = 10;
/** With one table of outcomes, a team has a hundred. */
const LAYERS = { raw: 44, staging: 30, marts: 25 };
/** As in DataHub's showcase catalog: the median is 6 and the mean 12, with a few wide tables. */
const WIDTHS = [4, 5, 5, 6, 6, 6, 6, 6, 8, 8, 10, 12, 14, 18, 24, 60];
const TYPES = ['NumberType', 'StringType', 'TimeType'] as const;
const NOUNS = ['order', 'item', 'account', 'session', 'invoice', 'shipment', 'ticket', 'campaign', 'refund', 'store'];
const MEASURES = ['total', 'count', 'status', 'created_at', 'category', 'discount', 'region', 'duration_seconds'];
const MARTS_PER_MODEL = 4;
const FEATURES_PER_MART = 4;

export function buildWarehouse(teams: number, random: Random): Warehouse {
  const [hub] = newTable('crm.customers', 0, 30, random).columns as [Column];
  const built = Array.from({ length: teams }, (_, team) =>
    buildTeam(team, team % 2 === 0 ? hub : undefined, random.fork(`${team}`)),
  );
  const models = built.flatMap((team) => team.models);
  const inputs = models.flatMap(({ features }) => features.map(({ column }) => column));
  return {
    teams,
    tables: [hub.table, ...built.flatMap((team) => team.tables)],
    models,
    hub,
    used: [...reachable(inputs, (column) => column.sources)],
  };
}

/** The run, features, jobs and tables that a model's walk reaches. */
export function countUpstream({ features }: Model): number {
  const direct = features.map(({ column }) => column.table);
  const tables = [...reachable(direct, (table) => table.upstreams)];
  return 1 + features.length + tables.length + tables.flatMap(({ job, node }) => [job, node]).filter(Boolean).length;
}

function buildTeam(team: number, hub: Column | undefined, random: Random): { tables: Table[]; models: Model[] } {
  const layer = (name: keyof typeof LAYERS): Table[] =>
    Array.from({ length: LAYERS[name] }, (_, i) =>
      newTable(`team_${team}.${name}.${random.pick(NOUNS)}s_${i}`, team, random.pick(WIDTHS), random),
    );
  const [raw, staging, marts] = [layer('raw'), layer('staging'), layer('marts')];
  const outcomes = newTable(`team_${team}.raw.outcomes`, team, 4, random);
  for (const table of staging) derive(table, random.shuffled(raw).slice(0, random.between(1, 3)), random);
  for (const [i, table] of marts.entries()) {
    derive(table, random.shuffled(staging).slice(0, random.between(2, 5)), random);
    table.assertion = `urn:li:assertion:team-${team}-${i}`;
    if (i % 3 === 1) table.job = dataJob(`build_team_${team}_${i}`);
  }

  for (const [i, table] of [...raw, outcomes, ...staging, ...marts].entries())
    if (i % 2 === 0) table.node = dataset(`analytics.${table.name}`, 'dbt');

  // Every model of a team reads the first column of its table of customers.
  const [customers, ...otherMarts] = marts as [Table, ...Table[]];
  const [segment] = customers.columns as [Column];
  const [staged] = segment.sources as [Column];
  if (hub) {
    staged.sources.push(hub);
    staged.table.upstreams.push(hub.table);
  }
  const models = Array.from({ length: MODELS_PER_TEAM }, (_, i): Model => {
    const read = random.shuffled(otherMarts).slice(0, MARTS_PER_MODEL - 1);
    const inputs = [segment, ...read.flatMap(({ columns }) => random.shuffled(columns).slice(0, FEATURES_PER_MART))];
    return {
      urn: mlModel(`team_${team}_model_${i}`),
      team,
      run: `urn:li:dataProcessInstance:team-${team}-training-${i}`,
      features: inputs.map((column) => ({ urn: mlFeature(`${column.table.name}.${column.name}`), column })),
      label: random.pick(outcomes.columns),
    };
  });
  return { tables: [...raw, outcomes, ...staging, ...marts], models };
}

function newTable(name: string, team: number, width: number, random: Random): Table {
  const table: Table = { urn: dataset(`analytics.${name}`), name, team, columns: [], upstreams: [] };
  for (let i = 0; i < width; i++) addColumn(table, random);
  return table;
}

export function addColumn(table: Table, random: Random): void {
  const name = `${random.pick(NOUNS)}_${random.pick(MEASURES)}_${table.columns.length}`;
  table.columns.push({ table, name, type: random.pick(TYPES), sources: [] });
}

/** Each column comes from one column, and a quarter of them from a second as well. */
function derive(table: Table, upstreams: Table[], random: Random): void {
  table.upstreams = upstreams;
  const source = (): Column => random.pick(random.pick(upstreams).columns);
  for (const column of table.columns)
    column.sources = [...new Set([source(), ...(random.chance(25) ? [source()] : [])])];
}
