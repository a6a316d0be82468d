import { once } from 'node:events';
import { get } from 'node:http';
import { Readable } from 'node:stream';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import { type AspectRecord, column, deprecated, lineage, mlModel, model, record } from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { serve } from '../../dev/services/http-server.ts';
import { LIMITS } from '../../src/commands/api/limits.ts';
import { check } from '../../src/commands/check/check.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { AspectHistory } from '../../src/datahub/gms/aspect-history.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { apiHandler } from '../../src/server/api-app.ts';
import { streamDiffs } from '../../src/server/api/diff-events.ts';
import { DiffFeed } from '../../src/server/api/diff-feed.ts';
import { Fleet } from '../../src/server/api/fleet.ts';
import { refusalOf } from '../../src/server/api/http-error.ts';
import { WatcherView } from '../../src/server/api/watcher-view.ts';
import { listen } from '../../src/server/http.ts';
import { auditTo } from '../../src/sinks/audit.ts';
import { readAudit } from '../../src/store/audit-log.ts';
import { noteFailingModel } from '../../src/store/backlog.ts';
import { invalidate } from '../../src/store/changes.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { GateQueue } from '../../src/store/gate-queue.ts';
import { noteListing } from '../../src/store/hidden.ts';
import { LogPosition } from '../../src/store/log-position.ts';
import { Presence } from '../../src/store/presence.ts';
import { publishPolicy } from '../../src/store/published-policy.ts';
import { State } from '../../src/store/state.ts';
import { StoredBaselines } from '../../src/store/stored-baselines.ts';
import { Vitals } from '../../src/util/vitals.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { grantWaivers } from '../../src/watcher/grants.ts';
import { ReadOnlyCatalog } from '../../src/watcher/read-only-catalog.ts';
import { CatchUp } from '../../src/watcher/catch-up.ts';
import { apiAt, send } from '../support/api.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, mart, raw, scratchFile, scratchFolder } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { worker } from '../support/regater.ts';

// The API in this process, over a real Redis whose watcher is played step by step.

const TOKEN = 'a-token-for-the-api-0123';
const never = new AbortController().signal;

/** `address` is what the API is told that it is bound to. */
async function serving({ state = undefined as State | undefined, gms = '', address = '127.0.0.1', ...server } = {}) {
  const variables = { DATAHUB_GMS_URL: gms, DATAHUB_SKIP_CONFIG: 'true' };
  const usual = await watchSettingsOf(await readConfiguration(undefined, variables));
  const settings = { ...usual, server: { ...usual.server, ...server } };
  const handler = apiHandler({ settings, address, currentState: () => state, log: pino({ level: 'silent' }) });
  const listening = await listen('127.0.0.1', 0, {}, handler);
  onTestFinished(() => listening.close());
  return listening.url;
}

async function played(records: AspectRecord[] = base()) {
  const stage = await Stage.open({});
  onTestFinished(() => stage.close());
  const { hub, installation } = stage;
  await hub.upsertAll(records);
  await hub.indexed();
  const state = await State.open(installation.redis, 'regate');
  const gms = new Gms({ url: hub.url });
  const fetcher = new Fetcher(state, gms);
  const { policy } = await watchSettingsOf(await readConfiguration(undefined, { DATAHUB_GMS_URL: hub.url }));
  const baselines = new StoredBaselines(state, new AspectHistory(gms, { cache: false }));
  const regater = worker({ state, fetcher, baselines, policy: policy.current });
  const position = new LogPosition(state);
  const presence = new Presence(['consumer', 'gate'], new Vitals());
  const refetch = async (urns: string[]) => {
    await invalidate(state, urns);
    while (!(await fetcher.refetchInvalidated()).isDrained);
  };

  const models = [...new Set(records.map(({ urn }) => urn).filter((urn) => urn.startsWith('urn:li:mlModel:')))];
  await publishPolicy(state, policy.current);
  await refetch(models);
  await position.endScan();
  await position.markCaughtUp(Date.now());
  await Promise.all(models.map((urn) => regater.regate(urn)));
  const level = () => Promise.all([presence.beat(state), position.markCaughtUp(Date.now())]);
  await level();
  const url = await serving({ state, gms: hub.url });
  return { stage, hub, state, gms, fetcher, regater, refetch, level, url, api: await apiAt(url) };
}

function makeSweepDue() {
  vi.setSystemTime(Date.now() + 6000);
  onTestFinished(() => void vi.useRealTimers());
}

