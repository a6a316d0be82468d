import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { damage } from '../../dev/harness/damage.ts';
import {
  type AspectRecord,
  column,
  dataset,
  deprecated,
  feature,
  lineage,
  mlFeature,
  mlModel,
  model,
  modelProperties,
  record,
  table,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { readAudit } from '../../src/store/audit-log.ts';
import { apiAt, send } from '../support/api.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, mart, raw } from '../support/gate.ts';
import { amountIsPii, base } from '../support/live-estate.ts';
import { signIn, watchWithSignIn } from '../support/sign-in.ts';
import { change, expectSilence, openStage, reportOf, verdicts, watching } from '../support/stage.ts';

const TOKENS = {
  dashboard: 'the-token-of-the-dashboard',
  ci: 'the-token-of-the-pipeline',
  privacy: 'the-token-of-the-privacy-team',
  shared: 'the-token-that-is-shared',
};
const options = {
  config: {
    slack: undefined,
    writeBack: { mode: 'off' },
    server: {
      requestsPerMinute: 5000,
      tokens: [
        { name: 'dashboard', role: 'viewer', token: TOKENS.dashboard },
        { name: 'ci', role: 'approver', token: '${CI_TOKEN}' },
        { name: 'privacy', role: 'approver', token: TOKENS.privacy },
      ],
    },
  },
  policy: { approvals: { rules: ['pii'] } },
  variables: { REGATE_API_TOKEN: TOKENS.shared, CI_TOKEN: TOKENS.ci },
};
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const terms = { models: ['churn'], reason: 'Assessed', expires: '1d' };

async function audited(stage: Stage) {
  const entries = (await Readable.from(readAudit(await stateOf(stage.installation))).toArray()).flat();
  return entries.map(({ by, kind, outcome, summary }) => `${by} ${kind} ${outcome} ${summary.split(' ')[0]}`);
}

test('every route lets in just those whom it is for', async () => {
  const stage = await openStage();
  const { url, start } = await watchWithSignIn(stage, options);
  const origin = new URL(url).origin;
  const cookieOf = async (account: string) => (await signIn(url, account)).cookie;
  const [viewer, approver, signedOut] = [await cookieOf('viewer'), await cookieOf('first'), await cookieOf('first')];
  expect((await send(`${url}/auth/sign-out`, { method: 'POST', headers: { cookie: signedOut } })).status).toBe(403);
  await send(`${url}/auth/sign-out`, { method: 'POST', headers: { cookie: signedOut, origin } });

  const brief = await start({ sessionLasts: '1s' }, ['--role', 'server']);
  await expect.poll(async () => brief.url && (await fetch(`${brief.url}/readyz`)).status).toBe(200);
  const expired = await cookieOf('second');
  expect(expired).toBeDefined();
  await expect.poll(async () => (await send(`${url}/api/v1/me`, { headers: { cookie: expired } })).status).toBe(401);

  // What each gets at a read, a change and an approval. Any status but 401 and 403 counts as let in.
  const callers: Record<string, [Record<string, string | undefined>, string]> = {
    nobody: [{}, '401 401 401'],
    'a wrong token': [bearer('x'.repeat(20)), '401 401 401'],
    'the name of a variable': [bearer('${CI_TOKEN}'), '401 401 401'],
    'a made-up cookie': [{ cookie: 'regate-session=x', origin }, '401 401 401'],
    'an expired sign-in': [{ cookie: expired, origin }, '401 401 401'],
    'an ended sign-in': [{ cookie: signedOut, origin }, '401 401 401'],
    "a viewer's token": [bearer(TOKENS.dashboard), 'in 403 403'],
    'a viewer': [{ cookie: viewer, origin }, 'in 403 403'],
    'an approver, from another site': [{ cookie: approver, origin: 'https://other.example' }, 'in 403 403'],
    'an approver, from another port': [{ cookie: approver, origin: 'http://127.0.0.1:1' }, 'in 403 403'],
    'an approver, from nowhere': [{ cookie: approver }, 'in 403 403'],
    'the shared token': [bearer(TOKENS.shared), 'in in 403'],
    "an approver's token": [bearer(TOKENS.ci), 'in in in'],
    'an approver': [{ cookie: approver, origin }, 'in in in'],
  };
  const { paths } = (await send(`${url}/api/v1/openapi.json`)).body;
  const operations = Object.entries<object>(paths)
    .flatMap(([path, methods]) => Object.keys(methods).map((method) => ({ path, method: method.toUpperCase() })))
    .filter(({ path }) => !path.endsWith('openapi.json'));
  expect(operations.length).toBeGreaterThan(20);
  for (const { path, method } of operations) {
    const isRead = method === 'GET' || /\/(check|impact)$/.test(path);
    const column = isRead ? 0 : path.endsWith('/approve') ? 2 : 1;
    for (const [who, [headers, expected]] of Object.entries(callers)) {
      // A wrong parameter ends a stream, or a long answer, before it begins.
      const address = `${url}${path.replace(/{\w+}/, 'x')}?wrong=1`;
      const { status } = await send(address, { method, headers, body: method === 'GET' ? undefined : {} });
      expect([401, 403].includes(status) ? `${status}` : 'in', `${who} at ${method} ${path}`).toBe(
        expected.split(' ')[column],
      );
    }
  }
});

test('a sign-in comes back to its own view, fails safely, and takes its stream with it when it ends', async () => {
  const stage = await openStage();
  const { url, provider, start } = await watchWithSignIn(stage, options);
  const me = async (cookie?: string) => (await send(`${url}/api/v1/me`, { headers: { cookie } })).body;

  const first = await signIn(url, 'first', '?view=causes');
  expect([first.address, await me(first.cookie)]).toMatchObject([
    `${url}/?view=causes`,
    { name: 'first@example.com', role: 'approver', isSignedIn: true },
  ]);
  expect(first.setCookies.find((line) => line.startsWith('regate-session='))).toMatch(
    /Path=\/regate\/; HttpOnly; SameSite=Lax/,
  );
  expect((await signIn(url, 'viewer', '//other.example/')).address).toBe(`${url}/?//other.example/`);
  expect((await me((await signIn(url, 'impostor')).cookie)).name).toBe('impostor');

  const failures = [
    await signIn(url, 'outsider'),
    await signIn(url, 'nobody'),
    await signIn(url, 'first', '', (address) => address.replace(/(callback.*state=)/, '$1x')),
    await signIn(url, 'first', '', (address) => address.replace(/(callback.*code=)/, '$1x')),
    await signIn(url, 'first', '', (address) => address.replace(/nonce=/, 'nonce=x')),
  ];
  expect(failures.map(({ address, cookie }) => `${new URL(address).search} ${cookie}`)).toEqual([
    '?signIn=no-role undefined',
    ...Array(4).fill('?signIn=failed undefined'),
  ]);
  expect(JSON.stringify(stage.watchers[0]!.logs)).not.toContain(provider.clientSecret);
  expect(stage.watchers[0]!.logs.map(({ msg }) => msg)).toContainEqual(
    expect.stringMatching(/outsider@example.com is in no group.*the claim groups lists "Privacy".*"guests"/),
  );

  const stream = await fetch(`${url}/api/v1/diffs`.replace(url, stage.watchers[0]!.url!), {
    headers: { cookie: first.cookie! },
  });
  await send(`${url}/auth/sign-out`, {
    method: 'POST',
    headers: { cookie: first.cookie, origin: new URL(url).origin },
  });
  await expect(stream.text()).rejects.toThrow('terminated');

  const nested = await start({ groupsClaim: 'realm_access.roles' }, ['--role', 'server']);
  await expect.poll(async () => nested.url && (await fetch(`${nested.url}/readyz`)).status).toBe(200);
  expect((await me((await signIn(url, 'outsider')).cookie)).role).toBe('approver');
});

test('a waiver or override of a guarded rule changes nothing until someone else approves it, wherever it is read', async () => {
  const stage = await openStage([...base(), amountIsPii]);
  const server = (await stage.watch(options), await stage.quiet(), stage.watchers[0]!.url!);
  const [ci, privacy, shared] = await Promise.all(
    [TOKENS.ci, TOKENS.privacy, TOKENS.shared].map((token) => apiAt(server, token)),
  );
  const local = (...args: string[]) =>
    runHere(args, { REDIS_URL: stage.redisServer.url, DATAHUB_GMS_URL: stage.hub.url });
  const remote = (token: string, ...args: string[]) =>
    runHere([...args, '--server', server], { REGATE_API_TOKEN: token });
  const exported = async (name: string) => (await local('export', join(stage.folder, name)), join(stage.folder, name));
  const exitCodes = async () => [
    (await remote(TOKENS.dashboard, 'check', 'churn')).code,
    (await local('check', 'churn', '--state', await exported('latest.jsonl'))).code,
  ];
  const approve = (id: string, family = 'waivers') => `/${family}/${id}/approve`;
  expect(await ci.ok('/me')).toMatchObject({ name: 'ci', role: 'approver', isSignedIn: false });
  expect(await shared.refusal('/waivers', { body: terms })).toMatch(/^400 .*by: missing/);

  let [waiver, override] = [{ id: '' }, { id: '' }];
  await expectSilence(stage, async () => {
    [waiver] = (await ci.ok('/waivers', { ...terms, by: 'privacy' })).waivers;
    const asked = await local(
      'override',
      'churn',
      '--store',
      '--by',
      'Privacy',
      '--reason',
      'Hotfix',
      '--format',
      'json',
    );
    expect(asked.stderr).toContain('changes nothing until someone else approves');
    [override] = JSON.parse(asked.stdout).overrides;
  });
  expect([waiver, override]).toMatchObject([
    { by: 'ci', status: 'pending', approval: { isRequesterVerified: true } },
    { status: 'pending', approval: { isRequesterVerified: false } },
  ]);
  expect(await exitCodes()).toEqual([1, 1]);
  expect([await privacy.refusal('/waivers', { body: terms }), await ci.refusal('/overrides', { body: terms })]).toEqual(
    [
      expect.stringContaining(`ci has asked for this already, and ${waiver.id} waits`),
      expect.stringContaining(`Privacy has asked for this already, and ${override.id} waits`),
    ],
  );
  const whilePending = await exported('pending.jsonl');

  expect([
    await ci.refusal(approve(waiver.id), { body: { by: 'privacy' } }),
    await privacy.refusal(approve(override.id, 'overrides'), { body: {} }),
    await shared.refusal(approve(waiver.id), { body: { by: 'privacy' } }),
    await privacy.refusal(approve(override.id), { body: {} }),
    (await local('waive', '--approve', waiver.id)).stderr,
  ]).toEqual([
    expect.stringMatching(/^403 You asked for this waiver/),
    expect.stringMatching(/^403 You asked for this override/),
    expect.stringMatching(/^403 REGATE_API_TOKEN does not show/),
    expect.stringMatching(/^404 No stored waiver/),
    expect.stringContaining('--approve needs --server'),
  ]);

  await ci.ok(approve(override.id, 'overrides'), {});
  expect(await exitCodes()).toEqual([0, 0]);
  expect((await remote(TOKENS.ci, 'override', '--revoke', override.id, '--reason', 'Shipped')).stdout).toMatch(
    /revoked.*Approved by ci.*Revoked by ci/s,
  );
  expect(await ci.refusal(approve(override.id, 'overrides'), { body: {} })).toMatch(/^409 This override is revoked/);
  expect(await exitCodes()).toEqual([1, 1]);

  // As `curl -X POST` sends it.
  const bare = await fetch(`${server}/api/v1${approve(waiver.id)}`, {
    method: 'POST',
    headers: bearer(TOKENS.privacy),
  });
  expect(await bare.json()).toMatchObject({
    waivers: [{ status: 'active', approval: { approved: { by: 'privacy' } } }],
  });
  await stage.quiet();
  expect([verdicts(stage), await exitCodes()]).toEqual([
    ['block', 'pass'],
    [0, 0],
  ]);
  expect((await remote(TOKENS.privacy, 'waive', '--approve', waiver.id)).code).toBe(0);
  expect(await audited(stage)).toEqual([
    'ci waiver done ask',
    'Privacy override done ask',
    'ci waiver refused approve',
    'privacy override refused approve',
    'ci override done approve',
    'ci override done revoke',
    'privacy waiver done approve',
  ]);

  // An older export neither takes the approval back, nor brings the waiver in force by itself.
  const approved = await exported('approved.jsonl');
  const statuses = async () => (await ci.ok('/waivers')).waivers.map(({ status }) => status);
  await local('import', whilePending);
  expect(await statuses()).toEqual(['active']);
  await (await damage(stage.installation)).forgetExceptions();
  await local('import', whilePending);
  await stage.quiet();
  expect([await statuses(), verdicts(stage).at(-1)]).toEqual([['pending'], 'block']);
  await local('import', approved);
  await stage.quiet();
  expect([await statuses(), verdicts(stage).at(-1)]).toEqual([['active'], 'pass']);

  // A rule that is not guarded needs nobody else.
  await change(stage, deprecated(raw));
  const waive = ['waive', churn, '--reason', 'Moves in March', '--expires', '1d'];
  expect(await remote(TOKENS.dashboard, ...waive)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is a viewer'),
  });
  expect((await remote(TOKENS.ci, ...waive, '--by', 'anyone')).stdout).toMatch(
    /active +deprecation.*\n {2}By ci until/,
  );
  expect((await remote(TOKENS.dashboard, 'waive', '--list')).stdout.match(/active/g)).toHaveLength(2);
});

