import { expect, onTestFinished, test, vi } from 'vitest';
import { type AspectRecord, PII, columnTagged, deprecated, written } from '../../dev/harness/estate.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { project } from '../../src/core/facts/project.ts';
import { evaluateModel } from '../../src/core/gate/evaluate.ts';
import { AspectHistory } from '../../src/datahub/gms/aspect-history.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { applyChanges } from '../../src/store/changes.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { GateQueue } from '../../src/store/gate-queue.ts';
import { Lease } from '../../src/store/lease.ts';
import { State, StateLost } from '../../src/store/state.ts';
import { StoredBaselines } from '../../src/store/stored-baselines.ts';
import { type Commit, commitVerdict, readVerdicts } from '../../src/store/verdicts.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { MirrorCatalog } from '../../src/watcher/mirror-catalog.ts';
import { Regater } from '../../src/watcher/regater.ts';
import { churn, mart, raw } from '../support/gate.ts';
import { openStage } from '../support/stage.ts';

// The scripts, called step by step, so that each race can be played in the order that hurts.

async function mirror() {
  const { hub, installation } = await openStage(undefined, { partitions: 1 });
  const { redis } = installation;
  const prefix = 'regate';
  const state = await State.open(redis, prefix);
  const fetcher = new Fetcher(state, new Gms({ url: hub.url }));
  const loaded = await loadPolicy();
  const baselines = new StoredBaselines(state, new AspectHistory(new Gms({ url: hub.url }), { cache: false }));
  await new Regater(state, fetcher, baselines, loaded).publishPolicy();

  const stored = async () => (await readVerdicts(state, [churn]))[0]!;
  const evaluate = async () => {
    const now = Date.now();
    const counter = (await redis.hget(state.key('meta'), 'counter')) ?? '0';
    const catalog = new MirrorCatalog(state, fetcher, baselines);
    const evaluation = await evaluateModel(catalog, churn, { policy: loaded.policy, clock: { now, dataAsOf: now } });
    return async (more: Partial<Commit> = {}) =>
      commitVerdict(state, {
        previous: await stored(),
        evaluation,
        stamps: catalog.stamps,
        counter,
        policyHash: loaded.hash,
        waiversVersion: '0',
        evaluatedAt: now,
        nextAt: Infinity,
        force: false,
        ...more,
      });
  };
  const event = ({ urn, aspect, value }: AspectRecord, version = '1', options = {}) =>
    applyChanges(
      state,
      [{ urn, version, time: Date.now(), updates: project(urn, aspect, value, { prefix, now: Date.now() }) }],
      options,
    );
  const isDue = async () => (await redis.zscore(state.key('due'), churn)) !== null;
  return { state, redis, fetcher, baselines, stored, evaluate, event, isDue };
}

test('a commit is refused when a read changed, even though the model was not yet a reader', async () => {
  const { evaluate, event, isDue } = await mirror();
  const commit = await evaluate();
  await event(deprecated(raw));
  expect(await isDue()).toBe(false);
  expect(await commit()).toBe('conflict');
});

test('a forced commit leaves the model due, and never replaces a verdict that began later', async () => {
  const { evaluate, event, isDue, stored } = await mirror();
  const [first, zombie] = [await evaluate(), await evaluate()];
  await event(deprecated(raw));
  expect(await first({ force: true })).toBe('committed');
  expect(await isDue()).toBe(true);

  expect(await (await evaluate())()).toBe('committed');
  expect(await zombie({ force: true, evaluatedAt: Date.now() })).toBe('superseded');
  expect((await stored()).report?.verdict).toBe('block');
  expect(await isDue()).toBe(false);
});

test('a commit is refused when its policy or the verdict that it was compared with is old', async () => {
  const { evaluate, stored, state, fetcher, baselines } = await mirror();
  const before = await stored();
  const commit = await evaluate();
  expect(await commit()).toBe('committed');
  expect(await commit({ waiversVersion: '7' })).toBe('policy-changed');
  expect(await commit({ previous: before })).toBe('superseded');
  await new Regater(state, fetcher, baselines, await loadPolicy('strict')).publishPolicy();
  expect(await commit()).toBe('policy-changed');
});

test('a commit from a clock that ran fast does not hold up the next', async () => {
  const { evaluate, event, stored, state, fetcher, baselines } = await mirror();
  expect(await (await evaluate())({ evaluatedAt: Date.now() + 3_600_000 })).toBe('committed');
  await event(deprecated(raw));
  expect(await new Regater(state, fetcher, baselines, await loadPolicy()).regate(churn)).toBe('changed');
  expect((await stored()).report?.verdict).toBe('block');
});

test('a gate that stalled does not overwrite one that began later, though it read nothing that changed', async () => {
  const { state, fetcher, baselines, stored } = await mirror();
  const policy = await loadPolicy();
  let loads = 0;
  const stalling = {
    async load(urns: readonly string[]) {
      if (loads++ === 0) await new Regater(state, fetcher, baselines, policy).regate(churn);
      await fetcher.load(urns);
    },
  };
  const script = vi.spyOn(state, 'script');
  await new Regater(state, stalling, baselines, policy).regate(churn);
  const commits = script.mock.calls.flatMap(([name], i) =>
    name === 'commit-verdict' ? script.mock.results[i]!.value : [],
  );
  expect(await Promise.all(commits)).toEqual(['committed', 'superseded', 'committed']);
  expect((await stored()).revision).toBe('2');
});