test('without a token the API answers only this machine, and never when it is bound to the network', async () => {
  const url = await serving();
  const statusWith = async (headers: Record<string, string>, at = url) =>
    (await send(`${at}/api/v1/models`, { headers })).status;
  // Past the guard it finds that the watcher is still starting.
  for (const headers of [
    {},
    { Host: 'localhost:8484' },
    { Host: '[::1]' },
    { Origin: url, 'Sec-Fetch-Site': 'same-origin' },
  ])
    expect(await statusWith(headers)).toBe(503);
  for (const headers of [
    { Host: 'rebound.example' },
    { Host: 'localhost.example' },
    { Host: '127.0.0.1.example' },
    { Origin: 'https://other.example' },
    { Origin: 'http://127.0.0.1:1' },
    { Origin: 'null' },
    { 'X-Forwarded-For': '192.0.2.1' },
    { 'Sec-Fetch-Site': 'cross-site' },
    { 'Sec-Fetch-Site': 'same-site' },
  ])
    expect([headers, await statusWith(headers)]).toEqual([headers, 403]);
  const preflight = await send(`${url}/api/v1/impact`, { method: 'OPTIONS' });
  expect([preflight.status, preflight.headers['access-control-allow-origin']]).toEqual([405, undefined]);

  expect(await statusWith({}, await serving({ address: '0.0.0.0' }))).toBe(403);
  const withToken = await serving({ address: '0.0.0.0', token: TOKEN });
  expect(await statusWith({ Host: 'regate.example', Authorization: `Bearer ${TOKEN}` }, withToken)).toBe(503);
});

test('bodies and rates have limits, and strangers do not use up the share of those with the token', async () => {
  const api = await apiAt(await serving());
  const body = JSON.stringify({ metadata: ['x'.repeat(2 ** 20)] });
  expect(await api.refusal('/impact', { body, headers: { 'Transfer-Encoding': 'chunked' } })).toMatch(/^413 /);
  expect(await api.refusal('/impact', { body: '{}', headers: { 'Content-Type': 'text/plain' } })).toMatch(/^415 /);
  expect(await api.refusal('/impact', { body: '{' })).toBe('400 The body is not valid JSON.');
  expect(await api.refusal('/impact', { body: {} })).toBe('400 Wrong body: give either changes or metadata.');
  for (const path of ['/models?limit=1001', '/models?after=x', '/diffs?after=$', '/models/churn?x=1'])
    expect(await api.refusal(path)).toMatch(/^400 Wrong query/);

  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const url = await serving({ token: TOKEN, requestsPerMinute: 2 });
  const answers = async (authorization?: string) => {
    const all = [];
    for (let i = 0; i < 3; i++) all.push(await send(`${url}/api/v1/models`, { headers: { authorization } }));
    return all.map(({ status, headers }) => (status === 429 ? `wait ${headers['retry-after']}` : status));
  };
  expect(await answers()).toEqual([401, 401, 'wait 60']);
  expect(await answers(`Bearer ${TOKEN}`)).toEqual([503, 503, 'wait 60']);
  vi.setSystemTime(Date.now() + 60_000);
  expect(await answers(`Bearer ${TOKEN}`)).toEqual([503, 503, 'wait 60']);
});

test('check --server gives no verdict from flags that cannot apply, or from what is no watcher', async () => {
  const other = await serve(() => ({ status: 200, body: { verdict: 'pass', models: [] } }));
  const asking = (more: object) => check({ models: ['churn'], server: other.url, ...more });
  for (const more of [
    { from: ['a.json'] },
    { policy: 'strict' },
    { state: 'a' },
    { config: 'a' },
    { now: new Date() },
    { failOn: 'low' },
    { writeBack: 'dry-run' },
  ])
    await expect(asking(more)).rejects.toThrow(/^--[a-z-]+ cannot be used with --server/);
  await expect(asking({})).rejects.toThrow("does not answer like regate's API");
  await other.stop();
  await expect(asking({})).rejects.toThrow('Cannot reach the watcher');
  await expect(asking({ server: await serving({ token: TOKEN }) })).rejects.toThrow(
    'needs a token; set REGATE_API_TOKEN',
  );
});

