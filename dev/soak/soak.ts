import { setTimeout as sleep } from 'node:timers/promises';
import { readStoredStatus } from '../../src/store/status.ts';
import { countEvents } from '../harness/event-count.ts';
import { checkFromScratch, storedVerdicts, wrongVerdicts } from '../harness/from-scratch.ts';
import type { Stage } from '../harness/stage.ts';
import { stateOf } from '../harness/stored.ts';
import { type Memory, memoryOf } from './memory.ts';
import { MODELS, Stream } from './stream.ts';

const SAMPLE_EVERY_SECONDS = 5;

/** Garbage doubles the heap between collections, which would hide a slow leak. */
const COLLECT_EVERY_SECONDS = 30;
const COLLECT_ON_SIGNAL = `--import=data:text/javascript,${encodeURIComponent(
  "import v8 from 'node:v8'; import vm from 'node:vm'; v8.setFlagsFromString('--expose-gc'); const gc = vm.runInNewContext('gc'); process.on('SIGUSR2', () => gc());",
)}`;

const CONFIG = {
  // Each run is a new entity in the catalog, which would make every flood larger than the last.
  writeBack: { mode: 'apply', runs: false },
  recovery: { resyncEvery: '30s' },
  retention: { history: '30s', setAside: '30s', audit: '30s' },
};

export interface Measurements {
  samples: Memory[];
  events: number;
  verdictChanges: number;
  resyncs: number;
  wrongVerdicts: string[];
  errors: string[];
}

export async function soak(
  stage: Stage,
  seconds: number,
  onSample: (second: number, memory: Memory) => void,
): Promise<Measurements> {
  const { redis } = stage.installation;
  const stream = new Stream(stage.hub);
  await stream.ingest();
  const watcher = await stage.watch({ config: CONFIG, nodeFlags: [COLLECT_ON_SIGNAL] });
  await stage.quiet();
  const { url } = watcher;
  if (!url) throw new Error('The watcher did not say where it serves its metrics.');

  const samples: Memory[] = [];
  const resyncedAt = async (): Promise<number | undefined> =>
    (await readStoredStatus(await stateOf({ redis }))).resyncedAt;
  const resyncTimes = new Set([await resyncedAt()]);
  const startedAt = Date.now();
  for (let second = 1; second <= seconds; second++) {
    if (!watcher.isRunning) throw new Error(`The watcher has ended: ${watcher.errors.at(-1)}`);
    await stream.play(second);
    if (second % SAMPLE_EVERY_SECONDS === 0) {
      if (second % COLLECT_EVERY_SECONDS === 0) watcher.signal('SIGUSR2');
      const memory = await memoryOf(url, redis);
      samples.push(memory);
      onSample(second, memory);
      const health = await fetch(`${url}/healthz`);
      const said = await health.text();
      if (!health.ok) throw new Error(`The watcher is unhealthy after ${second} s: ${said}`);
      resyncTimes.add(await resyncedAt());
      // The stand-in's log of requests is most of what this process would keep.
      stage.hub.requests.length = 0;
    }
    await sleep(Math.max(startedAt + second * 1000 - Date.now(), 0));
  }

  await stage.hub.indexed();
  await stage.quiet();
  return {
    samples,
    events: await countEvents(stage.installation),
    verdictChanges: watcher.diffs.filter(({ cause }) => cause.kind !== 'first-check').length,
    resyncs: resyncTimes.size - 1,
    wrongVerdicts: wrongVerdicts(await storedVerdicts(stage, MODELS), await checkFromScratch(stage)),
    errors: watcher.errors,
  };
}
