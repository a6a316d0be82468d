import { Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import { TEAM, column, lineage, mlModel, model, outcomes, owned, record } from '../../dev/harness/estate.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { check } from '../../src/commands/check/check.ts';
import { readAudit } from '../../src/store/audit-log.ts';
import { allModels, readVerdicts } from '../../src/store/verdicts.ts';
import { exportRecords } from '../../src/watcher/backups/export-state.ts';
import { apiAt, send } from '../support/api.ts';
import { regate } from '../support/cli.ts';
import { asProposals, churn, labelled, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { change, reportOf, watching } from '../support/stage.ts';

const TOKEN = 'a-token-for-the-api-0123';
const [spender, scratch] = [mlModel('team/spender'), mlModel('scratch')];
const [growth, ana] = ['urn:li:domain:7f3a', 'urn:li:corpuser:ana'];
const terms = { by: 'ana', reason: 'DPIA 114' };

const estate = () => [
  ...base(),
  ...model(spender, [column(mart, 'contact')], labelled(column(mart, 'spend'))),
  owned(spender, ana),
  record(spender, 'domains', { domains: [growth] }),
  record(growth, 'domainProperties', { name: 'Growth' }),
  ...model(scratch, [column(raw, 'amount')]),
];

test('the API tells of the fleet, foresees a change, streams its diff, takes exceptions, and refuses to answer while behind', async () => {
  const stage = await watching(estate(), {
    policy: { scope: { exclude: ['scratch'] } },
    config: { writeBack: { mode: 'off' }, slack: {}, server: { requestsPerMinute: 100_000 } },
    variables: { REGATE_API_TOKEN: TOKEN },
  });
  const { redis } = stage.installation;
  const url = stage.watchers[0]!.url!;
  const api = await apiAt(url, TOKEN);
  const listed = async (query: string) => (await api.ok(`/models?${query}`)).models.map(({ urn }) => urn);
  const cli = (...args: string[]) => regate(['check', ...args, '--server', url], { REGATE_API_TOKEN: TOKEN });
  const waitingReaders = async () => String(await redis.client('LIST')).match(/cmd=xread\b/g)?.length ?? 0;
  vi.stubEnv('REGATE_API_TOKEN', TOKEN);
  onTestFinished(() => void vi.unstubAllEnvs());

  // With a token set, only the probes and the document are open.
  await expect.poll(async () => (await send(`${url}/readyz`)).status).toBe(200);
  expect((await fetch(`${url}/metrics`)).status).toBe(200);
  for (const [path, methods] of Object.entries<object>(api.document.paths)) {
    for (const method of path.endsWith('openapi.json') ? [] : Object.keys(methods)) {
      const { status } = await send(url + path.replace(/{\w+}/, 'x'), { method });
      expect(`${method} ${path} ${status}`).toBe(`${method} ${path} 401`);
    }
  }
  expect(await api.refusal('/models', { headers: { authorization: `Bearer ${TOKEN}x` } })).toMatch(
    /^401 .*Wrong token/,
  );

  // The page holds nothing of the catalog, and so is open too.
  for (const path of ['/', '/page.js', '/page.css', '/icon.svg']) {
    const { status, headers } = await fetch(url + path);
    expect([status, headers.get('x-content-type-options'), headers.get('referrer-policy')]).toEqual([
      200,
      'nosniff',
      'no-referrer',
    ]);
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; (?!.*unsafe).*frame-ancestors 'none'/);
    expect((await send(url + path, { headers: { 'If-None-Match': headers.get('etag')! } })).status).toBe(304);
  }
  expect(await api.ok('/watcher')).toMatchObject({ watcher: { current: true, withheld: [] }, uiUrl: null });

  const fleet = await api.ok('/models');
  expect(fleet).toMatchObject({ total: 2, next: null, watcher: { current: true, rebuilding: false } });
  expect(fleet.models).toMatchObject([
    { urn: churn, verdict: 'pass', owners: [{ urn: TEAM }], currency: { current: true, pending: false } },
    { urn: spender, owners: [{ urn: ana }], domains: [{ urn: growth, name: 'Growth' }] },
  ]);
  for (const query of ['domain=growth', 'owner=ana', 'q=TEAM+spend', `owner=${ana}&owner=nobody&rule=`])
    expect(await listed(query)).toEqual([spender]);
  expect((await api.ok(`/models/${encodeURIComponent(spender)}`)).model).toEqual(await reportOf(stage, spender));
  expect(await api.refusal('/models/chrun')).toBe('404 There is no model chrun (did you mean churn?).');
  expect(await api.refusal('/models/scratch')).toMatch(/^404 .*out of scope/);
  expect(await api.refusal('/models?verdikt=block')).toMatch(/^400 .*did you mean verdict/);

  // Questions change nothing, not even a baseline.
  const state = await stateOf({ redis });
  const memory = async () => [
    stage.outputCount,
    await Readable.from(exportRecords(state)).toArray(),
    await readVerdicts(state, await allModels(state)),
  ];
  await new Damage(state).forgetSchemaBaselines(raw);
  const before = await memory();
  const foreseen = await api.ok('/impact', {
    changes: [{ op: 'add-label', dataset: raw, column: 'amount', label: 'PII' }],
  });
  expect(foreseen).toMatchObject({ decision: 'stop', source: 'watcher', models: [{ urn: churn, after: 'block' }] });
  expect(foreseen.blastRadius.datasets).toMatchObject([{ urn: mart }]);
  expect((await api.ok('/impact', { metadata: asProposals([amountIsPii]) })).models).toMatchObject([
    { urn: churn, after: 'block' },
  ]);
  const { cells } = await api.ok('/matrix?model=churn');
  expect(cells).toContainEqual(expect.objectContaining({ label: column(mart, 'spend'), result: 'direct' }));
  expect((await api.ok('/matrix?model=churn&labels=own')).labels).toMatchObject([{ models: [churn] }]);
  expect((await check({ server: url, models: ['scratch'] })).models).toMatchObject([{ urn: scratch, verdict: 'pass' }]);
  expect((await api.ok('/models/churn/lineage')).graph).toMatchObject({
    nodes: [{ urn: churn }, { urn: mart }, { urn: raw }, { urn: outcomes }],
    edges: [
      [1, 0],
      [2, 1],
    ],
    owners: { [churn]: { urns: [TEAM] } },
  });
  expect((await api.ok('/models/scratch/lineage')).graph.nodes).toContainEqual({ urn: raw });
  expect(await api.refusal('/models/chrun/lineage')).toMatch(/^404 /);
  expect(await memory()).toEqual(before);

  const impactOf = (more: object) =>
    api.refusal('/impact', { body: { changes: [{ op: 'drop-column', dataset: raw, ...more }] } });
  expect(await impactOf({ column: 'amuont' })).toMatch(/^400 .*amuont.*amount/);
  expect(await impactOf({ op: 'truncate' })).toMatch(/^400 .*changes\[0\]\.op: expected one of drop-column/);
  expect(await impactOf({ column: 'x'.repeat(2 ** 20) })).toMatch(/^413 /);

  // A check that follows a write at once is answered about that write.
  expect(await waitingReaders()).toBe(0);
  const [first, second] = [await api.follow(), await api.follow(`?after=${fleet.lastDiff}`)];
  await expect.poll(waitingReaders).toBe(1);
  await stage.hub.upsertAll([amountIsPii]);
  const report = await check({ server: url, all: true });
  expect(report).toMatchObject({ source: 'watcher', verdict: 'block', baselinesConsulted: true });
  expect(report.models).toEqual([await reportOf(stage, churn), await reportOf(stage, spender)]);
  expect(await listed('verdict=block&rule=pii')).toEqual([churn]);
  for (const stream of [first, second])
    await expect.poll(stream.events).toMatchObject([{ event: 'ready' }, { data: { model: churn, after: 'block' } }]);
  const lastId = first.events()[1]!.id;
  for (const stream of [first, second]) stream.leave();
  await expect.poll(waitingReaders).toBe(0);

  const subject = column(raw, 'amount');
  const cause = `/causes/finding?rule=pii&subject=${encodeURIComponent(subject)}`;
  expect(await api.ok('/causes?only=blocking&q=RAW+amount&rule=pii')).toMatchObject({
    total: 1,
    causes: [{ rule: 'pii', subject, models: 1, blocked: 1, owners: { urns: [TEAM] } }],
  });
  expect(await api.ok('/causes?offset=1')).toMatchObject({ total: 1, causes: [] });
  expect(await api.ok('/causes?q=nothing')).toMatchObject({ total: 0, rules: ['pii'] });
  expect(await api.ok(cause)).toMatchObject({
    total: 1,
    held: 1,
    finding: report.models[0]!.findings[0],
    origin: { change: { urn: raw, aspect: 'editableSchemaMetadata' } },
    models: [{ urn: churn, verdict: 'block' }],
    ended: [],
  });
  expect(await api.refusal('/causes/finding?rule=pii')).toMatch(/^400 .*subject/);

  expect((await api.ok('/models?q=churn')).models).toMatchObject([{ blockingRules: ['pii'], waived: 0 }]);

  const blocked = await cli('churn');
  expect(blocked).toMatchObject({ code: 1, stdout: expect.stringContaining('raw#amount') });
  const { overrides } = await api.ok('/overrides', { models: ['churn'], expires: '4h', ...terms });
  const overridden = await cli('churn', '--format', 'json');
  expect([overridden.code, JSON.parse(overridden.stdout).verdict]).toEqual([0, 'block']);
  expect((await api.ok('/check', { models: ['churn'] })).overrides).toMatchObject([{ status: 'applied' }]);
  expect((await api.ok('/models/churn/lineage')).overrides).toMatchObject([{ status: 'applied' }]);
  expect(await cli('churn', '--format', 'html')).toEqual({
    code: 0,
    stdout: expect.stringMatching(/Owned by data-platform.*is overridden by ana/),
    stderr: '',
  });
  await api.ok(`/overrides/${overrides[0].id}/revoke`, terms);
  expect((await api.ok('/overrides')).overrides).toMatchObject([{ status: 'revoked' }]);

  const request = { models: ['churn'], rule: 'pii', expires: '30d', ...terms };
  expect(await api.refusal('/waivers', { body: { ...request, expires: '2020-01-01' } })).toMatch(/^400 .*has passed/);
  const { waivers } = await api.ok('/waivers', request);
  const waived = await api.ok('/check', { models: ['churn'] });
  expect(waived).toMatchObject({ verdict: 'pass', models: [{ findings: [{ waiver: { id: waivers[0].id } }] }] });
  expect(await api.ok(cause)).toMatchObject({ total: 0, ended: [{ outcome: 'waived', models: [churn] }] });
  expect((await api.ok('/causes')).causes).toEqual([]);
  expect(await api.ok('/models?q=churn')).toMatchObject({
    passingWithWaivers: 1,
    models: [{ waived: 1, blockingRules: [] }],
  });
  expect((await api.ok('/waivers?status=active')).waivers).toEqual(waivers);
  await api.ok(`/waivers/${waivers[0].id}/revoke`, terms);
  expect(await api.refusal('/waivers/0000/revoke', { body: terms })).toMatch(/^404 /);
  await stage.quiet();
  const audited = (await Readable.from(readAudit(await stateOf({ redis }))).toArray()).flat();
  expect(audited.map(({ by, kind }) => `${by} ${kind}`)).toEqual([
    'ana override',
    'ana override',
    'ana waiver',
    'ana waiver',
  ]);

  await change(stage, amountIsClean);
  const resumed = await api.follow('?after=0', { 'Last-Event-ID': lastId });
  await expect.poll(() => resumed.events().map(({ data }) => data.after)).toEqual([undefined, 'pass', 'block', 'pass']);
  const newest = await api.ok('/models/churn/history?limit=3');
  const oldest = await api.ok(`/models/churn/history?after=${newest.next}`);
  expect(newest.diffs).toEqual(
    resumed
      .events()
      .slice(1)
      .map(({ data }) => data)
      .reverse(),
  );
  expect(oldest).toMatchObject({ next: null, diffs: [{ id: lastId }, { before: null }] });
  expect((await api.ok(cause)).ended).toMatchObject([{ outcome: 'fixed', total: 1 }]);

  await change(stage, lineage(mart, [raw]));
  const { links, ...coverage } = await api.ok('/coverage');
  expect(coverage.fleet).toEqual({ models: 2, withGaps: 2 });
  expect(links).toEqual((await api.ok('/check', { all: true })).coverage);
  expect(links).toMatchObject([{ kind: 'no-column-lineage', subject: mart, unknown: 2 }]);
  expect(await api.ok(`/causes/gap?subject=${encodeURIComponent(mart)}&limit=1&offset=1`)).toMatchObject({
    total: 2,
    held: 2,
    gap: { kind: 'no-column-lineage' },
    owners: { urns: [TEAM] },
    models: [{ urn: spender }],
  });
  await change(stage, ...base().filter(({ aspect }) => aspect === 'upstreamLineage'));
  // These need more than one identity, or a model with no declaration, and have tests of their own.
  expect([...api.unused]).toEqual(['getMe', 'getSuggestion', 'confirmSuggestion', 'approveWaiver', 'approveOverride']);

  // The stored verdict is still shown, as what it is, but no check rests on it.
  await stage.watchers[0]!.stop();
  await resumed.ended;
  await stage.hub.upsertAll([amountIsPii]);
  const server = await stage.watch({ args: ['--role', 'server'] });
  await expect.poll(async () => server.url && (await send(`${server.url}/readyz`)).status).toBe(200);
  const alone = await apiAt(server.url!);
  expect(await alone.ok('/models/churn')).toMatchObject({
    model: { verdict: 'pass' },
    currency: { current: false },
    watcher: { current: false, reasons: expect.arrayContaining(['no process runs the role consumer']) },
  });
  expect(await regate(['check', 'churn', '--server', server.url!])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^regate: The watcher is behind.*no process runs the role consumer/),
  });
  expect(await alone.refusal('/impact', { body: { changes: [{ op: 'drop-table', dataset: raw }] } })).toMatch(/^503 /);
  expect(await alone.refusal('/waivers', { body: request })).toMatch(/^403 Every change needs a token/);
  expect(stage.watchers.flatMap(({ errors }) => errors)).toEqual([]);
  expect(JSON.stringify(stage.watchers.map(({ logs }) => logs))).not.toContain(TOKEN);
});
