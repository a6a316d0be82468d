import { expect, test } from 'vitest';
import { type AspectRecord, deprecated, lineage, model, record } from '../../dev/harness/estate.ts';
import { type Concern, concernsAfter } from '../../src/core/cause/concerns.ts';
import { afterTelling } from '../../src/sinks/slack/first-message.ts';
import { causeMessage } from '../../src/sinks/slack/messages.ts';
import { newsOf } from '../../src/sinks/slack/news.ts';
import { NOW, churn, gate, healthy, mart, raw } from '../support/gate.ts';

/** The headlines that Slack gets at each step of a catalog's history. */
async function headlines(...steps: AspectRecord[][]) {
  let concerns = new Map<string, Concern>();
  const all: string[][] = [];
  for (const step of steps) {
    const report = await gate([...healthy(), ...step]);
    const causes = [...concernsAfter(concerns, { report, wasConclusive: true }, NOW)].map(([id, concern]) => {
      const cause = { id, marks: {}, concerns: new Map([[churn, concern]]) };
      return { cause, news: newsOf(cause, { worse: 0, better: 0 })[0] };
    });
    all.push(causes.flatMap(({ news }) => (news ? causeMessage(news).text.split(',')[0]! : [])).sort());
    concerns = new Map(
      causes.flatMap(({ cause, news }) =>
        [...(news ? afterTelling(cause, news) : cause).concerns.values()].map((each) => [cause.id, each] as const),
      ),
    );
  }
  return all;
}

test('a rise in severity is news, once', async () => {
  const [high, critical] = [[deprecated(raw)], [record(raw, 'status', { removed: true })]];
  expect(await headlines(high, critical, high, critical)).toEqual([
    ['Blocked: deprecation at snowflake:raw'],
    ['Now critical: deprecation at snowflake:raw'],
    [],
    [],
  ]);
});

test('a gap is resolved when it closes, and not when a nearer one hides it', async () => {
  const noColumns = [lineage(mart, [raw])];
  expect((await headlines(noColumns, [])).at(-1)).toEqual([expect.stringMatching(/^Resolved: .*mart/)]);
  expect((await headlines(noColumns, [...noColumns, ...model(churn)])).at(-1)).toEqual([
    'Could not check: lineage at mlflow:churn',
    expect.stringMatching(/^Still unchecked: .*mart/),
  ]);
});

test('drift that vanishes with its baseline is not called resolved', async () => {
  const report = await gate(healthy());
  const drift: Concern = {
    trail: { rule: 'deployment-drift', kind: 'changed', subject: churn, path: [churn], blindSpots: [] },
    severity: 'medium',
    message: 'It has changed.',
    fix: 'Restore it.',
    standing: 'open',
    told: 'open',
    since: NOW,
  };
  const after = (concerns: Map<string, Concern>) =>
    concernsAfter(concerns, { report: { ...report, rules: { 'deployment-drift': 'pass' } }, wasConclusive: true }, NOW);
  expect(after(new Map([['id', drift]])).get('id')?.ending).toBe('fixed');
  expect(after(after(new Map([['id', { ...drift, since: 0 }]]))).get('id')?.ending).toBe('baseline-lost');
});
