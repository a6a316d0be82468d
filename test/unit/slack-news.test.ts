import { expect, test } from 'vitest';
import { type AspectRecord, deprecated, lineage, model, record } from '../../dev/harness/estate.ts';
import type { Hit } from '../../src/core/cause/cause.ts';
import { followHits } from '../../src/core/cause/follow.ts';
import { entriesAfter } from '../../src/sinks/slack/entries.ts';
import { afterPost } from '../../src/sinks/slack/first-message.ts';
import { alertMessage } from '../../src/sinks/slack/messages.ts';
import { newsOf } from '../../src/sinks/slack/news.ts';
import type { AlertEntry } from '../../src/store/slack/entry.ts';
import { NOW, churn, gate, healthy, mart, raw } from '../support/gate.ts';

/** The headlines that Slack gets at each step of a catalog's history. */
async function headlinesOf(steps: AspectRecord[][], { losesHits }: { losesHits: boolean }) {
  let hits: Hit[] = [];
  let entries = new Map<string, AlertEntry>();
  const all: string[][] = [];
  for (const step of steps) {
    const report = await gate([...healthy(), ...step]);
    hits = followHits(losesHits ? [] : hits, report, NOW);
    const alerts = [...entriesAfter(entries, { report, hits, wasConclusive: true }, NOW)].map(([id, entry]) => {
      const alert = { id, marks: {}, entries: new Map([[churn, entry]]) };
      return { alert, news: newsOf(alert, { worse: 0, better: 0 })[0] };
    });
    all.push(alerts.flatMap(({ news }) => (news ? alertMessage(news).text.split(',')[0]! : [])).sort());
    entries = new Map(
      alerts.flatMap(({ alert, news }) =>
        [...(news ? afterPost(alert, news) : alert).entries.values()].map((each) => [alert.id, each] as const),
      ),
    );
  }
  return all;
}

/** They are the same if Redis loses the stored causes at every step, and Slack has only its own record. */
async function headlines(...steps: AspectRecord[][]) {
  const all = await headlinesOf(steps, { losesHits: false });
  expect(await headlinesOf(steps, { losesHits: true })).toEqual(all);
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
  const drift: AlertEntry = {
    trail: { rule: 'deployment-drift', kind: 'changed', subject: churn, path: [churn], blindSpots: [] },
    severity: 'medium',
    message: 'It has changed.',
    fix: 'Restore it.',
    standing: 'open',
    told: 'open',
    since: NOW,
  };
  const after = (entries: Map<string, AlertEntry>) =>
    entriesAfter(
      entries,
      { report: { ...report, rules: { 'deployment-drift': 'pass' } }, hits: [], wasConclusive: true },
      NOW,
    );
  expect(after(new Map([['id', drift]])).get('id')?.ending).toBe('fixed');
  expect(after(after(new Map([['id', { ...drift, since: 0 }]]))).get('id')?.ending).toBe('baseline-lost');
});