test('a verdict says how current it is, and a check waits for the log, for doubts and for the gate', async () => {
  const { hub, state, fetcher, regater, level, api } = await played();
  const currency = async () => (await level(), (await api.ok('/models/churn')).currency);
  const due = new DueSet(state, 'due');
  // Its timer for freshness is in the due set too.
  expect([await due.count(Number.MAX_SAFE_INTEGER), await currency()]).toMatchObject([
    1,
    { current: true, pending: false },
  ]);

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 1 });
  onTestFinished(() => void vi.useRealTimers());
  /** What a question asked now is told once its time is up. */
  const refusalAfter = async (step: () => Promise<unknown>) => {
    const catchUp = new CatchUp(state, never);
    vi.setSystemTime(Date.now() + 16_000);
    await step();
    return catchUp
      .facts()
      .then(() => catchUp.verdicts([churn]))
      .then(
        () => 'answered',
        ({ message }) => message.split(': ')[1],
      );
  };
  const beat = () => new Presence(['consumer', 'gate'], new Vitals()).beat(state);
  expect(await refusalAfter(beat)).toBe('it has not read all of the change log.');
  expect(await refusalAfter(beat)).toMatch(/^it was last level with the change log 3\d s ago/);
  expect(await refusalAfter(level)).toBe('answered');

  await hub.upsertAll([amountIsPii]);
  await invalidate(state, [raw]);
  expect(await refusalAfter(level)).toBe('it has yet to fetch snowflake:raw again.');
  await fetcher.refetchInvalidated();
  expect(await refusalAfter(level)).toBe('mlflow:churn waits to be checked.');
  expect(await currency()).toMatchObject({ current: false, pending: true, failing: false });
  const gates = async () => (await level(), (await api.ok('/watcher')).gates);
  expect(await gates()).toEqual({ failing: 0, failingModels: [], overdue: 0 });
  vi.setSystemTime(Date.now() + 31_000);
  expect(await gates()).toMatchObject({ overdue: 1 });
  await due.claim(1, 30_000);
  expect(await currency()).toMatchObject({ current: false, pending: true });
  await noteFailingModel(state, churn);
  expect(await currency()).toMatchObject({ failing: true });
  expect(await gates()).toMatchObject({ failing: 1, failingModels: [churn] });
  expect(await api.refusal('/check', { body: { all: true } })).toMatch(/^503 .*cannot check mlflow:churn/);

  await regater.regate(churn);
  expect(await currency()).toMatchObject({ current: true, pending: false, failing: false });
  expect(await gates()).toEqual({ failing: 0, failingModels: [], overdue: 0 });
  expect((await api.ok('/check', { all: true })).verdict).toBe('block');
  await new LogPosition(state).markLost();
  expect((await api.ok('/models')).watcher).toMatchObject({ current: false, rebuilding: true });
  expect(await api.refusal('/matrix')).toMatch(/^503 .*loading the catalog/);
});

test('a model whose job is queued or running for long is overdue, once', async () => {
  const { state, api } = await played();
  const overdue = async () => (await api.ok('/watcher')).gates.overdue;
  const stuck = new AbortController();
  const queue = new GateQueue(
    state,
    () => once(stuck.signal, 'abort').then(() => {}),
    () => {},
  );
  onTestFinished(() => (stuck.abort(), vi.useRealTimers(), queue.close()));
  await queue.due.mark([churn], Date.now());
  await queue.dispatch();
  expect(await overdue()).toBe(0);
  for (let turn = 0; turn < 2; turn++) {
    vi.setSystemTime(Date.now() + 31_000);
    expect(await overdue()).toBe(1);
  }
});

test('pages of the fleet miss no model while others change, and the list outlasts an outage of DataHub', async () => {
  const others = Array.from({ length: 6 }, (_, i) => mlModel(`other_${i}`));
  const domain = 'urn:li:domain:7f3a';
  const { hub, regater, refetch, api } = await played([
    ...base(),
    ...others.flatMap((urn) => model(urn, [column(mart, 'contact')])),
    record(churn, 'domains', { domains: [domain] }),
    record(domain, 'domainProperties', { name: 'Growth' }),
  ]);
  await hub.upsertAll([record(others[0]!, 'status', { removed: true })]);
  await refetch([others[0]!]);
  await hub.stop();

  const first = await api.ok('/models?limit=3');
  expect(first).toMatchObject({ total: 7, facets: { domain: [{ value: domain, name: '7f3a', models: 1 }] } });
  await regater.regate(others[0]!);
  const second = await api.ok(`/models?limit=4&after=${first.next}`);
  expect([...first.models, ...second.models].map(({ urn }) => urn)).toEqual([churn, ...others]);
  expect(second).toMatchObject({ total: 6, next: null });
});

