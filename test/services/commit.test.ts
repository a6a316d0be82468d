import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import {
  type AspectRecord,
  PII,
  column,
  columnTagged,
  dataset,
  deprecated,
  mlModel,
  model,
  owned,
  table,
  written,
} from '../../dev/harness/estate.ts';
import { mirroredEntity } from '../../dev/harness/stored.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { NO_HISTORY } from '../../src/core/facts/baselines.ts';
import { lookupUrn } from '../../src/core/facts/lookups.ts';
import { project } from '../../src/core/facts/project.ts';
import { evaluateModel } from '../../src/core/gate/evaluate.ts';
import { chunks } from '../../src/core/support/collections.ts';
import { AspectHistory } from '../../src/datahub/gms/aspect-history.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { beginBatch } from '../../src/store/batches.ts';
import { applyChanges, indexNames } from '../../src/store/changes.ts';
import { historyOf } from '../../src/store/diff-stream.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { invalidatedUrns } from '../../src/store/fetches.ts';
import { GateQueue } from '../../src/store/gate-queue.ts';
import { Lease } from '../../src/store/lease.ts';
import { holdPolicy, publishPolicy, publishedPolicy } from '../../src/store/published-policy.ts';
import { State, StateLost } from '../../src/store/state.ts';
import { StoredBaselines } from '../../src/store/stored-baselines.ts';
import { allModels, gateTimesOf, readVerdicts } from '../../src/store/verdicts.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { MirrorCatalog } from '../../src/watcher/mirror-catalog.ts';
import { churn, healthy, mart, raw } from '../support/gate.ts';
import { backUp } from '../support/operations.ts';
import { worker } from '../support/regater.ts';
import { openStage } from '../support/stage.ts';

// The scripts, called step by step, so that each race can be played in the order that hurts.

async function mirror(records?: AspectRecord[]) {
  const stage = await openStage(records, { partitions: 1 });
  const { hub, installation } = stage;
  const { redis } = installation;
  const prefix = 'regate';
  const state = await State.open(redis, prefix);
  const fetcher = new Fetcher(state, new Gms({ url: hub.url }));
  const policy = await loadPolicy();
  const baselines = new StoredBaselines(state, new AspectHistory(new Gms({ url: hub.url }), { cache: false }));
  await publishPolicy(state, policy);
  await new Damage(state).pretendCaughtUp();

  const newWorker = (more = {}) => worker({ state, fetcher, baselines, policy, ...more });
  const gate = () => newWorker().regate(churn);
  const stored = async (urn = churn) => (await readVerdicts(state, [urn]))[0]!;
  const event = ({ urn, aspect, value }: AspectRecord, version = '1', options = {}) =>
    applyChanges(
      state,
      [{ urn, version, time: Date.now(), updates: project(urn, aspect, value, { prefix, now: Date.now() }) }],
      options,
    );
  const isDue = async () => (await gateTimesOf(state, [churn]))[0]!.pending;
  /** Runs each step just before one of the next commits, and gives what each commit then came to. */
  const beforeCommits = (...steps: (() => Promise<unknown>)[]) => {
    const [script, outcomes] = [state.script.bind(state), [] as string[]];
    let isInStep = false;
    vi.spyOn(state, 'script').mockImplementation(async (name, input) => {
      if (name !== 'commit-verdicts' || isInStep) return script(name, input);
      isInStep = true;
      await steps.shift()?.();
      isInStep = false;
      const reply = await script(name, input);
      outcomes.push((reply as string[]).join());
      return reply;
    });
    return outcomes;
  };
  return { stage, state, redis, fetcher, newWorker, gate, stored, event, isDue, beforeCommits };
}

const [other, elsewhere] = [mlModel('other'), dataset('elsewhere')];
const twoModels = () => [...healthy(Date.now()), ...table(elsewhere, ['x']), ...model(other, [column(elsewhere, 'x')])];

