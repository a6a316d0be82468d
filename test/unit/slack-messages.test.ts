import { expect, test } from 'vitest';
import { PII, columnTagged, dataset, mlModel, model, table } from '../../dev/harness/estate.ts';
import { releaseTime } from '../../src/sinks/hold.ts';
import { alertMessage, digestMessage } from '../../src/sinks/slack/messages.ts';
import { newsOf } from '../../src/sinks/slack/news.ts';
import { rebuiltMessage } from '../../src/sinks/slack/notices.ts';
import { firstEntries } from '../support/alerts.ts';
import { NOW, churn, gate } from '../support/gate.ts';

async function newsAbout(name: string, models: string[]) {
  const urn = dataset(name);
  const report = await gate([...table(urn, [name], NOW), columnTagged(urn, name, PII), ...model(churn, [urn])]);
  const [[id, entry]] = [...firstEntries(report, NOW)] as never as [[string, never]];
  return newsOf({ id, marks: {}, entries: new Map(models.map((each) => [each, entry])) }, { worse: 0, better: 0 })[0]!;
}

const textsOf = ({ text, blocks = [] }: ReturnType<typeof alertMessage>) => [
  text,
  ...blocks.flatMap((block) => ('text' in block ? (block.text as { text: string }).text : [])),
];

test('a name cannot mention, link or leave its code span', async () => {
  const name = '<!channel> <https://x|y> ``` & @here';
  const news = await newsAbout(name, [mlModel(name)]);
  for (const message of [alertMessage(news), digestMessage([news])]) {
    expect(textsOf(message).join()).toContain('&lt;!channel&gt;');
    for (const text of textsOf(message)) expect(text.replace(/^```|```$/g, '')).not.toMatch(/[<>]|``/);
    expect(JSON.stringify(message.blocks).match(/"mrkdwn"/g)?.length).toBe(
      JSON.stringify(message.blocks).match(/"verbatim":true/g)?.length,
    );
  }
});

test('hundreds of long names stay within the limits, with a count of what is left out', async () => {
  const name = '&'.repeat(200);
  const news = await newsAbout(
    name,
    Array.from({ length: 300 }, (_, i) => mlModel(`${i}${name}`)),
  );
  for (const message of [alertMessage(news, { uiUrl: 'https://hub.example' }), digestMessage(Array(300).fill(news))]) {
    const texts = textsOf(message);
    expect(Math.max(...texts.map((text) => text.length))).toBeLessThanOrEqual(3000);
    expect(texts.join('').length).toBeLessThan(12_000);
    expect(texts.slice(1).join()).toMatch(/and 29\d more/);
  }
});

test('with the address of the UI, names are links', async () => {
  const message = alertMessage(await newsAbout('t', [churn]), { uiUrl: 'https://hub.example' });
  expect(textsOf(message)[3]).toMatch(/^• <https:\/\/hub\.example\/mlModels\/urn%3Ali%3AmlModel.*\|mlflow:churn>$/);
});

test("with the page's address, an alert links to its cause and its models there, and without it to neither", async () => {
  const news = await newsAbout('t', [churn]);
  const pageUrl = 'https://tools.example/regate';
  const linksOf = (message: ReturnType<typeof alertMessage>) =>
    [
      ...textsOf(message)
        .join()
        .matchAll(/<(https[^|]+)\|/g),
    ].map(([, url]) => decodeURIComponent(url!.replaceAll('&amp;', '&')));
  const { subject } = news.sample.trail;
  const ofGap = { ...news, sample: { ...news.sample, severity: undefined } };

  expect(linksOf(alertMessage(news, { pageUrl }))).toEqual([
    `${pageUrl}/?view=model&urn=${churn}`,
    `${pageUrl}/?view=cause&rule=pii&subject=${subject}`,
  ]);
  expect(linksOf(alertMessage(ofGap, { pageUrl }))[1]).toBe(`${pageUrl}/?view=gap&subject=${subject}&only=required`);
  const hidden = { ...news, standing: 'unchecked' as const };
  const [causes, coverage] = [`${pageUrl}/?view=causes&only=blocking`, `${pageUrl}/?view=coverage`];
  expect([[news], [ofGap], [hidden], [news, hidden]].map((items) => linksOf(digestMessage(items, pageUrl)))).toEqual([
    [causes],
    [coverage],
    [coverage],
    [causes, coverage],
  ]);
  expect([alertMessage(news), digestMessage([news])].flatMap(linksOf)).toEqual([]);
});

test('news waits for its latest change, but no longer than twelve waits from its first', () => {
  expect([releaseTime([100], 10), releaseTime([100, 105], 10), releaseTime([100, 290], 10)]).toEqual([110, 115, 220]);
});

test('a summary after a rebuild closes what it does not list only if it lists everything', async () => {
  const news = await newsAbout('t', [churn]);
  const closing = (count: number) =>
    textsOf(rebuiltMessage('wiped', Array(count).fill(news), 2)).flatMap(
      (text) => /not (listed here|shown by)/.exec(text)?.[1] ?? [],
    );
  expect([closing(0), closing(3), closing(25), closing(300)]).toEqual([
    ['listed here', 'listed here'],
    ['listed here', 'listed here'],
    ['shown by', 'listed here'],
    ['shown by', 'shown by'],
  ]);
});

test('a version that has left the scope is not said to be serving', async () => {
  const news = await newsAbout('contacts', [churn]);
  const saidOf = (ending: 'fixed' | 'out-of-scope') => {
    const sample = {
      ...news.sample,
      standing: 'clear' as const,
      ending,
      group: 'urn:li:mlModelGroup:churn',
      serving: true,
    };
    const alert = { ...news.alert, entries: new Map([[churn, sample]]) };
    return textsOf(alertMessage({ ...news, standing: 'clear', sample, alert })).join();
  };
  expect(saidOf('fixed')).toContain('serving');
  expect(saidOf('out-of-scope')).not.toContain('serving');
});
