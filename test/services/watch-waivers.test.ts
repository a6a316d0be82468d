import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { damage } from '../../dev/harness/damage.ts';
import { deprecated } from '../../dev/harness/estate.ts';
import { QUICK_START, REGATE } from '../../dev/harness/watcher-process.ts';
import { readAudit } from '../../src/store/audit-log.ts';
import { State } from '../../src/store/state.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, raw, scratchFile } from '../support/gate.ts';
import { amountIsPii, base } from '../support/live-estate.ts';
import { change, reportOf, verdicts, watching } from '../support/stage.ts';

/** An agent that has only the watcher's address sees its stored waiver. */
async function askAgent(server: string) {
  const client = new Client({ name: 'test', version: '1' });
  const args = [...QUICK_START, REGATE, 'mcp', '--server', server];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: { DATAHUB_SKIP_CONFIG: 'true' } }),
  );
  onTestFinished(() => client.close());
  const call = async (name: string, given: Record<string, unknown> = {}) =>
    ((await client.callTool({ name, arguments: given })).structuredContent as { untrustedData: object }).untrustedData;
  expect(await call('check_models')).toMatchObject({ verdict: 'pass', source: 'watcher' });
  expect(await call('explain_model', { model: 'churn' })).toMatchObject({ findings: [{ waiver: { by: 'dana' } }] });
  const changes = [{ op: 'deprecate-table', dataset: 'snowflake:raw' }];
  expect(await call('assess_impact', { changes })).toMatchObject({ decision: 'stop' });
  expect(await call('get_leakage_matrix', { models: ['churn'] })).toHaveProperty('counts');
}

test('stored waivers and overrides are granted, listed and revoked, and no older export brings one back', async () => {
  const stage = await watching([...base(), amountIsPii], { config: { slack: undefined } });
  const { redis } = stage.installation;
  const run = (...args: string[]) =>
    runHere(args, { REDIS_URL: stage.redisServer.url, DATAHUB_GMS_URL: stage.hub.url });
  const json = async (...args: string[]) => JSON.parse((await run(...args, '--format', 'json')).stdout);
  const exported = async (name: string) => {
    await run('export', join(stage.folder, name));
    return join(stage.folder, name);
  };
  const checkWith = async (file: string) => (await run('check', 'churn', '--state', file)).code;
  const statuses = async () =>
    [...(await json('waive', '--list')).waivers, ...(await json('override', '--list')).overrides].map(
      ({ status }) => status,
    );
  const [dana, sam] = [
    ['--by', 'dana', '--reason', 'Assessed'],
    ['--by', 'sam', '--reason', 'Withdrawn'],
  ];
  const waive = ['waive', '--all', '--store', '--expires', '2999-01-01', ...dana];

  expect((await run(...waive, '--rule', 'freshness')).stderr).toContain('No finding or gap');
  const [waiver] = (await json(...waive)).waivers;
  await stage.quiet();
  expect(stage.diffs.at(-1)).toMatchObject({ after: 'pass', cause: { kind: 'waiver' } });
  expect((await reportOf(stage, churn)).findings).toMatchObject([{ waiver: { id: waiver.id, by: 'dana' } }]);
  expect((await run(...waive)).stderr).toContain('waived already');
  expect(await run('check', 'churn')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /in DataHub is pass, not block\. It has a waiver of pii at \S+ by dana until 2999-01-02T00/,
    ),
  });
  await askAgent(stage.watchers[0]!.url!);
  expect((await run('override', 'churn', '--store', ...dana)).stderr).toContain('nothing to override');

  await change(stage, deprecated(raw));
  expect((await json('check', 'churn')).watcherDiffers).toBeUndefined();
  const diffsBefore = stage.diffs.length;
  await run('override', 'churn', '--store', ...dana);
  await stage.quiet();
  expect(stage.diffs).toHaveLength(diffsBefore);
  expect((await json('check', 'churn')).watcherDiffers).toMatchObject([
    { model: churn, verdict: 'block', exceptions: [expect.stringMatching(/^an override by dana/), expect.any(String)] },
  ]);
  const [override] = (await json('override', '--list')).overrides;
  const older = await exported('older.jsonl');
  expect([await checkWith(older), (await run('check', 'churn')).code]).toEqual([0, 1]);

  const atWatcher = ['churn', '--server', stage.watchers[0]!.url!];
  expect(await run('check', ...atWatcher)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^BLOCK.*overridden by dana/s),
  });
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const key = privateKey.export({ format: 'pem', type: 'pkcs8' });
  const trusted = scratchFile('key.pub', publicKey.export({ format: 'pem', type: 'spki' }));
  const { stdout: dossier } = await run('dossier', ...atWatcher, '--key', scratchFile('key.pem', key));
  expect(JSON.parse(dossier)).toMatchObject({
    source: 'watcher',
    waivers: [{ id: waiver.id }],
    overrides: [{ id: override.id }],
  });
  expect((await run('verify', scratchFile('dossier.json', dossier), '--key', trusted)).code).toBe(0);

  expect((await run('waive', '--revoke', override.id, ...sam)).stderr).toContain('No stored waiver has the id');
  expect((await run('override', '--revoke', override.id, ...sam)).stdout).toMatch(/revoked.*Revoked by sam/s);
  expect([await checkWith(await exported('between.jsonl')), (await run('check', ...atWatcher)).code]).toEqual([1, 1]);
  await change(stage, deprecated(raw, false));
  for (const who of [sam, dana])
    expect(await json('waive', '--revoke', waiver.id, ...who)).toMatchObject({
      schemaVersion: 1,
      waivers: [{ revoked: { by: 'sam' } }],
    });
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['block', 'pass', 'block', 'pass', 'block']);

  const audited = [];
  for await (const page of readAudit(await State.open(redis, 'regate'))) audited.push(...page);
  expect(
    audited.filter(({ by }) => by !== 'watch').map(({ by, kind, summary }) => `${by} ${kind} ${summary.split(' ')[0]}`),
  ).toEqual(['dana waiver waive', 'dana override override', 'sam override revoke', 'sam waiver revoke']);

  const newer = await exported('newer.jsonl');
  expect(await checkWith(newer)).toBe(1);
  await run('import', older);
  expect(await statuses()).toEqual(['revoked', 'revoked']);

  // Once Redis has lost them, only the newer export knows of the revocations.
  const diffCount = stage.diffs.length;
  await (await damage({ redis })).forgetExceptions();
  expect((await run('import', older)).stdout).toMatch(/New here: .*1 waiver, 1 override/);
  await stage.quiet();
  expect((await run('import', newer)).stdout).toMatch(/New here: .*0 waivers, 2 revocations/);
  await stage.quiet();

  // The same terms again make a new waiver.
  await run(...waive);
  await stage.quiet();
  expect(verdicts(stage).slice(diffCount)).toEqual(['pass', 'block', 'pass']);
  expect(await statuses()).toEqual(['revoked', 'active', 'revoked']);
});
