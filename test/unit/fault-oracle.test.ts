import { describe, expect, test } from 'vitest';
import type { LoggedRequest } from '../../dev/datahub/front-door.ts';
import { AllClears } from '../../dev/faults/all-clears.ts';
import { excuseFor, unfinishedPosts } from '../../dev/faults/duplicates.ts';
import { LASTING } from '../../dev/faults/estate.ts';
import { type Incident, wrongIncidents } from '../../dev/faults/incidents.ts';
import type { Fault } from '../../dev/faults/injector.ts';
import { LastWord } from '../../dev/faults/last-word.ts';
import { fullPlan, losesState } from '../../dev/faults/plan.ts';
import { readPost } from '../../dev/faults/slack-reading.ts';
import { wrongTags } from '../../dev/faults/tags.ts';
import { column, dataset, mlModel } from '../../dev/harness/estate.ts';
import { wrongVerdicts } from '../../dev/harness/from-scratch.ts';
import { Random } from '../../dev/harness/random.ts';
import { flatnessOf } from '../../dev/soak/flatness.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { alertMessage, digestMessage } from '../../src/sinks/slack/messages.ts';
import type { News } from '../../src/sinks/slack/news.ts';
import { lagMessage, rebuiltMessage } from '../../src/sinks/slack/notices.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import type { AlertState } from '../../src/store/slack/entry.ts';
import { firstEntries } from '../support/alerts.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

const [a, b, c] = ['a', 'b', 'c'].map(mlModel) as [string, string, string];
const [orders, users] = [dataset('orders'), dataset('users')];

function report(urn: string, subjects: string[] = [], more: object = {}) {
  const findings = subjects.map((subject) => ({
    rule: 'deprecation',
    kind: 'deprecated',
    subject,
    severity: 'high',
    blocking: true,
    path: [subject, urn],
    message: 'It is deprecated.',
    fix: 'Move off it.',
  }));
  const verdict = subjects.length > 0 ? 'block' : 'pass';
  return { urn, verdict, rules: {}, upstreamDatasets: [], findings, gaps: [], ...more } as unknown as ModelReport;
}

const unknown = (urn: string) =>
  report(urn, [], { verdict: 'unknown', gaps: [{ rule: 'lineage', kind: 'no-data', subject: urn, required: true }] });

function news(standing: AlertState, subject: string, models: string[], others = 0): News {
  const [[id, entry] = []] = firstEntries(report(a, [subject]), 0);
  const alert = { id: `${id}-route`, entries: new Map(), marks: {} };
  return { alert, standing, models, others, releaseAt: 0, sample: { ...entry!, standing } };
}

const single = (...args: Parameters<typeof news>) => readPost(alertMessage(news(...args)));
const digest = (...items: News[]) => readPost(digestMessage(items));

function after(...readings: ReturnType<typeof readPost>[]) {
  const lastWord = new LastWord([a, b, c]);
  return { lastWord, repeats: readings.flatMap((reading) => lastWord.hear(reading)).length };
}

