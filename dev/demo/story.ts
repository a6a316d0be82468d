import { plural } from '../../src/core/support/text.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { describeAspect } from '../../src/reports/aspect-words.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { type AspectRecord, INGESTED_AT, PII, columnTagged } from '../harness/estate.ts';
import type { Stage } from '../harness/stage.ts';
import { customers, estate, models } from './estate.ts';

export interface Measurements {
  source: Stage['source'];
  diffs: number;
  slackMessages: number;
  tagsReadBack: number;
  outputsOnReplay: number;
}

export interface Narrator {
  chapter(title: string): void;
  line(text: string): void;
}

/** Tells only what it has seen come out of the watcher, and throws if that is not what the story needs. */
export async function tellStory(stage: Stage, say: Narrator): Promise<Measurements> {
  const { hub, slack } = stage;
  const shown = { diffs: 0, messages: 0 };
  const showNews = async (): Promise<{ diffs: Diff[]; messages: number }> => {
    await stage.quiet();
    const diffs = stage.diffs.slice(shown.diffs).sort((a, b) => a.model.localeCompare(b.model));
    const messages = slack.posts.slice(shown.messages);
    shown.diffs += diffs.length;
    shown.messages += messages.length;
    for (const diff of diffs) showDiff(diff, say);
    for (const message of messages) showSlackMessage(message, say);
    return { diffs, messages: messages.length };
  };
  const showTags = async (): Promise<number> => {
    const tags = await Promise.all(models.map((urn) => stage.tagsOf(urn)));
    say.line('Tags, read back from the catalog:');
    for (const [i, urn] of models.entries())
      say.line(`  ${shortName(urn).padEnd(14)} ${tags[i]?.join(', ') || '(none)'}`);
    return tags.flat().filter((tag) => tag.startsWith('regate:')).length;
  };
  const edit = (change: AspectRecord): Promise<void> =>
    hub.upsert(change.urn, change.aspect, change.value, { actor: 'urn:li:corpuser:data-steward' });

  say.chapter('1. The watcher loads three models. All is quiet.');
  await hub.upsertAll(estate, { at: INGESTED_AT });
  await hub.indexed();
  await stage.watch({
    config: { waits: { worse: '1s', better: '1s' } },
    variables: { REGATE_HTTP_PORT: process.env['REGATE_HTTP_PORT'] || '0' },
  });
  const first = await showNews();
  expect(
    first.diffs.length === 3 && first.diffs.every(({ after }) => after === 'pass') && first.messages === 0,
    'three quiet passes',
  );

  say.chapter(`2. Three hops upstream, ${shortName(customers)}#postcode is tagged PII.`);
  await edit(columnTagged(customers, 'postcode', PII));
  const risk = await showNews();
  const tagsReadBack = await showTags();
  expect(risk.diffs.length === 2 && risk.diffs.every(({ after }) => after === 'block'), 'two blocked models');
  expect(risk.messages === 1 && tagsReadBack > 0, 'one alert, and tags');
  say.line('mlflow:demand reads the same table but not that column, so nothing is said about it.');

  say.chapter('3. The whole change log is published again.');
  const beforeReplay = stage.outputCount;
  const replayed = await hub.replayLog();
  await showNews();
  const outputsOnReplay = stage.outputCount - beforeReplay;
  say.line(`${plural(replayed, 'record')} read again. Diffs, writes and messages: ${outputsOnReplay}.`);
  expect(outputsOnReplay === 0, 'silence');

  say.chapter('4. The tag is removed.');
  await edit(columnTagged(customers, 'postcode'));
  const cleared = await showNews();
  const tagsLeft = await showTags();
  expect(
    cleared.diffs.length === 2 && cleared.diffs.every(({ after }) => after === 'pass'),
    'two models passing again',
  );
  expect(cleared.messages === 1 && tagsLeft === 0, 'one notice, and our tags gone');

  return {
    source: stage.source,
    diffs: stage.diffs.length,
    slackMessages: slack.posts.length,
    tagsReadBack,
    outputsOnReplay,
  };
}

function expect(holds: boolean, what: string): void {
  if (!holds) throw new Error(`The demo went wrong: expected ${what}.`);
}

function showDiff({ model, before, after, findings, cause }: Diff, say: Narrator): void {
  const change = cause.changes.at(-1);
  const why = change
    ? `  (${shortName(change.actor ?? '')} changed ${describeAspect(change.aspect)} of ${shortName(change.urn)})`
    : '';
  say.line(`${shortName(model).padEnd(14)} ${before ?? 'new'} → ${after}${why}`);
  for (const { path } of findings.added) {
    for (const [i, urn] of path.entries()) say.line(`    ${i === 0 ? ' ' : '→'} ${shortName(urn)}`);
  }
}

function showSlackMessage({ channel, threadTs, blocks = [] }: Stage['slack']['messages'][number], say: Narrator): void {
  say.line(`Slack, ${channel}${threadTs ? ", in the alert's thread" : ''}:`);
  for (const { text } of blocks as { text?: { text: string } }[]) {
    const unmarked = text?.text.replace(/^:\w+: |[`*]/g, '');
    for (const line of unmarked?.split('\n') ?? []) say.line(`  │ ${line}`);
  }
}
