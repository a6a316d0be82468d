import { chunks } from '../../src/core/support/collections.ts';
import { lastDiffId } from '../../src/store/diff-stream.ts';
import { stateOf } from '../harness/stored.ts';
import { sendAtPace } from './latency.ts';
import type { Rig } from './rig.ts';

/** Enough to go on for a minute. */
const UNRELATED_EVENTS = 60_000;

export interface HubChange {
  models: number;
  modelsPerSecond: number;
  slackMessages: number;
  gmsReadsPerModel: number;
  peakBytes: number;
}

/** Labels the column that half of all models descend from while other events flow, and then takes the label off again. */
export async function changeHub(rig: Rig): Promise<HubChange> {
  const { hub, slack } = rig.stage;
  const label = (isPersonal: boolean): Promise<void> =>
    hub.upsertAll([rig.traffic.changes.label(rig.warehouse.hub, isPersonal)]);
  const unrelated = await rig.traffic.unrelated(Math.min(UNRELATED_EVENTS, rig.warehouse.models.length * 10));
  await rig.settle();
  await rig.quiet();
  const [posts, requests] = [slack.posts.length, hub.requests.length];
  const diffs = await rig.noteDiffs();
  const state = await stateOf(rig.stage.installation);
  const lastDiff = await lastDiffId(state);

  const startedAt = Date.now();
  await label(true);
  let isGated = false;
  const flow = sendAtPace(
    rig,
    unrelated,
    () => {},
    () => isGated,
  );
  await rig.until(async () => (await lastDiffId(state)) !== lastDiff);
  await rig.until(() => rig.areVerdictsCurrent());
  isGated = true;
  // DataHub has made the other writes too.
  for (const some of chunks(await flow, 5000)) await rig.producer.send(some);
  await rig.quiet();
  const changed = await diffs();
  const models = new Set(changed.map(({ diff }) => diff.model)).size;
  const expected = rig.warehouse.models.filter(({ team }) => team % 2 === 0).length;
  if (models !== expected) throw new Error(`The change reached ${models} models, and not ${expected}.`);
  const measured = {
    models,
    modelsPerSecond: models / (((changed.at(-1)?.committedAt ?? NaN) - startedAt) / 1000),
    slackMessages: slack.posts.length - posts,
    gmsReadsPerModel: hub.requests.slice(requests).filter(({ body }) => isForTheMirror(body)).length / models,
  };

  await label(false);
  await rig.quiet();
  return { ...measured, peakBytes: (await rig.usage()).peakBytes };
}

/** The dry run also reads, to compare its writes with what DataHub has, but never an entity's owners. */
function isForTheMirror(body: string): boolean {
  return /"ownership"|"schemaMetadata"|schemaFieldKey|"sort"/.test(body);
}
