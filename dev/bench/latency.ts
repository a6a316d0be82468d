import { setTimeout as sleep } from 'node:timers/promises';
import { peek } from '../../src/changelog/decode.ts';
import { getOrCreate } from '../../src/core/support/collections.ts';
import type { Message } from '../datahub/changelog/producer.ts';
import { startPeer } from './peers/start.ts';
import { type Rig, cpuBetween } from './rig.ts';
import { median, quantile } from './statistics.ts';
import type { Traffic } from './traffic.ts';

const EVENTS_PER_SECOND = 1000;
const LINGER_MS = 10;
const MAX_STRETCHES = 10;

export interface Latency {
  p50: number;
  p99: number;
  samples: number;
}

export interface Steady extends Latency {
  /** Of the watcher and Redis together. */
  cpuMicrosPerEvent: number;
}

/** From a change to the commit of each verdict that it changes, in stretches of `seconds` until there are enough verdicts. */
export async function watcherLatency(rig: Rig, seconds: number, verdicts: number): Promise<Steady> {
  const stretches = [await stretch(rig, seconds)];
  while (stretches.flatMap(({ waits }) => waits).length < verdicts && stretches.length < MAX_STRETCHES)
    stretches.push(await stretch(rig, seconds));
  return {
    ...latencyOf(stretches.flatMap(({ waits }) => waits)),
    cpuMicrosPerEvent: median(stretches.map(({ cpuMicrosPerEvent }) => cpuMicrosPerEvent)),
  };
}

async function stretch(rig: Rig, seconds: number): Promise<{ waits: number[]; cpuMicrosPerEvent: number }> {
  const { messages, changes } = await prepare(rig, seconds);
  const diffs = await rig.noteDiffs();
  const before = await rig.usage();
  const sentAt = new Map<string, number[]>();
  await sendAtPace(rig, messages, (message, dueAt) => {
    if (changes.has(message))
      getOrCreate(sentAt, `${message.key} ${peek(message.value).aspectName}`, () => []).push(dueAt);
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
  return { waits, cpuMicrosPerEvent };
}

/** From an event to the run of its job. */
export async function bareLatency(rig: Rig, seconds: number): Promise<Latency> {
  const { messages } = await prepare(rig, seconds);
  const peer = startPeer<number[]>('pipeline', rig, messages.length);
  await peer.ready;
  await sendAtPace(rig, messages, (message, dueAt) => (message.timestamp = `${dueAt}`));
  // The first tenth warms it up.
  return latencyOf((await peer.result).slice(Math.ceil(messages.length / 10)));
}

/**
 * Each event counts from when it was due, so a consumer that slows the producer gains nothing by it. Like any producer, this
 * one sends in one request all that came due during the last. Returns the messages that were left when it was told to stop.
 */
export async function sendAtPace(
  rig: Rig,
  messages: Message[],
  onSend: (message: Message, dueAt: number) => unknown,
  shouldStop = (): boolean => false,
): Promise<Message[]> {
  const startedAt = Date.now();
  let sent = 0;
  while (sent < messages.length && !shouldStop()) {
    const due = messages.slice(sent, ((Date.now() - startedAt) * EVENTS_PER_SECOND) / 1000);
    for (const message of due) onSend(message, startedAt + Math.round((++sent * 1000) / EVENTS_PER_SECOND));
    await Promise.all([rig.producer.send(due), sleep(LINGER_MS)]);
  }
  return messages.slice(sent);
}

async function prepare(rig: Rig, seconds: number): ReturnType<Traffic['next']> {
  const traffic = await rig.traffic.next(seconds * EVENTS_PER_SECOND);
  await rig.settle();
  return traffic;
}

function latencyOf(waits: number[]): Latency {
  return { p50: quantile(waits, 0.5), p99: quantile(waits, 0.99), samples: waits.length };
}
