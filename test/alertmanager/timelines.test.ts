import { expect, onTestFinished, test } from 'vitest';
import {
  type AspectRecord,
  column,
  deployment,
  lineage,
  mlModel,
  model,
  owned,
  record,
} from '../../dev/harness/estate.ts';
import { startAlertmanager } from '../../dev/services/alertmanager.ts';
import { serve } from '../../dev/services/http-server.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, openStage, reportOf } from '../support/stage.ts';

interface Alert {
  status: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  generatorURL: string;
  endsAt: string;
}

const fraud = mlModel('<!channel>');
const ofFraud = (more = {}) => [...model(fraud, [column(mart, 'spend')], more), owned(fraud, 'urn:li:corpGroup:fraud')];
const live = deployment('live');
const brief = ({ labels }: Alert) => ['rule', 'severity', 'team', 'serving'].map((name) => labels[name]).join(' ');
const lineageBack = base().filter(({ aspect }) => aspect === 'upstreamLineage');

/** A real Alertmanager, which notifies a receiver here as it would a pager. */
async function paging(records: AspectRecord[], waits = { worse: '300ms', better: '300ms' }) {
  const pages: string[] = [];
  const receiver = await serve(({ body }) => {
    for (const alert of JSON.parse(body).alerts as Alert[]) pages.push(`${alert.status} ${brief(alert)}`);
    return { status: 200 };
  });
  const alertmanager = await startAlertmanager({
    route: { receiver: 'pager', group_by: ['...'], group_wait: '0s', group_interval: '200ms' },
    receivers: [{ name: 'pager', webhook_configs: [{ url: receiver.url }] }],
  });
  onTestFinished(() => alertmanager.stop().then(() => receiver.stop()));
  const stage = await openStage(records);
  const config = {
    slack: undefined,
    writeBack: { mode: 'off' },
    alertmanager: { url: alertmanager.url, resendEvery: '1s', labels: { env: 'test' } },
    server: { publicUrl: 'https://regate.example' },
    waits,
  };
  const watch = (policy?: object) => stage.watch({ config, policy });
  await watch();
  await stage.quiet();
  const alerts = async () => (await (await fetch(`${alertmanager.url}/api/v2/alerts`)).json()) as Alert[];
  const firing = async () => (await alerts()).map(brief).sort();
  /** Until every alert has been sent again twice, so that a whole round has begun since. */
  const resent = async () => {
    for (let rounds = 0; rounds < 2; rounds++) {
      const before = new Set((await alerts()).map(({ endsAt }) => endsAt));
      await expect.poll(async () => (await alerts()).some(({ endsAt }) => before.has(endsAt))).toBe(false);
    }
  };
  const resolved = () => [...new Set(pages.filter((page) => page.startsWith('resolved')))].sort();
  return { stage, alertmanager, watch, alerts, firing, resent, pages, resolved };
}

test('a cause is one alert for each team, which lost evidence keeps alive, and a fix or a waiver resolves', async () => {
  const { stage, alerts, firing, resent, pages, resolved } = await paging([...base(), ...ofFraud()]);
  expect(await firing()).toEqual([]);
  await change(stage, amountIsPii);
  expect(await firing()).toEqual(['pii critical data-platform unknown', 'pii critical fraud unknown']);
  expect((await alerts()).find(({ labels }) => labels.team === 'fraud')).toMatchObject({
    labels: { alertname: 'ModelBlocked', env: 'test' },
    annotations: { summary: 'Blocked: pii at snowflake:raw#amount, 1 model', models: 'mlflow:‹!channel›' },
    generatorURL: expect.stringMatching(/^https:\/\/regate.example\/\?view=cause&rule=pii/),
  });
  await expect.poll(() => pages).toHaveLength(2);
  await resent();
  expect(pages).toHaveLength(2);

  await change(stage, lineage(mart, []));
  expect((await firing()).filter((each) => each.startsWith('pii'))).toHaveLength(2);
  expect((await alerts()).map(({ annotations }) => annotations.summary!.split(':')[0]).sort()).toEqual([
    ...Array(2).fill('Could not check'),
    ...Array(2).fill('No longer checkable'),
  ]);
  // With only the tables' lineage back, it is a lesser finding, and still no fix.
  await change(stage, lineage(mart, [raw]));
  expect((await firing()).filter((each) => each.startsWith('pii'))).toHaveLength(2);
  await change(stage, ...lineageBack);
  expect(await firing()).toEqual(['pii critical data-platform unknown', 'pii critical fraud unknown']);

  await change(
    stage,
    ...ofFraud({ deployments: [live] }),
    record(live, 'mlModelDeploymentProperties', { status: 'IN_SERVICE' }),
  );
  expect(await firing()).toEqual(['pii critical data-platform unknown', 'pii critical fraud true']);

  await runHere(['waive', churn, '--store', '--by', 'privacy', '--reason', 'Assessed', '--expires', '30d'], {
    REDIS_URL: stage.redisServer.url,
  });
  await stage.quiet();
  expect(await firing()).toEqual(['pii critical fraud true']);
  await expect.poll(resolved).toContain('resolved pii critical data-platform unknown');
  await change(stage, amountIsClean);
  expect(await firing()).toEqual([]);
});