describe("Slack's last word", () => {
  const blocked = [report(a, [orders]), report(b, [orders]), report(c)];
  const passing = [report(a), report(b), report(c)];

  test('agrees with the check only if each model was told of, and each resolution too', () => {
    expect(after().lastWord.differences(blocked)).toHaveLength(1);
    expect(after(single('open', orders, [a])).lastWord.differences(blocked)).toHaveLength(1);
    expect(after(single('open', orders, [a, c])).lastWord.differences(blocked)).toHaveLength(1);

    const { lastWord, repeats } = after(single('open', orders, [a]), single('open', orders, [b], 1));
    expect([lastWord.differences(blocked), repeats]).toEqual([[], 0]);
    lastWord.hear(single('clear', orders, [a], 1));
    expect(lastWord.differences(passing)).toEqual([expect.stringContaining('Resolved: deprecation')]);
    lastWord.hear(single('clear', orders, [b]));
    expect(lastWord.differences(passing)).toEqual([]);
  });

  test('holds a digest to its count of models', () => {
    const { lastWord } = after(digest(news('open', orders, [a, b])));
    expect(lastWord.differences(blocked)).toEqual([]);
    expect(lastWord.differences([report(a, [orders])])).toHaveLength(1);
    lastWord.hear(digest(news('clear', orders, [a], 1), news('clear', orders, [b], 1)));
    expect(lastWord.differences(passing)).toEqual([]);
  });

  test('holds a message to its count where it names only ten of 200 models', () => {
    const many = Array.from({ length: 200 }, (_, i) => mlModel(`m${i}`));
    const blocking = (count: number) => many.map((urn, i) => report(urn, i < count ? [orders] : []));
    const lastWord = new LastWord(many);
    const wrongFor = (...counts: number[]) => counts.map((count) => lastWord.differences(blocking(count)).length);
    lastWord.hear(single('open', orders, many.slice(0, 150)));
    lastWord.hear(single('open', orders, many.slice(150, 180), 150));
    expect(wrongFor(179, 180, 181)).toEqual([1, 0, 1]);
    lastWord.hear(single('clear', orders, many.slice(30, 180), 30));
    expect(wrongFor(0, 30, 180)).toEqual([1, 0, 1]);
    expect(lastWord.hear(single('clear', orders, many.slice(30, 180), 30))).toHaveLength(1);
  });

  test('takes the statements of one digest to be about different models', () => {
    const items = [news('open', orders, [a, b], 1), news('clear', orders, [c], 2)];
    const { lastWord } = after(readPost(rebuiltMessage('wiped', items, 0)));
    expect(lastWord.differences(blocked)).toEqual([]);
  });

  test('counts a repeat, but not a cause that comes back', () => {
    const [open, clear] = [single('open', orders, [a, b]), single('clear', orders, [a, b])];
    expect(after(open, clear, open).repeats).toBe(0);
    expect(after(open, open).repeats).toBe(1);
    expect(after(open, clear, clear).repeats).toBe(1);
    expect(after(open, digest(news('open', orders, [a, b]))).repeats).toBe(1);
  });

  test('reads a digest as a repeat too, but only after a fault that explains one', () => {
    const differences = (mayRepeat: boolean) => {
      const { lastWord } = after(single('open', orders, [a, b]));
      lastWord.hear(digest(news('open', orders, [b], 1)), () => mayRepeat);
      return lastWord.differences(blocked).length;
    };
    expect([differences(true), differences(false)]).toEqual([0, 1]);
  });

  test('takes a digest of the whole truth to close all else, and to repeat nothing', () => {
    const rebuilt = readPost(rebuiltMessage('wiped', [news('open', orders, [a, b])], 0));
    const { lastWord, repeats } = after(single('open', orders, [a, b]), single('open', users, [c]), rebuilt);
    expect([lastWord.differences(blocked), repeats]).toEqual([[], 0]);
  });

  test('lets a finding stay unchecked only beside a gap, and misses no model that turned unknown', () => {
    const { lastWord } = after(single('open', orders, [a]), single('unchecked', orders, [a]));
    expect(lastWord.differences([unknown(a)], [a])).toEqual([]);
    expect(lastWord.differences([report(a)])).toHaveLength(1);
    expect(after().lastWord.differences([unknown(a)], [a])).toHaveLength(1);
    expect(after().lastWord.differences([unknown(a)], [])).toEqual([]);
  });

  test('doubts everything after a digest that was cut short, until the next checkpoint', () => {
    const many = Array.from({ length: 60 }, (_, i) => news('open', dataset(`t${i}`), [a]));
    const { lastWord } = after(digest(...many));
    expect(lastWord.differences(blocked)).toEqual([]);
    lastWord.settle(blocked);
    expect(lastWord.differences([report(c, [users])])).toHaveLength(2);
  });

  test('passes over a notice, and refuses a message that it does not know', () => {
    expect(readPost(lagMessage(undefined)).statements).toEqual([]);
    expect(() => readPost({ text: 'Something new' })).toThrow('no known message');
  });
});

