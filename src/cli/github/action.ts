import { randomUUID } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { check } from '../../commands/check/check.ts';
import { NO_VERDICT, exitCodeOf } from '../../commands/common/exit-codes.ts';
import { variable } from '../../config/variables.ts';
import { severity } from '../../core/policy/rule-schema.ts';
import { digestOf } from '../../core/support/digest.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { oneOf, word } from '../../core/support/schemas.ts';
import { printable } from '../../core/support/text.ts';
import { describeOverride } from '../../reports/digest.ts';
import { formatReport } from '../../reports/format.ts';
import { asMarkdown } from '../../reports/markdown-text.ts';
import { print } from '../output.ts';
import { keepComment } from './comment.ts';

// The second step of action.yml.

const { env } = process;
const input = (name: string): string | undefined => variable(env, `INPUT_${name}`, word);
const linesOf = (name: string): string[] | undefined => env[`INPUT_${name}`]?.match(/\S(?:.*\S)?/g) ?? undefined;
const pullRequestEvent = z.object({ pull_request: z.object({ number: z.number() }).optional() });

async function run(): Promise<number> {
  if (input('DATAHUB_URL')) env['DATAHUB_GMS_URL'] = input('DATAHUB_URL');
  if (input('DATAHUB_TOKEN')) env['DATAHUB_GMS_TOKEN'] = input('DATAHUB_TOKEN');
  if (input('SERVER_TOKEN')) env['REGATE_API_TOKEN'] = input('SERVER_TOKEN');
  const models = linesOf('MODELS');
  const failOn = variable(env, 'INPUT_FAIL_ON', severity);
  const warnings: string[] = [];
  const report = await check({
    models,
    all: !models,
    from: linesOf('FROM'),
    server: input('SERVER'),
    state: input('STATE'),
    policy: input('POLICY'),
    config: input('CONFIG'),
    failOn,
    onWarning: (message) => warnings.push(message),
  });

  // Catalog text in the log must not be taken for a workflow command.
  const fence = randomUUID();
  await print(`::stop-commands::${fence}\n${formatReport(report, 'text')}::${fence}::\n`);
  for (const warning of [...warnings, ...report.overrides.map(describeOverride)]) await annotate('warning', warning);
  const path = join(env['RUNNER_TEMP'] ?? tmpdir(), `regate-${fence}.json`);
  await writeFile(path, formatReport(report, 'json'));
  await appendTo('GITHUB_OUTPUT', `verdict=${report.verdict}\nreport=${path}\n`);
  await publish(formatReport(report, 'markdown'));
  return exitCodeOf(report);
}

/** A comment that cannot be written, as from a fork, changes no verdict. */
async function publish(markdown: string): Promise<void> {
  try {
    await appendTo('GITHUB_STEP_SUMMARY', markdown);
    const { GITHUB_EVENT_PATH: eventPath, GITHUB_API_URL: apiUrl, GITHUB_REPOSITORY: repository } = env;
    const token = input('GITHUB_TOKEN');
    if (
      variable(env, 'INPUT_COMMENT', oneOf(['true', 'false'])) === 'false' ||
      !eventPath ||
      !apiUrl ||
      !repository ||
      !token
    )
      return;
    const number = pullRequestEvent.parse(JSON.parse(await readFile(eventPath, 'utf8'))).pull_request?.number;
    // Each use of the action keeps a comment of its own.
    const use = digestOf([
      env['GITHUB_WORKFLOW'],
      env['GITHUB_JOB'],
      ...['MODELS', 'FROM', 'POLICY', 'SERVER', 'STATE', 'CONFIG', 'DATAHUB_URL', 'FAIL_ON'].map(linesOf),
    ]).slice(0, 12);
    if (number !== undefined)
      await keepComment({ apiUrl, repository, number, token }, `<!-- regate ${use} -->`, markdown);
  } catch (error) {
    await annotate('warning', `Cannot comment on the pull request: ${reasonOf(error)}.`);
  }
}

async function appendTo(fileVariable: string, text: string): Promise<void> {
  const path = env[fileVariable];
  if (path) await appendFile(path, text);
}

function annotate(level: 'warning' | 'error', message: string): Promise<void> {
  return print(`::${level} title=regate::${printable(message).replaceAll('%', '%25')}\n`);
}

process.exitCode = await run().catch(async (error: unknown) => {
  await annotate('error', reasonOf(error));
  // Otherwise the comment would go on showing the verdict of an earlier commit.
  await publish(`## regate: no verdict\n\n${asMarkdown(reasonOf(error))}\n`);
  return NO_VERDICT;
});
