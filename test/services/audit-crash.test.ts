import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REGATE } from '../../dev/harness/watcher-process.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, healthy, scratchFolder } from '../support/gate.ts';
import { amountIsPii } from '../support/live-estate.ts';
import { holdAnswer, openStage } from '../support/stage.ts';

const blocked = () => [...healthy(Date.now()), amountIsPii];
const entriesIn = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const writes =
  (...words: string[]) =>
  ({ path, body }: { path: string; body: string }) =>
    path.includes('ingestProposal') && words.every((word) => body.includes(word));

test('a watcher that is killed just after a write leaves an entry for it', async () => {
  const stage = await openStage(blocked());
  const { held } = holdAnswer(stage, writes('"globalTags"', churn));
  const watcher = await stage.watch();
  await held;
  await watcher.stop('SIGKILL');
  expect(await stage.tagsOf(churn)).toContain('regate:blocked');

  await stage.watch();
  await stage.quiet();
  const { stdout } = await runHere(['audit', '--format', 'json'], { REDIS_URL: stage.redisServer.url });
  expect(entriesIn(stdout).filter(({ kind }) => kind === 'tags')).toMatchObject([
    { target: churn, outcome: 'started', summary: expect.stringContaining('regate:blocked') },
  ]);
});

test.for([
  [['check', '--all', '--write-back', 'apply'], 'globalTags', 'tags'],
  [['declare', churn, '--label', 'mart#spend'], 'structuredProperties', 'declaration'],
] as const)('so does %j', async ([args, aspect, kind]) => {
  const [stage, folder] = [await openStage(blocked()), scratchFolder()];
  const { held } = holdAnswer(stage, writes(`"${aspect}"`, churn));
  const env = { DATAHUB_GMS_URL: stage.hub.url, REGATE_STATE_DIR: folder, DATAHUB_SKIP_CONFIG: 'true' };
  const command = spawn(process.execPath, [REGATE, ...args, '--confirm'], { env, stdio: 'ignore' });
  const ended = once(command, 'close');
  await Promise.race([held, ended]);
  command.kill('SIGKILL');
  await ended;
  expect(entriesIn(readFileSync(join(folder, 'audit.jsonl'), 'utf8'))).toContainEqual(
    expect.objectContaining({ kind, target: churn, outcome: 'started' }),
  );
});
