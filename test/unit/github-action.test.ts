import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { PII, columnTagged } from '../../dev/harness/estate.ts';
import { serve } from '../../dev/services/http-server.ts';
import { runHere } from '../support/cli-here.ts';
import { asProposals, healthy, raw, scratchFile, scratchFolder } from '../support/gate.ts';

const action = parse(readFileSync('action.yml', 'utf8'));
const fileOf = (records: ReturnType<typeof healthy>) => scratchFile('in.json', JSON.stringify(asProposals(records)));
const clean = () => fileOf(healthy(Date.now()));
const blocked = () => fileOf([...healthy(Date.now()), columnTagged(raw, 'amount', PII)]);

/** A stand-in for GitHub's three routes for comments. */
async function gitHub(comments: string[], mayWrite = true) {
  const server = await serve(({ method, path, body, headers }) => {
    const { pathname, searchParams } = new URL(path, 'http://localhost');
    const [, id] = /^\/repos\/acme\/ml\/issues\/(?:7\/comments|comments\/(\d+))$/.exec(pathname) ?? [
      undefined,
      'no such route',
    ];
    if (id === 'no such route' || headers.authorization !== 'Bearer token') return { status: 404 };
    if (method !== 'GET' && !mayWrite) return { status: 403 };
    if (method !== 'GET') comments[id ? Number(id) : comments.length] = JSON.parse(body).body;
    const start = (Number(searchParams.get('page')) - 1) * 100;
    return {
      status: 200,
      body: method === 'GET' ? comments.map((text, i) => ({ id: i, body: text })).slice(start, start + 100) : {},
    };
  });
  onTestFinished(() => server.stop());
  return server.url;
}

/** Runs the action's last step as a runner would. */
async function runAction(
  given: Record<string, string>,
  apiUrl: string,
  event: object = { pull_request: { number: 7 } },
) {
  const step = action.runs.steps.at(-1);
  const inputs: Record<string, string> = { 'github-token': 'token', ...given };
  const fill = (text: string) =>
    text.replace(/\$\{\{ inputs\.([\w-]+) \}\}/, (_, name) => inputs[name] ?? action.inputs[name].default ?? '');
  const [output, summary] = [scratchFile('output', ''), scratchFile('summary', '')];
  const env = {
    PATH: process.env.PATH,
    ...Object.fromEntries(Object.entries<string>(step.env).map(([name, value]) => [name, fill(value)])),
    GITHUB_ACTION_PATH: resolve('.'),
    GITHUB_OUTPUT: output,
    GITHUB_STEP_SUMMARY: summary,
    GITHUB_API_URL: apiUrl,
    GITHUB_REPOSITORY: 'acme/ml',
    GITHUB_EVENT_PATH: scratchFile('event.json', JSON.stringify(event)),
    RUNNER_TEMP: scratchFolder(),
  };
  const { code, stdout } = await new Promise<{ code: number | null; stdout: string }>((done) => {
    const child = execFile('bash', ['-e', '-c', step.run], { env }, (_, text) =>
      done({ code: child.exitCode, stdout: text }),
    );
  });
  const outputs = Object.fromEntries(
    [...readFileSync(output, 'utf8').matchAll(/(\w+)=(.*)/g)].map((match) => match.slice(1)),
  );
  return { code, stdout, outputs, summary: readFileSync(summary, 'utf8') };
}

test('it fails the job on a block, and keeps one comment up to date, also when no verdict is reached', async () => {
  const comments = Array.from({ length: 150 }, () => 'Looks good.');
  const url = await gitHub(comments);
  const from = blocked();

  const first = await runAction({ from, models: ' churn \n' }, url);
  expect(first).toMatchObject({
    code: 1,
    outputs: { verdict: 'block' },
    summary: expect.stringContaining('regate: block'),
  });
  expect(JSON.parse(readFileSync(first.outputs.report, 'utf8')).models).toHaveLength(1);
  expect(comments.slice(150)).toEqual([expect.stringContaining(first.summary)]);

  scratchFile('in.json', '[', resolve(from, '..'));
  expect(await runAction({ from, models: 'churn' }, url)).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^::error .*cut short/),
  });
  expect(comments.slice(149)).toEqual(['Looks good.', expect.stringContaining('regate: no verdict')]);
});

test('an override passes the job, which still reports the block', async () => {
  const from = blocked();
  const [policy, granted] = [scratchFile('policy.yaml', 'extends: default'), ['--by', 'dana', '--reason', 'Hotfix']];
  await runHere(['override', 'churn', '--from', from, '--policy', policy, '--write', ...granted]);
  expect(await runAction({ from, policy, comment: 'false' }, await gitHub([]))).toMatchObject({
    code: 0,
    outputs: { verdict: 'block' },
    stdout: expect.stringMatching(/^::warning .*is overridden by dana/m),
    summary: expect.stringContaining('regate: block (overridden)'),
  });
});

test("it asks a watcher with that one's token, and reaches no verdict if it is refused", async () => {
  const tokens: unknown[] = [];
  const watcher = await serve(({ headers }) => {
    tokens.push(headers.authorization);
    return { status: 503, body: {} };
  });
  onTestFinished(() => watcher.stop());
  const given = { server: watcher.url, 'server-token': 'a-token-for-the-watcher', comment: 'false' };
  expect([(await runAction(given, await gitHub([]))).code, tokens]).toEqual([2, ['Bearer a-token-for-the-watcher']]);
});

test('a comment that is refused changes no verdict', async () => {
  const result = await runAction({ from: clean(), policy: 'strict' }, await gitHub([], false));
  expect(result).toMatchObject({ code: 3, stdout: expect.stringMatching(/::warning .*GitHub answered 403/) });
});

test('there is no comment when it is switched off, or outside a pull request', async () => {
  const comments: string[] = [];
  const url = await gitHub(comments);
  const runs = [
    await runAction({ from: clean(), comment: 'false' }, url),
    await runAction({ from: clean(), 'fail-on': 'low' }, url, {}),
  ];
  expect({ comments, results: runs.map(({ code, outputs }) => [code, outputs.verdict]) }).toEqual({
    comments: [],
    results: [
      [0, 'pass'],
      [0, 'pass'],
    ],
  });
});