test('a flap inside the wait resolves nothing', async () => {
  const { stage, firing, resent, resolved } = await paging([...base(), amountIsPii], { worse: '0', better: '1h' });
  await stage.hub.upsertAll([amountIsClean]);
  await expect.poll(() => stage.diffs.at(-1)?.after).toBe('pass');
  await resent();
  await change(stage, amountIsPii);
  expect([await firing(), resolved()]).toEqual([['pii critical data-platform unknown'], []]);
});

test('an ingestion that drops owners or a deployment for a moment resolves nothing, and pages nobody', async () => {
  const serving = [
    ...ofFraud({ deployments: [live] }),
    record(live, 'mlModelDeploymentProperties', { status: 'IN_SERVICE' }),
  ];
  const { stage, firing, resent, pages } = await paging([...base(), amountIsPii, ...serving], {
    worse: '0',
    better: '1h',
  });
  const both = ['pii critical data-platform unknown', 'pii critical fraud true'];
  await expect.poll(() => pages).toHaveLength(2);

  await stage.hub.upsertAll([...ofFraud(), owned(churn, 'urn:li:corpuser:trainer')]);
  await expect
    .poll(async () => [(await reportOf(stage, churn)).teams, (await reportOf(stage, fraud)).serving])
    .toEqual([undefined, null]);
  await resent();
  expect(await firing()).toEqual(both);
  await change(stage, ...serving);
  await resent();
  expect([await firing(), pages.length]).toEqual([both, 2]);
});

test('an alert follows its model to another team and out of service, keeps its severity, and ends when its rule is off', async () => {
  const serving = [
    ...ofFraud({ deployments: [live] }),
    record(live, 'mlModelDeploymentProperties', { status: 'IN_SERVICE' }),
  ];
  const { stage, watch, firing, resent } = await paging([...base(), amountIsPii, ...serving]);
  const restartUnder = async (pii: unknown) => {
    await stage.watchers.at(-1)!.stop();
    await watch({ rules: { pii } });
    await stage.quiet();
    await resent();
    return (await firing()).filter((each) => each.startsWith('pii'));
  };
  await change(stage, ...ofFraud(), owned(churn, 'urn:li:corpGroup:growth'));
  const moved = ['pii critical fraud unknown', 'pii critical growth unknown'];
  await expect.poll(firing).toEqual(moved);

  expect(await restartUnder({ severity: 'low' })).toEqual(moved);
  await change(stage, lineage(mart, []));
  expect((await firing()).filter((each) => each.startsWith('pii'))).toEqual(moved);
  expect(await restartUnder('off')).toEqual([]);
});

test('after a wipe, an alert stays for a hidden finding of a model that its annotation had no room for', async () => {
  const many = Array.from({ length: 21 }, (_, i) => mlModel(`model_${10 + i}`));
  const reading = (urns: string[], input: string) => urns.flatMap((urn) => model(urn, [input]));
  const { stage, watch, firing, resent } = await paging([
    ...base(),
    amountIsPii,
    ...reading(many, column(mart, 'spend')),
  ]);
  await stage.watchers[0]!.stop('SIGKILL');
  await stage.installation.redis.flushall();
  await stage.hub.upsertAll([...reading([churn, ...many.slice(0, -1)], column(raw, 'email')), lineage(mart, [])]);
  await watch();
  await stage.quiet();
  await resent();
  expect(await firing()).toEqual(['pii critical data-platform unknown']);
});

test('outages of Alertmanager, of the watcher and of Redis lose no alert, and resolve none that is open', async () => {
  const { stage, alertmanager, watch, alerts, firing, resent, resolved } = await paging([...base(), ...ofFraud()]);
  const both = ['pii critical data-platform unknown', 'pii critical fraud unknown'];
  await alertmanager.restart(async () => {
    await stage.hub.upsertAll([amountIsPii]);
    await expect.poll(() => stage.watchers[0]!.errors.join()).toContain('Cannot reach Alertmanager');
    await expect.poll(() => stage.diffs.at(-1)?.after).toBe('block');
    expect((await runHere(['status'], { REDIS_URL: stage.redisServer.url })).stdout).toMatch(
      /alertmanager.*Cannot reach/s,
    );
  });
  await expect.poll(firing).toEqual(both);
  await alertmanager.restart();
  await expect.poll(firing).toEqual(both);

  // While no watcher runs, Redis is wiped, one model is mended, and the other's lineage is lost.
  await stage.watchers[0]!.stop('SIGKILL');
  for (const { endsAt } of await alerts()) expect(Date.parse(endsAt) - Date.now()).toBeGreaterThan(6 * 86_400_000);
  await stage.installation.redis.flushall();
  await stage.hub.upsertAll([...model(churn, [column(raw, 'email')]), lineage(mart, [])]);
  await watch();
  await stage.quiet();
  await resent();
  expect(await firing()).toEqual(['pii critical fraud unknown']);
  await expect.poll(resolved).toEqual(['resolved pii critical data-platform unknown']);
  await change(stage, amountIsClean, ...lineageBack);
  expect(await firing()).toEqual([]);
});