test.for([
  ['was not yet a reader', 0],
  ['is a reader', 1],
] as const)(
  'a commit is refused when a read changed and the model %s, and the rest of its batch goes through',
  async ([, gates]) => {
    const { state, fetcher, newWorker, event, stored, beforeCommits } = await mirror(twoModels());
    const regater = newWorker();
    if (gates > 0) await regater.batch([churn, other]);
    else
      await evaluateModel(new MirrorCatalog(state, fetcher, NO_HISTORY), churn, {
        policy: (await loadPolicy()).policy,
        clock: { now: Date.now(), dataAsOf: Date.now() },
      });
    const outcomes = beforeCommits(() => event(deprecated(raw)));
    await regater.batch([churn, other]);
    expect(outcomes.join().split(',').sort()).toEqual(['committed', 'committed', 'conflict']);
    expect([(await stored()).report?.verdict, (await stored(other)).revision]).toEqual(['block', `${gates + 1}`]);
  },
);

test('a change during the evaluation is seen too, and no verdict is announced without it', async () => {
  const { state, fetcher, newWorker, event, stored } = await mirror();
  await fetcher.load([raw, mart]);
  let isDone = false;
  const baselines = {
    ...NO_HISTORY,
    async schemaAt() {
      if (!isDone) await ((isDone = true), event(deprecated(raw)));
      return undefined;
    },
  };
  await newWorker({ baselines }).regate(churn);
  expect((await stored()).report?.verdict).toBe('block');
  expect(await historyOf(state, churn)).toHaveLength(1);
});

test('a read that keeps changing cannot starve a model: the fourth commit is forced, and leaves it due', async () => {
  const { gate, event, isDue, beforeCommits } = await mirror();
  const outcomes = beforeCommits(
    ...[1, 2, 3, 4].map((version) => () => event(deprecated(raw, version % 2 === 1), `${version}`)),
  );
  await gate();
  expect([outcomes, await isDue()]).toEqual([['conflict', 'conflict', 'conflict', 'committed'], true]);
  await gate();
  expect(await isDue()).toBe(false);
});

test('a commit under an old policy is refused, and the worker takes up the published one', async () => {
  const { state, gate, stored, beforeCommits } = await mirror();
  const outcomes = beforeCommits(async () => publishPolicy(state, await loadPolicy('strict')));
  await gate();
  expect([outcomes, (await stored()).report?.verdict]).toEqual([['policy-changed', 'committed'], 'unknown']);
});

test('a commit from a clock that ran fast does not hold up the next', async () => {
  const { gate, event, stored } = await mirror();
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
  await gate().finally(() => clock.mockRestore());
  await event(deprecated(raw));
  expect([await gate(), (await stored()).report?.verdict]).toEqual(['changed', 'block']);
});

test('a gate that stalled does not overwrite one that began later', async () => {
  const { gate, event, stored, isDue, beforeCommits } = await mirror();
  beforeCommits(() => event(deprecated(raw)).then(gate));
  expect(await gate()).toBe('superseded');
  expect([await stored(), await isDue()]).toMatchObject([{ revision: '1', report: { verdict: 'block' } }, false]);
});

test('a model that waits for GMS, or fails, holds up no other in its batch', async () => {
  const { fetcher, newWorker } = await mirror(twoModels());
  await newWorker().regate(other);
  let fail: (error: Error) => void;
  const hanging = new Promise<void>((_, reject) => (fail = reject));
  const load = (urns: readonly string[]) => (urns.includes(churn) ? hanging : fetcher.load(urns));
  const results = await newWorker({ fetcher: { load } }).batch([churn, other], () => fail(new Error('down')));
  expect(results).toMatchObject([
    { model: other, outcome: 'unchanged' },
    { model: churn, outcome: 'failed' },
  ]);
});

test('a worker whose place in the log of revisions has been dropped reads everything again', async () => {
  const { state, newWorker, fetcher, event, stored } = await mirror();
  const regater = newWorker();
  for (let i = 0; i < 2; i++) await regater.regate(churn);
  await event(deprecated(raw));
  const others = Array.from({ length: 21_500 }, (_, i) => lookupUrn('table-name', `table_${i}`));
  for (const some of chunks(others, 4000)) {
    await fetcher.load(some);
    await indexNames(
      state,
      some.map((urn) => dataset(urn.split(':').at(-1)!)),
    );
  }
  expect((await beginBatch(state, [], 1)).revisions.changed).toBeUndefined();
  await regater.regate(churn);
  expect((await stored()).report?.verdict).toBe('block');
});

