import { isDeepStrictEqual } from 'node:util';
import { shortName } from '../../src/core/urn/urn.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { checkOnTheFirstDay, promoteALeakyVersion, version } from './first-day.ts';
import { type News, type Observer, expect, isSilent } from './observer.ts';
import type { Connector, Team } from './team.ts';

export interface Measurements {
  connectors: Connector[];
  afterLeak: Diff['after'] | undefined;
  afterFix: Diff['after'] | undefined;
  tagsAfterReingestion: boolean;
}

const [champion, newest, worse, retrained] = [version(1), version(3), version(4), version(5)];

const ALL_FEATURES = ['tenure_days', 'monthly_spend', 'support_tickets'];
const LEAK_PATH = [
  'postgres:shop.analytics.churn_labels#churned',
  'dbt:shop.analytics.customer_features#monthly_spend',
  'postgres:shop.analytics.customer_features#monthly_spend',
  'mlflow:churn_1',
];

/** The team works, and the observer sees what regate makes of it. Throws at the first thing that is not as it should be. */
export async function liveTheWeek(team: Team, see: Observer, heading: (title: string) => void): Promise<Measurements> {
  const connectors = new Set<Connector>();
  const ingest = async (...names: Connector[]): Promise<void> => {
    for (const name of names) {
      await team.ingest(name);
      connectors.add(name);
    }
  };
  const rebuildFrom = async (sql: string): Promise<void> => {
    await team.editFeatures(sql);
    await team.buildWithDbt();
    await ingest('postgres', 'dbt');
  };
  const isClear = (model: string): boolean => ['pass', 'warn'].includes(see.verdictOf(model) ?? '');

  heading('0. dbt builds the tables, six models are trained in six styles, and all is ingested. Nothing is declared.');
  await team.buildWithDbt();
  await ingest('postgres', 'dbt');
  await Promise.all([team.applyFeast(), team.train()]);
  await Promise.all([ingest('feast'), ingest('mlflow'), team.joinDataHub()]);
  await checkOnTheFirstDay(see);
  expect(isClear(champion) && isClear(newest), 'the serving and the newest version of churn to be watched');

  heading('1. Someone moves @champion onto an old version that reads the label, and then back.');
  await promoteALeakyVersion(team, see);

  heading('2. A dbt model is edited, and monthly_spend now derives from the label.');
  await team.editFeatures('edits/leak.sql');
  await team.buildWithDbt();
  expect((await see.regate('impact', '--change', await team.ingestDbtToFile())) === 1, 'impact to say stop');
  await ingest('postgres', 'dbt');
  const leak = await see.news();
  const afterLeak = see.verdictOf(champion);
  const leakTags = await see.tags();
  expect(afterLeak === 'block', 'the model to be blocked');
  expect(
    isDeepStrictEqual(pathsOf(leak, 'leakage', 'direct', champion), [LEAK_PATH]),
    `the path ${LEAK_PATH.join(' → ')}`,
  );
  expect(leak.alerts.length === 1 && leak.replies.length === 0, 'exactly one message');
  expect(isDeepStrictEqual(leakTags.get(champion), ['regate:blocked', 'regate:risk:leakage']), 'two tags on the model');
  expect((await see.incidents()).filter((state) => state === 'ACTIVE').length === 1, 'one open incident');

  heading("3. MLflow is ingested again, which overwrites the model's tags.");
  const earlier = await see.timesUntagged(champion);
  await ingest('mlflow');
  const reingestion = await see.news();
  const wasWiped = (await see.timesUntagged(champion)) > earlier;
  const tagsAfterReingestion = isDeepStrictEqual(await see.tags(), leakTags);
  expect(wasWiped, 'the connector to wipe the tags');
  expect(tagsAfterReingestion, 'the tags to return');
  expect(reingestion.diffs.length === 0 && isSilent(reingestion), 'no diff and no alert');

  heading('4. support_tickets is dropped, and a worse version is registered.');
  await rebuildFrom('edits/leak-and-drop.sql');
  await team.train('tenure_days');
  await ingest('mlflow');
  const trouble = await see.news();
  const troubleTags = await see.tags();
  expect(
    [champion, worse].every((model) => troubleTags.get(model)?.includes('regate:blocked')),
    'both versions to be tagged as blocked',
  );
  expect(
    isDeepStrictEqual(pathsOf(trouble, 'schema-drift', 'dropped', champion).at(-1), [
      'postgres:shop.analytics.customer_features#support_tickets',
      'mlflow:churn_1',
    ]),
    'the dropped column to be found',
  );
  expect(pathsOf(trouble, 'performance', 'regression', worse).length === 1, 'the regression to be found');
  expect(trouble.alerts.length === 2, 'one alert for each');
  expect(
    trouble.replies.every(({ text }) => text.startsWith('No longer watched')),
    'no reply but for the version that has left the scope',
  );
  expect((await see.regate('check', '--all')) === 1, 'the check to fail');

  heading('5. The SQL is restored, the worse version is deleted, and another is trained.');
  await rebuildFrom('project/dbt/models/marts/customer_features.sql');
  await team.deleteVersion(4);
  await team.train(...ALL_FEATURES);
  await ingest('mlflow');
  const repair = await see.news();
  const afterFix = see.verdictOf(champion);
  expect(isClear(champion) && isClear(retrained), 'the serving and the newest version to be clear');
  // The watcher was never given the drafted policy, so it still cannot judge two models.
  expect(
    [...(await see.tags()).values()].flat().every((tag) => tag === 'regate:unverified'),
    'every tag for a risk to be gone',
  );
  expect(
    (await see.incidents()).every((state) => state === 'RESOLVED'),
    'the incidents to be resolved',
  );
  const repliesTo = (ts: string): string[] =>
    repair.replies.filter(({ threadTs }) => threadTs === ts).map(({ text }) => text);
  expect(
    repair.alerts.length === 0 && [...leak.alerts, ...trouble.alerts].every(({ ts }) => repliesTo(ts).length === 1),
    "one reply in each alert's thread",
  );
  expect(
    leak.alerts.every(({ ts }) => repliesTo(ts).join().startsWith('Resolved')),
    'the leak to be called resolved',
  );
  expect((await see.regate('check', '--all', '--policy', 'models.yaml')) === 0, 'the check to succeed again');
  expect(see.errors.length === 0, `no error from the watcher, which logged: ${see.errors.join('; ')}`);

  return { connectors: [...connectors].sort(), afterLeak, afterFix, tagsAfterReingestion };
}

/** The path of each such finding that a model gained. */
function pathsOf({ diffs }: News, rule: string, kind: string, model: string): string[][] {
  return diffs
    .filter((diff) => diff.model === model)
    .flatMap(({ findings }) => findings.added)
    .filter((finding) => finding.rule === rule && finding.kind === kind)
    .map(({ path }) => path.map(shortName));
}