test('a question lets the event loop turn though all that it reads is in memory, and stops when told to', async () => {
  const { state, fetcher, gms } = await played();
  const leaving = new AbortController();
  const catalog = new ReadOnlyCatalog(state, fetcher, new AspectHistory(gms, { cache: true }), leaving.signal);
  await catalog.load([raw]);
  setImmediate(() => leaving.abort(new Error('left')));
  const reading = async () => {
    for (const endsAt = Date.now() + 5000; Date.now() < endsAt;) await catalog.load([raw]);
  };
  await expect(reading()).rejects.toThrow('left');
});

test('what became of a cause follows its model', async () => {
  const other = mlModel('other');
  const { hub, regater, refetch, api } = await played([
    ...base(),
    amountIsPii,
    ...model(other, [column(raw, 'amount')]),
  ]);
  const ended = async () =>
    (await api.ok(`/causes/finding?rule=pii&subject=${encodeURIComponent(column(raw, 'amount'))}`)).ended;
  const change = async (...records: AspectRecord[]) => {
    await hub.upsertAll(records);
    await refetch([raw, mart]);
    await regater.regate(churn);
  };

  await change(lineage(mart, [raw]));
  expect(await ended()).toMatchObject([{ outcome: 'no-longer-checkable', models: [churn] }]);
  await change(amountIsClean, ...base().filter(({ aspect }) => aspect === 'upstreamLineage'));
  expect(await ended()).toMatchObject([{ outcome: 'fixed', models: [churn] }]);
});

test("an alert's gap is only that of the models which require it", async () => {
  const { state, regater, api } = await played([...base(), lineage(mart, [raw])]);
  expect(await api.refusal('/causes/finding')).toMatch(/^400 Wrong query at rule: missing/);
  const gaps = `/causes/gap?subject=${encodeURIComponent(mart)}`;
  expect(await api.ok(`${gaps}&only=required`)).toMatchObject({ total: 1, held: 1 });

  const rules = { leakage: { required: false } };
  await publishPolicy(state, await loadPolicy(scratchFile('policy.yaml', JSON.stringify({ rules }))));
  await regater.regate(churn);
  expect(await api.ok(gaps)).toMatchObject({ total: 1, held: 0 });
  expect(await api.ok(`${gaps}&only=required`)).toMatchObject({ total: 0 });
});

test('the fleet keeps its list through a gate that changes nothing, and follows a rename that no gate reads', async () => {
  const domain = 'urn:li:domain:7f3a';
  const named = (name: string) => record(domain, 'domainProperties', { name });
  const { state, hub, fetcher, regater, refetch } = await played([
    ...base(),
    record(churn, 'domains', { domains: [domain] }),
    named('Growth'),
  ]);
  const fleet = new Fleet(state, fetcher);
  const { rows } = await fleet.rows();
  expect(rows).toMatchObject([{ domains: [{ name: 'Growth' }] }]);

  await regater.regate(churn);
  makeSweepDue();
  expect((await fleet.rows()).rows).toBe(rows);

  await hub.upsertAll([named('Retention')]);
  await refetch([domain]);
  makeSweepDue();
  expect((await fleet.rows()).rows).toMatchObject([{ domains: [{ name: 'Retention' }] }]);
});

test('questions wait their turn up to a limit, and one whose client has left gives up its place', async () => {
  const { state, hub } = await played();
  const view = new WatcherView(
    state,
    await watchSettingsOf(await readConfiguration(undefined, { DATAHUB_GMS_URL: hub.url })),
  );
  const [slow, leaving] = [new AbortController(), new AbortController()];
  const ask = (signal = never) => view.inTurn(signal, async () => 'answered').catch(({ message }) => message);
  await new Promise<void>((started) => void view.inTurn(never, () => (started(), once(slow.signal, 'abort'))));
  const waiting = Array.from({ length: LIMITS.waitingQuestions }, () => ask(leaving.signal));
  expect(await ask()).toMatch(/^8 questions are waiting/);

  leaving.abort(new Error('left'));
  const next = ask();
  slow.abort();
  expect(await Promise.all([...waiting, next])).toEqual([...waiting.map(() => 'left'), 'answered']);
});

