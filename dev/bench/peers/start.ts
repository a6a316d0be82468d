import { fork } from 'node:child_process';
import { atExit } from '../../services/at-exit.ts';
import type { Rig } from '../rig.ts';
import type { Baseline, BaselineOptions } from './baselines.ts';

const MAX_RUN_MS = 600_000;

/** Runs a baseline in a process of its own, as the watcher has one. */
export function startPeer<Result>(
  baseline: Baseline,
  { brokers, stage }: Rig,
  count: number,
): { ready: Promise<void>; result: Promise<Result> } {
  const options: BaselineOptions = {
    brokers,
    topics: Object.values(stage.hub.topics),
    redisUrl: stage.redisServer.url,
    count,
  };
  const child = fork(new URL('baselines.ts', import.meta.url), [baseline, JSON.stringify(options)], {
    execArgv: ['--import', 'tsx'],
    timeout: MAX_RUN_MS,
  });
  const forget = atExit(() => child.kill('SIGKILL'));
  const result = new Promise<Result>((resolve, reject) => {
    let last: unknown;
    child.on('message', (message) => (last = message));
    child.once('close', (code) => {
      forget();
      if (code === 0) resolve(last as Result);
      else reject(new Error(`The baseline ${baseline} failed.`));
    });
  });
  const spoke = new Promise((resolve) => child.once('message', resolve));
  return { ready: Promise.race([spoke, result]).then(() => {}), result };
}
