import { setTimeout as sleep } from 'node:timers/promises';
import { peek } from '../../src/changelog/decode.ts';
import { getOrCreate } from '../../src/support/collections.ts';
import type { Message } from '../datahub/changelog/producer.ts';
import { startPeer } from './peers/start.ts';
import { type Rig, cpuBetween } from './rig.ts';
import { quantile } from './statistics.ts';

const EVENTS_PER_SECOND = 1000;
const TICK_MS = 10;

export interface Latency {
  p50: number;
  p99: number;
  samples: number;
}

export interface Steady extends Latency {
  /** Of the watcher and Redis together. */
  cpuMicrosPerEvent: number;
}

/** From handing a change to the producer to the commit of each verdict that it changes. */
export async function watcherLatency(rig: Rig, seconds: number): Promise<Steady> {
  const { messages, changes } = await rig.traffic.next(seconds * EVENTS_PER_SECOND);
  await rig.stage.hub.indexed();
  const diffs = await rig.noteDiffs();
  const before = await rig.usage();
  const sentAt = new Map<string, number[]>();
  await sendAtPace(rig, messages, (message) => {
    if (changes.has(message))
      getOrCreate(sentAt, `${message.key} ${peek(message.value).aspectName}`, () => []).push(Date.now());
  });
  await sleep(500);
  await rig.until(() => rig.areVerdictsCurrent());
  const cpuMicrosPerEvent = (cpuBetween(before, await rig.usage()) * 1e6) / messages.length;

  // Of several changes that one verdict answers, the one that has waited longest counts.
  const waits = (await diffs()).flatMap(({ committedAt, diff }) => {
    const times = diff.cause.changes.flatMap(
      ({ urn, aspect }) => sentAt.get(`${urn} ${aspect}`)?.findLast((time) => time <= committedAt) ?? [],
    );
    return times.length > 0 ? committedAt - Math.min(...times) : [];
  });
  return { ...latencyOf(waits), cpuMicrosPerEvent };
}

/** From handing an event to the producer to the run of its job. */
export async function bareLatency(rig: Rig, seconds: number): Promise<Latency> {
  const { messages } = await rig.traffic.next(seconds * EVENTS_PER_SECOND);
  await rig.stage.hub.indexed();
  const peer = startPeer<number[]>('pipeline', rig, messages.length);
  await peer.ready;
  await sendAtPace(rig, messages, (message) => (message.timestamp = `${Date.now()}`));
  // The watcher has had a backlog to warm up on.
  return latencyOf((await peer.result).slice(Math.ceil(messages.length / 10)));
}

/** By the clock, so that a consumer that slows the machine is not given more time. */
async function sendAtPace(rig: Rig, messages: Message[], onSend: (message: Message) => unknown): Promise<void> {
  const startedAt = performance.now();
  const sends: Promise<void>[] = [];
  for (let sent = 0; sent < messages.length; await sleep(TICK_MS)) {
    const due = messages.slice(sent, ((performance.now() - startedAt) * EVENTS_PER_SECOND) / 1000);
    for (const message of due) onSend(message);
    sends.push(rig.producer.send(due));
    sent += due.length;
  }
  await Promise.all(sends);
}

function latencyOf(waits: number[]): Latency {
  return { p50: quantile(waits, 0.5), p99: quantile(waits, 0.99), samples: waits.length };
}