test.for([
  ['a kill of the sender before it recorded', { victim: 'one', from: 1001 }, undefined, true],
  ['a pause of the sender that delayed its record', { kind: 'pause sinks', victim: 'one', from: 1001 }, 4000, true],
  ['a kill of the sender after it recorded', { victim: 'one', from: 1500 }, 1010, false],
  ['a kill of another process', { victim: 'three', from: 1001 }, undefined, false],
  ['an outage of Slack', { kind: 'slack outage', victim: 'slack', from: 1001 }, undefined, false],
  ['a wipe between the two', { kind: 'redis wipe', victim: 'redis', from: 3000 }, 1010, true],
  ['a wipe after both', { kind: 'redis wipe', victim: 'redis', from: 9000 }, 1010, false],
] as const)('whether %s excuses a duplicate', ([, fault, recordedAt, isExcused]) => {
  const faults: Fault[] = [{ kind: 'kill sinks', until: fault.from + 10, ...fault }];
  const original = { at: 1000, sender: 'one', recordedAt };
  const duplicate = { at: 5000, sender: 'two', recordedAt: 5010 };
  expect(excuseFor(duplicate, [original], faults) !== undefined).toBe(isExcused);
});

test('a wipe does not excuse repeating what was told before the last checkpoint', () => {
  const wipe: Fault = { kind: 'redis wipe', victim: 'redis', from: 3000, until: 3010 };
  expect(excuseFor({ at: 5000, sender: 'one', recordedAt: 5010 }, [], [wipe])).toBeUndefined();
});

test('a post that never reached Slack excuses a repeat only if a fault cut it short', () => {
  const line = (msg: string, at: number) => ({ msg, time: new Date(at).toISOString(), alerts: ['abc'] });
  const [begun, sent] = [line('Sending a Slack message.', 1000), line('Sent a Slack message.', 1100)];
  const kill: Fault = { kind: 'kill sinks', victim: 'one', from: 3000, until: 3010 };
  const isExcused = (alert: string, ...logs: (typeof begun)[]) =>
    excuseFor({ at: 5000, sender: 'two', recordedAt: 5010 }, unfinishedPosts(alert, 'one', logs), [kill]) === kill;
  expect(isExcused('abc', begun)).toBe(true);
  expect(isExcused('other', begun)).toBe(false);
  expect(isExcused('abc', begun, sent)).toBe(false);
  expect(isExcused('abc', begun, { ...line(begun.msg, 2000), alerts: [] })).toBe(false);
});

test('a verdict is wrong if it is missing, left over, or has other findings', () => {
  expect(wrongVerdicts([report(a, [orders])], [report(a, [orders])])).toEqual([]);
  expect(wrongVerdicts([report(a, [orders]), report(b)], [report(a, [users]), report(c)])).toHaveLength(3);
});

test("tags are wrong if one is missing or left over, and other people's do not count", () => {
  const reports = [report(a, [column(orders, 'x')])];
  const wrong = (urn: string, ...tags: string[]) => wrongTags([{ urn, tags, isDeleted: false }], reports).length;
  const risk = 'regate:risk:deprecation';
  expect([wrong(a, 'gold', 'regate:blocked', risk), wrong(orders, risk), wrong(users)]).toEqual([0, 0, 0]);
  expect([wrong(a, risk), wrong(orders), wrong(users, risk)]).toEqual([1, 1, 1]);
});

