import { type ModelReport, VERDICTS, type Verdict } from '../core/gate/report.ts';
import type { WritePlan } from '../core/gate/write-plan.ts';
import { chunks } from '../core/support/collections.ts';
import { withLineage } from './report-parts.ts';
import type { State } from './state.ts';

export interface StoredVerdict {
  model: string;
  report?: ModelReport;
  /** Moves whenever the report does. */
  digest?: string;
  causeIds: string[];
  revision: string;
  policyHash?: string;
  /** When it was due to be gated again by time alone. */
  timerAt?: number;
  /** It has at some time had a verdict other than `unknown`. */
  wasConclusive: boolean;
  plan?: WritePlan;
  waiversVersion: string;
  /** Since when it has been `block`, or whichever it is. */
  since?: string;
  /** The last change of its status, findings or gaps: its entry in the stream, its time, and the policy then. */
  lastChange?: { diffId: string; time: string; policyHash: string };
}

const FIELDS = [
  'report',
  'lineage',
  'plan',
  'digest',
  'causes',
  'revision',
  'policyHash',
  'waiversVersion',
  'timerAt',
  'wasConclusive',
  'diffId',
  'changedAt',
  'verdictSince',
  'changedUnder',
] as const;

type Fields = (string | null)[];

export async function readVerdicts(state: State, models: readonly string[]): Promise<StoredVerdict[]> {
  const replies = await state.run<Fields[]>(models.map((model) => ['HMGET', state.key('verdict', model), ...FIELDS]));
  return models.map((model, i) => verdictIn(model, replies[i] ?? []));
}

function verdictIn(model: string, values: Fields): StoredVerdict {
  const field = (name: (typeof FIELDS)[number]): string | undefined => values[FIELDS.indexOf(name)] || undefined;
  const diffId = field('diffId');
  return {
    model,
    report: withLineage(parsed<ModelReport>(field('report')), field('lineage')),
    plan: parsed<WritePlan>(field('plan')),
    digest: field('digest'),
    causeIds: parsed<string[]>(field('causes')) ?? [],
    revision: field('revision') ?? '0',
    policyHash: field('policyHash'),
    waiversVersion: field('waiversVersion') ?? '0',
    timerAt: field('timerAt') ? Number(field('timerAt')) : undefined,
    wasConclusive: Boolean(field('wasConclusive')),
    since: field('verdictSince') && new Date(Number(field('verdictSince'))).toISOString(),
    lastChange:
      diffId === undefined
        ? undefined
        : {
            diffId,
            time: new Date(Number(field('changedAt'))).toISOString(),
            policyHash: field('changedUnder') ?? '',
          },
  };
}

function parsed<T>(json: string | undefined): T | undefined {
  return json === undefined ? undefined : (JSON.parse(json) as T);
}

export async function allModels(state: State): Promise<string[]> {
  const [models] = await state.run<[string[]]>([['SMEMBERS', state.key('models')]]);
  return models;
}

export async function countVerdicts(state: State): Promise<Record<Verdict, number>> {
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
  for (const models of chunks(await allModels(state), 1000)) {
    const verdicts = await state.run<(Verdict | null)[]>(
      models.map((model) => ['HGET', state.key('verdict', model), 'verdict']),
    );
    for (const verdict of verdicts) if (verdict) counts[verdict]++;
  }
  return counts;
}

/** Each moves with every commit of its model. */
export async function revisionsOf(state: State, models: readonly string[]): Promise<string[]> {
  const revisions = await state.run<(string | null)[]>(
    models.map((model) => ['HGET', state.key('verdict', model), 'revision']),
  );
  return revisions.map((revision) => revision ?? '0');
}

/** The models whose verdicts read any of these entities. */
export async function readersOf(state: State, urns: readonly string[]): Promise<string[]> {
  const ids = await state.run<string[][]>(
    chunks(urns, 1000).map((some) => ['SUNION', ...some.map((urn) => state.key('read-by', urn))]),
  );
  const models = await state.run<(string | null)[][]>(
    chunks([...new Set(ids.flat())], 1000).map((some) => ['HMGET', state.key('model-urns'), ...some]),
  );
  return models.flat().filter((model) => model !== null);
}

export interface GateTimes {
  /** It waits to be gated again. */
  pending: boolean;
  /** The last attempt to gate it failed. */
  failing: boolean;
  gatedAt?: number;
}

export async function gateTimesOf(state: State, models: readonly string[]): Promise<GateTimes[]> {
  const now = Date.now();
  const [dues, failures, ...verdicts] = await state.run<[Fields, Fields, ...Fields[]]>([
    ['ZMSCORE', state.key('due'), ...models],
    ['ZMSCORE', state.key('failing'), ...models],
    ...models.map((model) => ['HMGET', state.key('verdict', model), 'timerAt', 'evaluatedAt']),
  ]);
  return verdicts.map(([timerAt, gatedAt], i) => ({
    // A time ahead that is not the model's own timer is the lease of a queued job, or a retry.
    pending: Boolean(dues[i]) && (Number(dues[i]) <= now || Number(dues[i]) !== Number(timerAt)),
    failing: Boolean(failures[i]),
    gatedAt: gatedAt ? Number(gatedAt) : undefined,
  }));
}