test('a stream tells of lost diffs, gives each one once and in order, drops a client that does not read, and ends at a wipe', async () => {
  const { state, api } = await played();
  const damaged = new Damage(state);
  const [{ id: _, ...diff }] = (await api.ok('/models/churn/history')).diffs;
  const add = (count: number, model = churn) =>
    Promise.all(Array.from({ length: count }, () => damaged.appendDiff({ ...diff, model })));

  const early = await add(150);
  await damaged.trimDiffs(140);
  const [behind, ahead] = [await api.follow(`?after=${early[0]}`), await api.follow('?after=99999999999999-0')];
  await expect.poll(() => ahead.events().map(({ event }) => event)).toEqual(['ready', 'gap', 'ready']);
  const late = await add(250);
  const told = (stream: typeof behind) => stream.events().map(({ event, id }) => (event === 'diff' ? id : event));
  await expect.poll(() => told(behind), { interval: 200 }).toEqual(['ready', 'gap', ...early.slice(10), ...late]);
  await expect.poll(() => told(ahead).slice(3), { interval: 200 }).toEqual(late);

  const wiped = Promise.all([behind.ended, ahead.ended]);
  await damaged.setEpoch('another');
  await damaged.appendDiff(diff);
  await wiped;
  expect(await api.refusal('/models')).toMatch(/^503 Redis was wiped/);
  await damaged.setEpoch(state.epoch);

  // More than the sockets' buffers take.
  await add(64, 'x'.repeat(2 ** 18));
  const feed = new DiffFeed(state);
  let dropped: Promise<number> | undefined;
  const server = await listen('127.0.0.1', 0, {}, async (_request, response) => {
    const held = vi.spyOn(response, 'write');
    dropped = streamDiffs(feed, late.at(-1)!, response, 100).then(() => held.mock.calls.length);
  });
  onTestFinished(() => server.close());
  const client = get(server.url).on('error', () => {});
  await once(client, 'response');
  expect(await dropped).toBeLessThan(64);
  expect(feed.clients).toBe(0);
  client.destroy();
});

test('exceptions reach a version to roll back to and what a root cause hides, and none is audited that was not made', async () => {
  const old = mlModel('old');
  const archived = record(old, 'globalTags', { tags: [{ tag: 'urn:li:tag:mlflow_archived' }] });
  const records = [...base(), ...model(old, [column(mart, 'spend')]), archived, deprecated(raw)];
  const { stage, hub, state, regater, refetch, level, url } = await played(records);
  const api = await apiAt(await serving({ state, gms: hub.url, token: TOKEN }), TOKEN);
  const terms = { by: 'dana', reason: 'Rollback', expires: '1h' };
  // A check waits until the watcher has been level with the log after the question.
  const levelling = setInterval(() => void level().catch(() => {}), 50);
  onTestFinished(() => clearInterval(levelling));
  const statuses = async () =>
    (await check({ models: ['churn', 'old'], server: url })).overrides.map(({ status }) => status);

  const unwritable = auditTo({ state, file: scratchFolder() }, 'test');
  const failure = await grantWaivers({ state, audit: unwritable }, { models: ['churn'], ...terms }).catch(
    (error) => error,
  );
  expect([failure.message, refusalOf(failure)]).toEqual([expect.stringContaining('Cannot write the audit'), undefined]);
  expect((await Readable.from(readAudit(state)).toArray()).flat()).toEqual([]);

  const store = (...args: string[]) =>
    runHere([...args, '--store', '--by', 'dana', '--reason', 'Rollback', '--expires', '1h'], {
      REDIS_URL: stage.redisServer.url,
      DATAHUB_GMS_URL: hub.url,
    });
  expect(await store('override', 'old')).toMatchObject({ code: 0 });
  await api.ok('/overrides', { models: ['churn'], ...terms });
  expect(await statuses()).toEqual(['applied', 'applied']);

  await hub.upsertAll([deprecated(mart)]);
  await refetch([mart]);
  await Promise.all([churn, old].map((urn) => regater.regate(urn)));
  expect(await statuses()).toEqual(['outgrown', 'outgrown']);
  expect((await api.ok('/overrides', { models: ['old'], ...terms })).overrides).toMatchObject([
    { covers: [{ subject: raw }, { subject: mart }] },
  ]);
  expect(await store('waive', 'old')).toMatchObject({ code: 0 });

  const waivers = [raw, mart, old].map((subject) => ({
    rule: 'deprecation',
    subject,
    ...terms,
    expires: '2999-01-01',
  }));
  await publishPolicy(state, await loadPolicy(scratchFile('policy.yaml', JSON.stringify({ waivers }))));
  await Promise.all([churn, old].map((urn) => regater.regate(urn)));
  await noteListing(state, 'assertion', false);
  const report = await check({ all: true, server: url });
  expect(report.waivers.unused).toMatchObject([{ subject: old }]);
  expect(report.hidden).toMatchObject([{ type: 'assertion' }]);
  expect((await api.ok('/matrix')).watcher.withheld).toEqual(['assertion']);
});
