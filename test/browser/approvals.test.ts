import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { column, modelProperties, record } from '../../dev/harness/estate.ts';
import { serve } from '../../dev/services/http-server.ts';
import { addressOf } from '../../src/reports/page-addresses.ts';
import { accessibilityProblems, launchChromium, openTab, shown } from '../support/browser.ts';
import { runHere } from '../support/cli-here.ts';
import { churn, mart, without } from '../support/gate.ts';
import { amountIsPii, base } from '../support/live-estate.ts';
import { watchWithSignIn } from '../support/sign-in.ts';
import { openStage, reportOf, verdicts } from '../support/stage.ts';

let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

/** DataHub knows the table that it was trained on, but not what it reads of that. */
const trainedOnMart = [
  modelProperties(churn),
  record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] }),
];
const ofChurn = addressOf('model', { urn: churn });

async function signedIn(url: string, account: string, address = ofChurn) {
  const { page, problems } = await openTab(browser);
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(`${url}/${address}`);
  await page.getByRole('link', { name: 'Sign in with' }).click();
  await page.getByLabel('Account').fill(account);
  await page.keyboard.press('Enter');
  await page.waitForURL(`${url}/**`);
  return page;
}

async function act(page: Page, verb: string, fields: Record<string, string> = {}) {
  await page.getByRole('button', { name: `${verb}:` }).click();
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await dialog.getByRole('button', { name: verb }).click();
}

const buttons = (page: Page) => expect.poll(() => page.locator('.actions > button').allInnerTexts());

test('a PII waiver goes from request through approval to its expiry, before the eyes of a viewer', async () => {
  const stage = await openStage([...base(), amountIsPii]);
  const { url } = await watchWithSignIn(stage, {
    config: { writeBack: { mode: 'off' } },
    policy: { approvals: { rules: ['pii'] } },
  });
  await shown(await signedIn(url, 'outsider')).toContain('none of your groups has a role');
  const [viewer, first, second] = [
    await signedIn(url, 'viewer'),
    await signedIn(url, 'first'),
    await signedIn(url, 'second'),
  ];
  expect(viewer.url()).toBe(`${url}/${ofChurn}`);
  await shown(viewer, 'body').toMatch(/viewer@example.com, viewer.*mlflow:churn block/);
  expect(await first.evaluate('document.cookie')).toBe('');

  await act(first, 'Waive', { Reason: 'Assessed', 'Lasts for': 'soon' });
  await shown(first, 'dialog').toMatch(/This was not done.*must be a date/);
  expect(await accessibilityProblems(first)).toEqual([]);
  await first.getByLabel('Lasts for').fill('30d');
  await first.keyboard.press('Enter');
  await shown(first).toMatch(/waits for approval first@example.com has asked.*changes nothing until/);
  await buttons(first).toEqual(['Withdraw…']);
  await viewer.reload();
  await shown(viewer).toMatch(/mlflow:churn block.*waits for approval/);
  await buttons(viewer).toEqual([]);

  // Another site has the approver's browser try it, which sends the cookie along.
  const [{ id }] = (await (await second.request.get(`${url}/api/v1/waivers`)).json()).waivers;
  const form = `<form method="post" action="${url}/api/v1/waivers/${id}/approve"><button>Go</button></form>`;
  const other = await serve(() => ({ status: 200, headers: { 'Content-Type': 'text/html' }, body: form }));
  onTestFinished(() => other.stop());
  await second.goto(other.url);
  await second.getByRole('button').click();
  await shown(second, 'body').toContain("must come from regate's own page");

  await second.goto(`${url}/${addressOf('exceptions')}`);
  await shown(second).toMatch(/waits for approval waiver of pii.*Asked for by first@example.com.*Assessed/);
  expect(await accessibilityProblems(second)).toEqual([]);
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['block']);
  await act(second, 'Approve');
  await shown(second).toMatch(/in force.*Approved by second@example.com/);
  await shown(viewer).toMatch(/mlflow:churn pass/);
  await stage.quiet();
  await act(first, 'Prolong', { Reason: 'Assessed again', 'Lasts for': '90d' });
  await buttons(first).toEqual(['Withdraw…', 'Revoke…']);
  await act(first, 'Withdraw', { Reason: 'Not needed' });
  await buttons(first).toEqual(['Revoke…', 'Prolong…']);
  await stage.quiet();
  await act(first, 'Revoke', { Reason: 'Too long' });
  await shown(viewer).toMatch(/mlflow:churn block/);
  await stage.quiet();

  await act(first, 'Waive', { Reason: 'Only for the release', 'Lasts for': '24s' });
  await shown(first).toContain('waits for approval');
  await second.reload();
  await act(second, 'Approve');
  await shown(viewer).toMatch(/mlflow:churn pass/);
  await shown(viewer).toMatch(/mlflow:churn block/);
  await shown(second).toMatch(
    /expired waiver of pii.*Only for the release.*revoked waiver.*Ended by first@example.com/,
  );
  await stage.quiet();
  const ofOneWaiver = ['Waiver requested', 'Waiver approved', 'Waived'];
  expect(stage.slack.posts.map(({ text }) => text.split(':')[0])).toEqual([
    'Blocked',
    ...ofOneWaiver,
    'Waiver requested',
    'Waiver turned down',
    'Waiver revoked',
    'Blocked',
    ...ofOneWaiver,
    'A waiver lapses soon',
    'Blocked',
  ]);

  await first.goto(`${url}/${addressOf('model', { urn: churn })}`);
  await shown(first, '.timeline').toMatch(
    /The waiver by .* expired at .* Open again: .*Waived by .*, approved by .*revoked the waiver/,
  );

  await first.getByRole('button', { name: 'Sign out' }).click();
  await first.getByRole('link', { name: 'Sign in with' }).waitFor();
  expect((await first.request.get(`${url}/api/v1/models`)).status()).toBe(401);
});

test('an approver confirms a suggested declaration, and can record nothing else that way', async () => {
  const stage = await openStage([...without(base(), churn, 'mlModelProperties'), ...trainedOnMart]);
  const { url } = await watchWithSignIn(stage);
  const page = await signedIn(url, 'first');
  await page.getByRole('button', { name: 'Suggest a declaration' }).click();
  await shown(page, '.declaration').toMatch(/Inputs: snowflake:mart\./);
  const post = (inputs: string[]) =>
    page.request.post(`${url}/api/v1/models/churn/declaration`, {
      data: { inputs },
      headers: { origin: new URL(url).origin },
    });
  expect((await post([column(mart, 'contact')])).status()).toBe(409);

  await act(page, 'Confirm');
  await shown(page).toContain('The declaration is in DataHub');
  await stage.quiet();
  expect((await reportOf(stage, churn)).inputs).toEqual([{ urn: mart, origin: 'property' }]);
  const { stdout } = await runHere(['audit'], { REDIS_URL: stage.redisServer.url });
  expect(stdout).toMatch(/first@example.com +Done: mlflow:churn: declare the inputs/);
});