test('a wider request leaves out the models that wait for an approval already, and names that request', async () => {
  const other = mlModel('other');
  const stage = await watching([...base(), amountIsPii, ...model(other, [column(mart, 'spend')])], options);
  const ci = await apiAt(stage.watchers[0]!.url!, TOKENS.ci);
  const [first] = (await ci.ok('/waivers', terms)).waivers;
  expect((await ci.ok('/waivers', { ...terms, models: 'all' })).waivers).toMatchObject([
    { model: { urn: [other] }, status: 'pending' },
    { id: first.id },
  ]);
});

test('a gap needs an approval while it hides a finding of a guarded rule, and only then', async () => {
  const statusesAfterLineageIsLost = async (records: AspectRecord[]) => {
    const stage = await watching(records, options);
    const ci = await apiAt(stage.watchers[0]!.url!, TOKENS.ci);
    await change(stage, lineage(mart, []));
    expect(verdicts(stage).at(-1)).toBe('unknown');
    const { overrides } = await ci.ok('/overrides', terms);
    const { waivers } = await ci.ok('/waivers', { ...terms, rule: 'lineage', gaps: true });
    return [...overrides, ...waivers].map(({ status }) => status);
  };

  expect(await statusesAfterLineageIsLost([...base(), amountIsPii])).toEqual(['pending', 'pending']);
  expect(await statusesAfterLineageIsLost(base())).toEqual(['active', 'active']);
});