test('incidents are wrong if one is missing or left open, unless a gap may hide its finding', () => {
  const on = (asset: string, state = 'ACTIVE') => ({
    title: `ML models are blocked: deprecation at ${shortName(asset)}`,
    description: 'Models: `mlflow:a`',
    entities: [asset],
    status: { state },
  });
  const wrong = (incidents: Incident[], ...reports: ModelReport[]) =>
    wrongIncidents(incidents, reports, () => true).length;
  const blocked = report(a, [orders]);
  expect([
    wrong([on(orders)], blocked),
    wrong([on(orders, 'RESOLVED')], report(a)),
    wrong([on(orders)], unknown(a)),
  ]).toEqual([0, 0, 0]);
  expect([
    wrong([], blocked),
    wrong([on(orders, 'RESOLVED')], blocked),
    wrong([on(orders)], report(a), unknown(b)),
  ]).toEqual([1, 1, 1]);

  const ofMany = { ...on(orders), description: '5 models: `mlflow:a` and 4 more' };
  const withGapAt = (subject: string) => ({ ...unknown(b), gaps: unknown(b).gaps.map((gap) => ({ ...gap, subject })) });
  expect([
    wrong([ofMany], withGapAt(orders)),
    wrong([ofMany], withGapAt(users)),
    wrong([on(orders)], withGapAt(orders)),
  ]).toEqual([0, 1, 1]);
});

test('a lasting risk may turn unknown, and any word that it has gone is a false all-clear', async () => {
  const models = Object.values(LASTING).map(({ model }) => model.urn);
  const [first] = models as [string];
  const found = async (act: (allClears: AllClears) => unknown, program = '') => {
    const allClears = new AllClears({ program, folder: scratchFolder(), variables: {} });
    allClears.learn(models.map((urn) => report(urn, [orders])));
    await act(allClears);
    return allClears.found.length;
  };
  const hearing = (message: Parameters<typeof readPost>[0]) => (allClears: AllClears) => {
    const lastWord = new LastWord(models);
    lastWord.hear(readPost(message));
    allClears.hear(readPost(message), lastWord, message.text);
  };
  const diff = (verdict: string | null) => (allClears: AllClears) =>
    allClears.inDiffs([{ model: first, after: verdict } as Diff]);
  const writing = (state: string) => (allClears: AllClears) => {
    const value = JSON.stringify({
      title: 'ML models are blocked: deprecation at snowflake:orders',
      status: { state },
    });
    const body = JSON.stringify({ proposals: [{ aspectName: 'incidentInfo', aspect: { value } }] });
    allClears.inWrites([{ write: true, body } as LoggedRequest]);
  };
  const probing = (code: number) =>
    found((allClears) => allClears.probe(LASTING.pii, 'a test'), scratchFile('exit.cjs', `process.exit(${code})`));

  expect([
    await found(hearing(alertMessage(news('unchecked', orders, [first])))),
    await found(hearing(alertMessage(news('clear', users, [first])))),
    await found(diff('unknown')),
    await found(writing('ACTIVE')),
    await probing(3),
  ]).toEqual([0, 0, 0, 0, 0]);
  expect([
    await found(hearing(alertMessage(news('clear', orders, [first])))),
    await found(hearing(rebuiltMessage('wiped', [], 0))),
    await found(diff('warn')),
    await found(diff(null)),
    await found(writing('RESOLVED')),
    await probing(0),
  ]).toEqual([1, 1, 1, 1, 1, 1]);
});

test('every plan has enough faults, and a checkpoint that nothing has healed', () => {
  for (let seed = 1; seed <= 20; seed++) {
    const plan = fullPlan(seed, new Random(`${seed}`));
    expect(plan).toEqual(fullPlan(seed, new Random(`${seed}`)));
    expect(plan.rounds.flatMap(({ faults }) => faults).length).toBeGreaterThanOrEqual(plan.leastFaults);
    expect(plan.rounds.some((round) => !losesState(round) && !round.dropsEvents)).toBe(true);
  }
});

test('memory is flat after a warm-up and under a sawtooth, and not under a leak', () => {
  const isFlat = (memoryAt: (i: number) => number) =>
    flatnessOf(
      Array.from({ length: 90 }, (_, i) => memoryAt(i)),
      { quantile: 0.5, allowance: 1 },
    ).isFlat;
  expect(isFlat((i) => Math.min(i * 4, 100) + (i % 7) * 5)).toBe(true);
  expect(isFlat((i) => 100 + i + (i % 7) * 5)).toBe(false);
});
