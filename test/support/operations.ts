import { Kafka, Partitioners, logLevel } from 'kafkajs';
import { expect, inject, onTestFinished } from 'vitest';
import { askForResync } from '../../dev/harness/damage.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import type { WatcherProcess } from '../../dev/harness/watcher-process.ts';
import { serve } from '../../dev/services/http-server.ts';

export async function probe(watcher: WatcherProcess, path: '/healthz' | '/readyz') {
  const response = await fetch(`${watcher.url}${path}`);
  return { status: response.status, reasons: ((await response.json()) as { reasons: string[] }).reasons };
}

/** By name and labels, as Prometheus writes them. */
export async function scrape(watcher: WatcherProcess): Promise<Record<string, number>> {
  const lines = (await (await fetch(`${watcher.url}/metrics`)).text()).split('\n');
  const samples = lines.flatMap((line) => [/^([^#].*) (\S+)$/.exec(line) ?? []]).filter(([line]) => line);
  return Object.fromEntries(samples.map(([, name, value]) => [name, Number(value)]));
}

/** Asks for a resync, and waits until it has ended and all is delivered. */
export async function resynced(stage: Stage) {
  await expect.poll(await askForResync(stage.installation)).toBe(true);
  await stage.quiet();
}

/** Returns what puts Redis back to how it is now, as a failover or a restored backup does. */
export async function backUp({ installation: { redis } }: Stage) {
  const keys = await redis.keys('*');
  const replies = await redis.multi(keys.map((key) => ['dumpBuffer', key])).exec();
  const restores = keys.flatMap((key, i) =>
    replies?.[i]?.[1] && !/queue|lock/.test(key) ? [['restore', key, 0, replies[i][1]]] : [],
  );
  return () => redis.multi([['flushall'], ...restores]).exec();
}

export async function produce(topic: string, messages: { key: string; value: Buffer | null }[]) {
  const producer = new Kafka({ brokers: inject('brokers'), logLevel: logLevel.NOTHING }).producer({
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  const sent = [];
  for (let at = 0; at < messages.length; at += 2000)
    sent.push(...(await producer.send({ topic, messages: messages.slice(at, at + 2000) })));
  await producer.disconnect();
  return sent;
}

/** Stands before Slack, and can hold the next post on its way there, or Slack's answer on its way back. */
export async function slackBehindProxy({ slack }: Stage) {
  let hold: { when: 'before' | 'after'; reached: () => void; released: Promise<void> } | undefined;
  const pass = async (when: 'before' | 'after', path: string) => {
    if (hold?.when !== when || !path.endsWith('chat.postMessage')) return;
    const { reached, released } = hold;
    hold = undefined;
    reached();
    await released;
  };
  const server = await serve(async ({ path, body, headers }) => {
    await pass('before', path);
    const response = await fetch(new URL(path, slack.apiUrl), {
      method: 'POST',
      body,
      headers: { authorization: headers.authorization ?? '', 'content-type': headers['content-type'] ?? '' },
    });
    const answer = (await response.json()) as object;
    await pass('after', path);
    return { status: response.status, body: answer };
  });
  onTestFinished(() => server.stop());
  return {
    settings: { token: slack.token, channel: '#ml-alerts', apiUrl: `${server.url}/api/` },
    holdNextPost(when: 'before' | 'after') {
      let release = () => {};
      const released = new Promise<void>((resolve) => (release = resolve));
      const held = new Promise<void>((reached) => (hold = { when, reached, released }));
      onTestFinished(() => release());
      return { held, release: () => release() };
    },
  };
}