test('a worker with an older policy takes up the published one', async () => {
  const { state, fetcher, baselines, stored, redis } = await mirror();
  await redis.hset(state.key('meta'), 'caughtUpAt', Date.now());
  await new Regater(state, fetcher, baselines, await loadPolicy('strict')).publishPolicy();
  await new Regater(state, fetcher, baselines, await loadPolicy()).regate(churn);
  expect((await stored()).report?.verdict).toBe('unknown');
});

test('versions compare as numbers, and a lower one is doubted, not applied or dropped', async () => {
  const { evaluate, event, state, redis } = await mirror();
  await evaluate();
  const fact = () => redis.hget(state.key('entity', raw), 'f:deprecation');
  await event(deprecated(raw, false), '9');
  await event(deprecated(raw), '10');
  expect({ fact: await fact(), doubted: await redis.hkeys(state.key('refetch')) }).toEqual({
    fact: 'true',
    doubted: [],
  });
  await event(deprecated(raw, false), '9');
  expect({ fact: await fact(), doubted: await redis.hkeys(state.key('refetch')) }).toEqual({
    fact: 'true',
    doubted: [raw],
  });
});

test('after a delete, an event from before it is doubted whatever its version', async () => {
  const { evaluate, state, redis, fetcher } = await mirror();
  await evaluate();
  await applyChanges(state, [{ urn: raw, time: 2000, updates: 'doubtful' }]);
  await fetcher.refetchDoubted();

  const updates = project(raw, 'deprecation', { deprecated: true }, { prefix: 'regate', now: 0 });
  await applyChanges(state, [{ urn: raw, time: 1000, version: '7', updates }]);
  expect(await redis.hget(state.key('entity', raw), 'f:deprecation')).toBeNull();
  expect(await redis.hkeys(state.key('refetch'))).toEqual([raw]);
});

test('a newer write to a fresh table wakes no one', async () => {
  const { evaluate, event, isDue } = await mirror();
  await (
    await evaluate()
  )();
  await event(written(mart, Date.now() + 1000));
  expect(await isDue()).toBe(false);
});

test('a batch from a consumer whose cursor has moved is not applied', async () => {
  const { evaluate, event, isDue } = await mirror();
  await (
    await evaluate()
  )();
  expect(await event(deprecated(raw), '1', { cursor: { field: 't/0', from: '5', to: '6' } })).toBe('cursor-moved');
  expect(await isDue()).toBe(false);
});

test('a name with half a surrogate pair does not block its batch', async () => {
  const { evaluate, event } = await mirror();
  await evaluate();
  expect(await event(columnTagged(raw, '\ud800', PII))).toBe('applied');
  expect(await event({ urn: raw, aspect: 'siblings', value: { siblings: ['urn:li:dataset:\ud800'] } })).toBe('applied');
});

test('work that is marked again during its lease stays due', async () => {
  const due = new DueSet((await mirror()).state, 'writes:due');
  await due.mark(['a', 'b'], 1);
  const claim = await due.claim(10, 60_000);
  expect((await due.claim(10, 60_000)).members).toEqual([]);
  await due.mark(['b'], 2);
  await due.settle(claim);
  expect(await due.claim(10, 1)).toMatchObject({ members: ['b'] });
});

test('every access fails once the state has been replaced', async () => {
  const { state, redis, evaluate } = await mirror();
  await redis.hset(state.key('meta'), 'epoch', 'another');
  await expect(evaluate()).rejects.toThrow(StateLost);
});

test('a published policy stands while its publisher runs, and gives way once it has ended', async () => {
  const { state, redis, fetcher, baselines } = await mirror();
  const [old, own] = [await loadPolicy(), await loadPolicy('strict')];
  const regater = new Regater(state, fetcher, baselines, own);
  const published = () => redis.hget(state.key('meta'), 'policyHash');
  expect([await regater.holdPolicy(own), await published()]).toEqual([false, old.hash]);
  await redis.del(state.key('policy-held', old.hash));
  expect([await regater.holdPolicy(own), await published()]).toEqual([true, own.hash]);
});

test('a model is gated again after a job that finished, and after one that failed for good', async () => {
  const { state } = await mirror();
  let runs = 0;
  const gate = async () => {
    if (++runs === 2) throw new Error('for good');
  };
  const queue = new GateQueue(state, gate, () => {});
  onTestFinished(() => queue.close());
  for (const expected of [1, 2, 3]) {
    await queue.due.mark([churn], Date.now());
    await queue.dispatch();
    await expect.poll(() => runs).toBe(expected);
  }
});

test('a lease has one holder, survives lapsing with no rival, and fences out a holder who was replaced', async () => {
  const { state, redis } = await mirror();
  const [first, second] = [new Lease(state, 'work'), new Lease(state, 'work')];
  const done: string[] = [];
  const step = async (lease: Lease, name: string) => {
    await lease.state.run([['PING']]);
    done.push(name);
  };
  const outcome = await first.hold(async () => {
    await second.hold(() => step(second, 'while held'));
    await redis.del(state.key('lock', 'work'));
    await step(first, 'lapsed');
    await second.hold(() => step(second, 'taken over'));
    await step(first, 'replaced');
    return 'finished';
  });
  expect([outcome, done]).toEqual([undefined, ['lapsed', 'taken over']]);
});
