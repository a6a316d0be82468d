import type { Rig } from './rig.ts';

export interface HubChange {
  models: number;
  modelsPerSecond: number;
  slackMessages: number;
  gmsReadsPerModel: number;
  peakBytes: number;
}

/** Labels the column that half of all models descend from, and then takes the label off again. */
export async function changeHub(rig: Rig): Promise<HubChange> {
  const { hub, slack } = rig.stage;
  const label = (isPersonal: boolean): Promise<void> =>
    hub.upsertAll([rig.traffic.changes.label(rig.warehouse.hub, isPersonal)]);
  await rig.quiet();
  const [posts, requests] = [slack.posts.length, hub.requests.length];
  const diffs = await rig.noteDiffs();

  const startedAt = Date.now();
  await label(true);
  await rig.until(async () => (await diffs()).length > 0);
  await rig.until(() => rig.areVerdictsCurrent());
  await rig.quiet();
  const changed = await diffs();
  const models = new Set(changed.map(({ diff }) => diff.model)).size;
  const expected = rig.warehouse.models.filter(({ team }) => team % 2 === 0).length;
  if (models !== expected) throw new Error(`The change reached ${models} models, and not ${expected}.`);
  const measured = {
    models,
    modelsPerSecond: models / (((changed.at(-1)?.committedAt ?? NaN) - startedAt) / 1000),
    slackMessages: slack.posts.length - posts,
    gmsReadsPerModel: hub.requests.slice(requests).filter(({ write }) => !write).length / models,
  };

  await label(false);
  await rig.quiet();
  return { ...measured, peakBytes: (await rig.usage()).peakBytes };
}