test('a failover that loses a few revisions, which are then given out again, hides no change from a cache', async () => {
  const { stage, redis, newWorker, event, stored } = await mirror();
  const regater = newWorker();
  for (let i = 0; i < 2; i++) await regater.regate(churn);
  const restore = await backUp(stage);
  await event(owned(mart, 'urn:li:corpuser:ada'), '2');
  await regater.regate(churn);

  await restore();
  redis.disconnect(true);
  await once(redis, 'ready');
  await event(deprecated(raw));
  await regater.regate(churn);
  expect((await stored()).report?.verdict).toBe('block');
});

test('an unchanged verdict sends neither its report nor its reads again, and a new finding no lineage', async () => {
  const { state, gate, event } = await mirror();
  await gate();
  const script = vi.spyOn(state, 'script');
  await gate();
  await event(deprecated(raw));
  await gate();
  const sent = script.mock.calls.flatMap(([name, input]) =>
    name === 'commit-verdicts' ? (input as { commits: object[] }).commits : [],
  );
  expect(sent).toMatchObject([
    { reads: undefined, lineage: undefined, result: undefined },
    { lineage: undefined, result: { verdict: 'block' } },
  ]);
});

test('versions compare as numbers, and a lower one is doubted, not applied or dropped', async () => {
  const { gate, event, state, redis } = await mirror();
  await gate();
  const fact = async () => (await mirroredEntity({ redis }, raw))?.facts.deprecation;
  await event(deprecated(raw, false), '9');
  await event(deprecated(raw), '10');
  expect({ fact: await fact(), doubted: await invalidatedUrns(state) }).toEqual({
    fact: true,
    doubted: [],
  });
  await event(deprecated(raw, false), '9');
  expect({ fact: await fact(), doubted: await invalidatedUrns(state) }).toEqual({
    fact: true,
    doubted: [raw],
  });
});

test('after a delete, an event from before it is doubted whatever its version', async () => {
  const { gate, state, redis, fetcher } = await mirror();
  await gate();
  await applyChanges(state, [{ urn: raw, time: 2000, updates: 'doubtful' }]);
  await fetcher.refetchInvalidated();

  const updates = project(raw, 'deprecation', { deprecated: true }, { prefix: 'regate', now: 0 });
  await applyChanges(state, [{ urn: raw, time: 1000, version: '7', updates }]);
  expect((await mirroredEntity({ redis }, raw))!.facts.deprecation).toBeUndefined();
  expect(await invalidatedUrns(state)).toEqual([raw]);
});

test('a newer write to a fresh table wakes no one', async () => {
  const { gate, event, isDue } = await mirror();
  await gate();
  await event(written(mart, Date.now() + 1000));
  expect(await isDue()).toBe(false);
});

test('a batch from a consumer whose cursor has moved is not applied', async () => {
  const { gate, event, isDue } = await mirror();
  await gate();
  expect(await event(deprecated(raw), '1', { cursor: { field: 't/0', from: '5', to: '6' } })).toBe('cursor-moved');
  expect(await isDue()).toBe(false);
});

test('a name with half a surrogate pair does not block its batch', async () => {
  const { gate, event } = await mirror();
  await gate();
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
  const { state, gate } = await mirror();
  await new Damage(state).setEpoch('another');
  await expect(gate()).rejects.toThrow(StateLost);
});

test('a published policy stands while its publisher runs, and gives way once it has ended', async () => {
  const { state } = await mirror();
  const [old, own] = [await loadPolicy(), await loadPolicy('strict')];
  const published = async () => (await publishedPolicy(state))?.hash;
  expect([await holdPolicy(state, own), await published()]).toEqual([false, old.hash]);
  await new Damage(state).lapsePolicy(old.hash);
  expect([await holdPolicy(state, own), await published()]).toEqual([true, own.hash]);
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
  const { state } = await mirror();
  const [first, second] = [new Lease(state, 'work'), new Lease(state, 'work')];
  const done: string[] = [];
  const step = async (lease: Lease, name: string) => {
    await allModels(lease.state);
    done.push(name);
  };
  const outcome = await first.hold(async () => {
    await second.hold(() => step(second, 'while held'));
    await new Damage(state).lapseLeases('work');
    await step(first, 'lapsed');
    await second.hold(() => step(second, 'taken over'));
    await step(first, 'replaced');
    return 'finished';
  });
  expect([outcome, done]).toEqual([undefined, ['lapsed', 'taken over']]);
});
