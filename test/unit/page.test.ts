import { afterEach, expect, test, vi } from 'vitest';
import { estate } from '../../dev/demo/estate.ts';
import { badDay, widerEstate } from '../../dev/demo/fleet.ts';
import { column, dataset } from '../../dev/harness/estate.ts';
import { sortedUnique } from '../../src/core/support/collections.ts';
import { isModel } from '../../src/core/urn/urn.ts';
import { causesOf, tally } from '../../src/reports/digest.ts';
import { pageLink } from '../../src/reports/page-addresses.ts';
import { Api } from '../../src/web/page/state/api.ts';
import { type LiveState, followWatcher } from '../../src/web/page/state/live.ts';
import { gate } from '../support/gate.ts';

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test('a link gives back any name, under any path', () => {
  const subject = column(dataset('a&b=c#d+e %2C|<é>'), 'x y');
  for (const base of ['https://tools.example/regate', 'https://tools.example/regate/']) {
    const url = new URL(pageLink(base, 'cause', { rule: 'pii', subject, offset: null }));
    expect([url.pathname, Object.fromEntries(url.searchParams)]).toEqual([
      '/regate/',
      { view: 'cause', rule: 'pii', subject },
    ]);
  }
});

/** The page's follower, on a clock and a network that the test drives. */
async function following() {
  vi.useFakeTimers();
  const network = {
    streams: [] as ReadableStreamDefaultController[],
    asks: 0,
    refusal: undefined as ResponseInit | undefined,
  };
  vi.stubGlobal('fetch', async (url: URL, { signal }: { signal: AbortSignal }) => {
    if (url.pathname.endsWith('/watcher')) {
      network.asks++;
      return Response.json(network.refusal ? { error: 'Too many.' } : { watcher: { current: true } }, network.refusal);
    }
    const start = (stream: ReadableStreamDefaultController) => {
      network.streams.push(stream);
      signal.addEventListener('abort', () => stream.error(signal.reason));
    };
    return new Response(new ReadableStream({ start }));
  });
  const state: LiveState = { revision: 0, connection: 0, stream: 'connecting' };
  const leaving = new AbortController();
  const api = new Api({ pageUrl: 'http://localhost/', onRefused: () => {} });
  followWatcher(api, (change) => Object.assign(state, change(state)), leaving.signal);
  const send = (event: string) => network.streams.at(-1)!.enqueue(Buffer.from(`event: ${event}\ndata: {}\n\n`));
  await vi.advanceTimersByTimeAsync(0);
  send('ready');
  await vi.advanceTimersByTimeAsync(2000);
  return { state, network, send, leave: () => leaving.abort() };
}

test('5,000 diffs in a minute refresh the page a few times, the last time after the last of them', async () => {
  const { state, send } = await following();
  for (let batch = 0; batch < 100; batch++) {
    await vi.advanceTimersByTimeAsync(620);
    for (let diff = 0; diff < 50; diff++) send('diff');
  }
  const during = state.revision;
  expect(during).toBeGreaterThan(10);
  expect(during).toBeLessThan(20);
  await vi.advanceTimersByTimeAsync(5001);
  expect(state.revision).toBe(during + 1);
});

test('a gap refreshes the page, and so does the stream that replaces a silent one', async () => {
  const { state, network, send, leave } = await following();
  expect(state).toMatchObject({ stream: 'open', revision: 1 });
  send('gap');
  await vi.advanceTimersByTimeAsync(200);
  expect(state.revision).toBe(2);

  await vi.advanceTimersByTimeAsync(42_000);
  expect([state.stream, network.streams.length]).toEqual(['lost', 2]);
  const { revision } = state;
  send('ready');
  await vi.advanceTimersByTimeAsync(200);
  expect(state).toMatchObject({ stream: 'open', revision: revision + 1, connection: 2 });

  leave();
  const { asks } = network;
  await vi.advanceTimersByTimeAsync(60_000);
  expect([network.asks, network.streams.length]).toEqual([asks, 2]);
});

test('a stream that opens and dies is tried ever less often, and one that has lasted at once', async () => {
  const { network, send } = await following();
  for (let ended = 0, tenths = 0; tenths < 600; tenths++) {
    await vi.advanceTimersByTimeAsync(100);
    if (network.streams.length > ended) {
      send('ready');
      network.streams[ended++]!.close();
    }
  }
  // Five waits of 7.75 s in all at the least, and then 5 s or more each.
  expect(network.streams.length).toBeLessThanOrEqual(16);

  const length = network.streams.length + 1;
  for (let tenths = 0; tenths <= 100 && network.streams.length < length; tenths++)
    await vi.advanceTimersByTimeAsync(100);
  send('ready');
  await vi.advanceTimersByTimeAsync(11_000);
  network.streams.at(-1)!.close();
  await vi.advanceTimersByTimeAsync(501);
  expect(network.streams.length).toBe(length + 1);
});

test('told to wait, the page does, and says why', async () => {
  const { state, network } = await following();
  network.refusal = { status: 429, headers: { 'Retry-After': '20' } };
  await vi.advanceTimersByTimeAsync(20_000);
  expect([network.asks, state.failure]).toEqual([2, 'Too many.']);
  network.refusal = undefined;
  await vi.advanceTimersByTimeAsync(10_000);
  expect(state.failure).toBeUndefined();
});

test('the estate of `demo --keep` has every verdict, and causes that several models share', async () => {
  const records = [...estate, ...widerEstate, ...badDay];
  const urns = sortedUnique(records.map(({ urn }) => urn).filter(isModel));
  const reports = await Promise.all(urns.map((urn) => gate(records, undefined, { urn, now: Date.now() })));
  expect(tally(reports)).toBe('17 models: 8 block, 2 unknown, 1 warn, 6 pass');
  expect(causesOf(reports).map(({ finding, models }) => [finding.rule, models.length])).toEqual([
    ['pii', 6],
    ['deprecation', 3],
  ]);
});
