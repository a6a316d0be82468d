// How quickly the page answers with 10,000 models. Its answers grow with the models and their findings, so the lineage is shallow.

import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../../src/core/support/collections.ts';
import { addressOf } from '../../src/reports/page-addresses.ts';
import { launchChromium } from '../../test/support/browser.ts';
import * as estate from '../harness/estate.ts';
import { untilQuiet } from '../harness/quiet.ts';
import { Stage } from '../harness/stage.ts';
import { median } from './statistics.ts';

const MODELS = 10_000;
const TABLES = 1000;
const TEAMS = 200;
const ROUNDS = 7;
/** Longer than the server trusts its list, so that it looks at every model again. */
const PAUSE_MS = 5500;
const MAX_LOAD_MS = 900_000;
const ANSWERS = { fleet: '/models?fold=true&limit=50', causes: '/causes', coverage: '/coverage' } as const;

const tableOf = (i: number): string => estate.dataset(`mart_${i % TABLES}`);

/** Of ten tables, two hold personal data, one is deprecated and one was never ingested. */
function tableRecords(i: number): estate.AspectRecord[] {
  const urn = tableOf(i);
  if (i % 10 === 0) return [];
  return [
    ...estate.table(urn, ['amount', 'region']),
    ...(i % 10 <= 2 ? [estate.columnTagged(urn, 'amount', estate.PII)] : []),
    ...(i % 10 === 3 ? [estate.deprecated(urn)] : []),
  ];
}

function modelRecords(i: number): estate.AspectRecord[] {
  const urn = estate.mlModel(`model_${i}`);
  return [
    estate.modelProperties(urn, [estate.column(tableOf(i), 'amount')]),
    estate.owned(urn, `urn:li:corpGroup:team_${i % TEAMS}`),
  ];
}

async function msOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return Math.round(performance.now() - startedAt);
}

async function medianOf(round: () => Promise<number>): Promise<number> {
  const times: number[] = [];
  while (times.length < ROUNDS) times.push(await round());
  return median(times);
}

const stage = await Stage.open({ datahub: { indexLagMs: 0 } });
const { hub } = stage;
await hub.withoutEvents(async () => {
  const records = [
    estate.schema(estate.outcomes, ['churned']),
    ...Array.from({ length: TABLES }, (_, i) => tableRecords(i)).flat(),
    ...Array.from({ length: MODELS }, (_, i) => modelRecords(i)).flat(),
  ];
  for (const some of chunks(records, 1000)) await hub.upsertAll(some, { at: estate.INGESTED_AT });
  await hub.indexed();
});
const watcher = await stage.watch({
  config: { datahub: { requestsPerSecond: 100_000 }, writeBack: { mode: 'off' }, slack: {} },
  nodeFlags: [],
});
await untilQuiet(
  stage.installation,
  () => watcher.logs.some(({ msg }) => msg.startsWith('Watching')),
  () => (watcher.isRunning ? undefined : `The watcher has ended: ${watcher.errors.join(' ')}`),
  MAX_LOAD_MS,
);

async function ask(path: string): Promise<{ total: number }> {
  const response = await fetch(`${watcher.url}/api/v1${path}`);
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
  return (await response.json()) as { total: number };
}

console.log({ firstAnswerMs: await msOf(() => ask(ANSWERS.fleet)) });
const browser = await launchChromium();
for (const [view, path] of Object.entries(ANSWERS) as [keyof typeof ANSWERS, string][]) {
  const afterPauseMs = await medianOf(async () => (await sleep(PAUSE_MS), msOf(() => ask(path))));
  const againMs = await medianOf(() => msOf(() => ask(path)));
  const firstRowsMs = await medianOf(async () => {
    const page = await browser.newPage();
    await page.goto(`${watcher.url}/${addressOf(view)}`, { waitUntil: 'commit' });
    // By the page's own clock, which starts with the navigation. The second frame begins once the first is painted.
    const paintedAt = await page.evaluate<number>(`new Promise((done) => {
      const look = () => requestAnimationFrame(document.querySelector('tbody tr') ? () => done(performance.now()) : look);
      requestAnimationFrame(look);
    })`);
    await page.close();
    return Math.round(paintedAt);
  });
  console.log({ view, rows: (await ask(path)).total, afterPauseMs, againMs, firstRowsMs });
}
await browser.close();
await stage.close();
