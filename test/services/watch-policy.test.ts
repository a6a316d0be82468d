import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { PII, column, columnTagged, dataset, model, table, tagged } from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, healthy, raw, scratchFile, waiver } from '../support/gate.ts';
import { change, openStage, reportOf, verdicts, watching } from '../support/stage.ts';

const blocked = () => [...healthy(Date.now()), columnTagged(raw, 'amount', PII)];
const write = (stage: Stage, name: string, content: object | string) =>
  scratchFile(name, typeof content === 'string' ? content : stringify(content), stage.folder);
const warnings = (stage: Stage) =>
  stage.watchers[0]!.logs.filter(({ level, msg }) => level === 40 && msg.includes('waiver')).map(({ msg }) => msg);

test('a changed policy is taken up, and a broken or missing one is refused loudly while the old one goes on', async () => {
  const stage = await openStage(blocked());
  write(stage, 'base.yaml', { failOn: 'high' });
  const watcher = await stage.watch({ policy: { extends: 'base.yaml' } });
  await stage.quiet();

  write(stage, 'base.yaml', { rules: { pii: { severity: 'low' } } });
  await expect.poll(() => verdicts(stage)).toEqual(['block', 'warn']);
  expect(stage.diffs[1]?.cause.kind).toBe('policy');

  write(stage, 'base.yaml', 'failOn: high\nrules:\n  pie: off\n');
  await expect
    .poll(() => watcher.errors)
    .toEqual([
      expect.stringMatching(/is refused, and the one before it stays in force: .*base\.yaml:3: .*did you mean pii/),
    ]);
  const status = async () => (await runHere(['status'], { REDIS_URL: stage.redisServer.url })).stdout;
  await expect.poll(status).toMatch(/policy is refused, and this one stays in force: .*did you mean pii/);
  rmSync(join(stage.folder, 'policy-0.yaml'));
  write(stage, 'base.yaml', { failOn: 'low' });
  await expect.poll(() => watcher.errors[1]).toMatch(/policy-0\.yaml: there is no such file/);

  // A rebuild must not fall back on the policy that the process started with.
  await stage.installation.redis.flushall();
  await expect.poll(() => verdicts(stage)).toEqual(['block', 'warn', 'warn']);

  write(stage, 'policy-0.yaml', { extends: 'base.yaml' });
  await expect.poll(() => verdicts(stage)).toEqual(['block', 'warn', 'warn', 'block']);
  await expect.poll(status).not.toContain('refused');
});

test('waivers that are expired or unused are logged, and so is one when it lapses', async () => {
  const stage = await watching(blocked(), { policy: { waivers: [waiver({ rule: 'pii', expires: '2999-01-01' })] } });
  const lapsesAt = new Date(Date.now() + 8000).toISOString();
  const waivers = [
    waiver({ rule: 'pii', reason: 'brief', expires: lapsesAt }),
    waiver({ rule: 'ownership', reason: 'old', expires: '2020-01-01' }),
    waiver({ rule: 'leakage', reason: 'idle', expires: '2999-01-01' }),
  ];
  write(stage, 'policy-0.yaml', { waivers });
  await expect.poll(() => warnings(stage).join('\n')).toMatch(/\(brief\) expired/);
  expect(warnings(stage).slice(0, 2)).toEqual([
    expect.stringMatching(/\(old\) expired/),
    expect.stringMatching(/\(idle\) is unused/),
  ]);
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  expect(stage.diffs[1]?.findings.added).toMatchObject([{ expiredWaiver: { reason: 'brief' } }]);
});

test("a module's rule follows what it reads and its own file, in a worker that did not publish it too", async () => {
  const stage = await openStage();
  const ruleFor = (tag: string) =>
    `export default ({ tables }) => ({ findings: tables.filter(({ tags }) => tags.includes('${tag}')).map(({ urn }) => ({ subject: urn, message: 'No.' })) });`;
  write(stage, 'rule.mjs', ruleFor('bronze'));
  await stage.watch();
  await stage.quiet();
  const publisher = await stage.watch({
    policy: { customRules: { id: 'medal', module: 'rule.mjs' } },
    args: ['--role', 'gate'],
  });
  await expect.poll(async () => (await reportOf(stage, churn)).rules.medal).toBe('pass');

  await change(stage, tagged(raw, 'urn:li:tag:bronze'));
  expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:risk:medal']);
  write(stage, 'rule.mjs', ruleFor('tin'));
  await expect.poll(() => verdicts(stage)).toEqual(['pass', 'block', 'pass']);

  await publisher.stop();
  await stage.hub.upsertAll([tagged(raw, 'urn:li:tag:tin')]);
  await expect.poll(() => verdicts(stage)).toEqual(['pass', 'block', 'pass', 'block']);
});

test('an alias joins a name to a table that is ingested only later', async () => {
  const [bare, full] = [dataset('CUSTOMERS'), dataset('db.crm.customers')];
  const stage = await watching(model(churn, [column(bare, 'email')]), {
    policy: { aliases: { from: 'snowflake:*', to: 'snowflake:db.crm.*' } },
  });
  await change(stage, ...table(full, ['email']), columnTagged(full, 'email', PII));
  expect([stage.diffs[0]?.after, (await reportOf(stage, churn)).findings[0]?.subject]).toEqual([
    'unknown',
    column(full, 'email'),
  ]);
});
