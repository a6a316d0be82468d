import { LogPosition } from '../../src/store/log-position.ts';
import { stateOf } from '../harness/stored.ts';
import { type Rig, cpuBetween } from './rig.ts';

const EVENTS_AT_A_TIME = 5000;

export interface Drain {
  eventsPerSecond: number;
  /** Of the watcher and Redis together. */
  cpuMicrosPerEvent: number;
  /** From one of `block`, `unknown`, `warn` and `pass` to another. */
  flips: number;
  peakBytes: number;
  redisBytes: number;
}

/** Stops the watcher, saves its state, and fills the topics. Returns the number of events. */
export async function buildBacklog(rig: Rig, least: number): Promise<number> {
  await rig.stop();
  await rig.stage.installation.redis.save();
  let events = 0;
  while (events < least) {
    const { messages } = await rig.traffic.next(Math.min(least - events, EVENTS_AT_A_TIME));
    await rig.producer.send(messages);
    events += messages.length;
  }
  await rig.settle();
  return events;
}

/** Starts a watcher on the saved state, and leaves it running. Like its peers, it is timed from its first records. */
export async function drain(rig: Rig, events: number): Promise<Drain> {
  await rig.stage.redisServer.restart();
  const position = new LogPosition(await stateOf(rig.stage.installation));
  const applied = async (): Promise<number> =>
    [...(await position.read()).cursors.values()].reduce((sum, offset) => sum + Number(offset), 0);
  const diffs = await rig.noteDiffs();
  await rig.start();

  let early = 0;
  const startedAt = await rig.until(async () => (early = await applied()) > 0);
  const before = await rig.usage();
  await rig.until(async () => (await applied()) >= events);
  const endedAt = await rig.until(() => rig.areVerdictsCurrent());
  const after = await rig.usage();
  return {
    eventsPerSecond: (events - early) / ((endedAt - startedAt) / 1000),
    cpuMicrosPerEvent: (cpuBetween(before, after) * 1e6) / (events - early),
    flips: (await diffs()).filter(({ diff }) => diff.before !== diff.after).length,
    peakBytes: after.peakBytes,
    redisBytes: after.redisBytes,
  };
}
