import { randomBytes } from 'node:crypto';
import { expect, inject, onTestFinished } from 'vitest';
import { type AspectRecord, INGESTED_AT } from '../../dev/harness/estate.ts';
import { Stage, type StageOptions, type WatchOptions } from '../../dev/harness/stage.ts';
import { storedVerdictOf } from '../../dev/harness/stored.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { healthy } from './gate.ts';

export async function openStage(
  records: AspectRecord[] = healthy(Date.now()),
  datahub: StageOptions['datahub'] = {},
  slack?: StageOptions['slack'],
) {
  const stage = await Stage.open({
    brokers: inject('brokers'),
    slack,
    datahub: { topicSuffix: `_${randomBytes(4).toString('hex')}`, indexLagMs: 100, ...datahub },
  });
  onTestFinished(() => stage.close());
  await stage.hub.upsertAll(records, { at: INGESTED_AT });
  await stage.hub.indexed();
  return stage;
}

/** A stage whose watcher has loaded the records and gone quiet. */
export async function watching(records?: AspectRecord[], options?: WatchOptions, datahub?: StageOptions['datahub']) {
  const stage = await openStage(records, datahub);
  await stage.watch(options);
  await stage.quiet();
  return stage;
}

export async function change(stage: Stage, ...records: AspectRecord[]) {
  await stage.hub.upsertAll(records);
  await stage.quiet();
}

export const verdicts = (stage: Stage) => stage.diffs.map(({ after }) => after);

export const headlines = (stage: Stage) => stage.slack.posts.map(({ text }) => text.split('. ')[0]);

export async function expectSilence(stage: Stage, action: () => Promise<unknown>) {
  const before = stage.outputCount;
  await action();
  await stage.quiet();
  expect(stage.outputCount).toBe(before);
}

/** Holds back the first answer that matches, after it has been computed, until `release`. */
export function holdAnswer(stage: Stage, matches: (request: { path: string; body: string }) => boolean) {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const held = new Promise<void>((resolve) => {
    stage.hub.afterHandling(async (request) => {
      if (!matches(request)) return;
      stage.hub.afterHandling(undefined);
      resolve();
      await released;
    });
  });
  onTestFinished(() => release());
  return { held, release: () => release() };
}

export async function reportOf(stage: Stage, model: string): Promise<ModelReport> {
  return (await storedVerdictOf(stage.installation, model)).report!;
}