test("a declaration that is confirmed for one version leaves another's finding standing", async () => {
  const [first, second, clean] = [mlModel('churn_1'), mlModel('churn_2'), dataset('old_features')];
  const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
  const trainedOnClean = (urn: string) => [
    modelProperties(urn, undefined, { groups: [group] }),
    record(urn, 'mlModelTrainingData', { trainingData: [{ dataset: clean }] }),
  ];
  const stage = await watching(
    [
      ...base().filter(({ urn }) => urn !== churn),
      amountIsPii,
      ...table(clean, ['tenure']),
      record(group, 'mlModelGroupProperties', {}),
      ...trainedOnClean(first),
      ...trainedOnClean(second),
    ],
    { ...options, config: { ...options.config, writeBack: { mode: 'apply' } } },
  );
  const ci = await apiAt(stage.watchers[0]!.url!, TOKENS.ci);
  const path = '/models/churn_1/declaration';
  expect((await ci.ok(path)).target).toBe(group);

  await change(
    stage,
    ...feature(mlFeature('spend'), [mart], { source_column: 'spend' }),
    modelProperties(second, undefined, { groups: [group], mlFeatures: [mlFeature('spend')] }),
  );
  expect((await reportOf(stage, second)).verdict).toBe('block');
  expect((await ci.ok(path, { inputs: (await ci.ok(path)).inputs.choices[0] })).target).toBe(first);
  await stage.quiet();
  expect((await reportOf(stage, first)).inputs).toEqual([{ urn: clean, origin: 'property' }]);
  expect((await reportOf(stage, second)).verdict).toBe('block');
});
