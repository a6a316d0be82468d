import { randomBytes } from 'node:crypto';
import type { Browser, Page, Route } from 'playwright-core';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import {
  INGESTED_AT,
  PII,
  column,
  columnTagged,
  dataset,
  mlModel,
  model,
  owned,
  record,
  table,
} from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { serve } from '../../dev/services/http-server.ts';
import { addressOf } from '../../src/reports/page-addresses.ts';
import { noteFailingModel } from '../../src/store/backlog.ts';
import { accessibilityProblems, launchChromium, openTab, shown } from '../support/browser.ts';
import { churn, labelled, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { prefixProxy } from '../support/prefix-proxy.ts';

const TOKEN = 'a-token-for-the-page-0123';
const SCRIPT = '<script>alert`1`</script>';
const IMAGE = '<img src=x onerror=alert`2`>';
const [odd, missing, oddModel] = [dataset('odd'), dataset(SCRIPT), mlModel(IMAGE)];
const [oddTeam, rawTeam] = ['urn:li:corpGroup:odd', 'urn:li:corpGroup:ingest'];

/** `churn` passes, `spender` is unknown, and one model is blocked by a column that is named like a script. */
const estate = () => [
  ...base(),
  owned(raw, rawTeam),
  ...model(mlModel('spender'), [column(mart, 'contact'), missing], labelled(column(mart, 'spend'))),
  ...table(odd, [SCRIPT]),
  columnTagged(odd, SCRIPT, PII),
  ...model(oddModel, [column(odd, SCRIPT)]),
  owned(oddModel, oddTeam),
  owned(odd, oddTeam),
  record(oddTeam, 'corpGroupInfo', { displayName: SCRIPT, admins: [], members: [], groups: [] }),
];

let stage: Stage;
let browser: Browser;
let proxy: Awaited<ReturnType<typeof prefixProxy>>;

beforeAll(async () => {
  [stage, browser, proxy] = await Promise.all([
    Stage.open({
      brokers: inject('brokers'),
      datahub: { topicSuffix: `_${randomBytes(4).toString('hex')}`, indexLagMs: 0 },
    }),
    launchChromium(),
    prefixProxy('/tools/regate', () => stage.watchers[0]!.url!),
  ]);
  await stage.hub.upsertAll(estate(), { at: INGESTED_AT });
  await stage.hub.indexed();
  await stage.watch({
    config: { writeBack: { mode: 'off' } },
    variables: { REGATE_API_TOKEN: TOKEN, REGATE_PUBLIC_URL: proxy.url },
  });
  await stage.quiet();
});

afterAll(async () => {
  proxy?.stop();
  await Promise.all([browser?.close(), stage?.close()]);
});

/** Whatever a test does in it, the tab must break no policy, and ask nothing of another host. */
async function visit(address: string, homes = [`${proxy.url}/`]) {
  const { page, problems, requests } = await openTab(browser);
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
    expect(requests.filter((url) => !homes.some((home) => url.startsWith(home)) || url.includes(TOKEN))).toEqual([]);
  });
  await page.goto(new URL(address, homes[0]).href);
  return { page, requests };
}

async function signIn(page: Page, token = TOKEN) {
  await page.getByLabel('API token').fill(token);
  await page.keyboard.press('Enter');
}

async function signedIn(address = '') {
  const tab = await visit(address);
  await signIn(tab.page);
  await tab.page.getByText('Live', { exact: true }).waitFor();
  return tab;
}

const models = (page: Page) => expect.poll(() => page.locator('td.lead a').allTextContents());
const rowOfChurn = (page: Page) => shown(page, 'tr:has-text("mlflow:churn")');

test('the page asks for the token, keeps it for the tab alone, and forgets it on signing out', async () => {
  const { page } = await visit(addressOf('model', { urn: churn }));
  await signIn(page, 'not-the-right-token');
  await shown(page, '[role=alert]').toContain('Wrong token');
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
  expect(await accessibilityProblems(page)).toEqual([]);

  await signIn(page);
  await shown(page).toMatch(/mlflow:churn pass/);
  await page.reload();
  await shown(page).toMatch(/mlflow:churn pass/);
  expect(await page.evaluate('[localStorage.length, document.cookie]')).toEqual([0, '']);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await shown(page).toContain('needs its token');
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
  expect(await page.content()).not.toContain('mlflow');
});

test("a change in the catalog appears with no reload, and its alert's link tells what broke, and later that it is over", async () => {
  const { page: fleet, requests } = await signedIn();
  const { page: ofModel } = await signedIn(addressOf('model', { urn: churn }));
  await rowOfChurn(fleet).toMatch(/^ ?pass/);
  await shown(fleet, '.counts').toMatch(/block 1 .* unknown 1 .* warn 0 .* pass 1 Nothing open/);

  await stage.hub.upsert(raw, amountIsPii.aspect, amountIsPii.value, { actor: 'urn:li:corpuser:steward' });
  await rowOfChurn(fleet).toMatch(/^ ?block .*pii blocks/);
  await shown(fleet, '.counts').toMatch(/block 2 .* pass 0 /);
  await shown(ofModel).toMatch(/mlflow:churn block.*raw#amount.*Timeline.*steward/);

  const alert = () => JSON.stringify(stage.slack.posts.find(({ text }) => text.includes('raw#amount'))?.blocks);
  await expect.poll(alert).toContain('Open in regate');
  const linkTo = (text: string) => new RegExp(`<([^<|]+)\\|${text}>`).exec(alert())![1]!.replaceAll('&amp;', '&');
  expect(linkTo('mlflow:churn')).toBe(ofModel.url());
  await ofModel.goto(linkTo('Open in regate'));
  await shown(ofModel).toMatch(
    /pii at snowflake:raw#amount.*is labelled PII.*steward changed.*1 blocked by it Whom to ask ingest .*block mlflow:churn/,
  );

  await stage.hub.upsertAll([amountIsClean]);
  await shown(ofModel).toMatch(/No model has this open now resolved for 1 model.*mlflow:churn/);
  await rowOfChurn(fleet).toMatch(/^ ?pass/);
  expect(requests.filter((url) => url.endsWith('page.js'))).toHaveLength(1);
});

test('names like script tags stay text in every view, and axe finds nothing in light or dark', async () => {
  const { page } = await signedIn();
  const expectText = async (...texts: string[]) => {
    for (const text of texts) await shown(page).toContain(text);
    await expect.poll(() => page.locator('[aria-busy=true]').count()).toBe(0);
    expect(await page.locator('main script, main img').count()).toBe(0);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      expect(
        await accessibilityProblems(page, colorScheme === 'dark' ? ['color-contrast'] : undefined),
        `${page.url()} in ${colorScheme}`,
      ).toEqual([]);
    }
  };
  const follow = (name: string | RegExp) => page.getByRole('link', { name }).first().click();

  await expectText(IMAGE, SCRIPT);
  await follow('Root causes');
  await expectText('Models hit', `pii at snowflake:odd#${SCRIPT}`);
  await follow(/pii at/);
  await expectText(`snowflake:odd#${SCRIPT} is labelled PII`, IMAGE);
  await follow(/<img/);
  await expectText('Timeline', `odd#${SCRIPT}`, IMAGE);
  expect(await page.title()).toContain(IMAGE);
  await follow('Coverage');
  await expectText(`never-ingested at snowflake:${SCRIPT}`);
  await follow(/never-ingested/);
  await expectText('What is missing', SCRIPT, 'mlflow:spender');
  await follow('Leakage matrix');
  await expectText(`#${SCRIPT}`, 'none-found');
  expect(await page.locator('main').innerText()).not.toMatch(/safe/i);
});

test('it works by keyboard alone, and the address holds each filter and choice', async () => {
  const { page } = await signedIn();
  const { keyboard } = page;
  const focused = () => page.evaluate<string>('document.activeElement.ariaLabel ?? document.activeElement.textContent');
  const tabTo = async (name: RegExp, key = 'Tab') => {
    for (let presses = 0; presses < 40; presses++) {
      await keyboard.press(key);
      if (name.test(await focused())) return;
    }
    throw new Error(`${key} never reaches ${name}`);
  };
  const query = () => expect.poll(() => Object.fromEntries(new URL(page.url()).searchParams));

  await models(page).toHaveLength(3);
  await tabTo(/^ ?unknown/);
  await keyboard.press('Space');
  await models(page).toEqual(['mlflow:spender']);
  await query().toEqual({ verdict: 'unknown' });
  await tabTo(/Search models/);
  await keyboard.type('churn');
  await shown(page).toContain('No model matches');
  await query().toEqual({ verdict: 'unknown', q: 'churn' });

  await page.goBack();
  await models(page).toEqual(['mlflow:spender']);
  expect(await page.getByLabel('Search models').inputValue()).toBe('');
  await page.goBack();
  await models(page).toHaveLength(3);
  await tabTo(/Filter by owner/);
  await keyboard.press('End');
  await query().toEqual({ owner: oddTeam });
  await models(page).toEqual([`mlflow:${IMAGE}`]);

  await tabTo(/<img/);
  await keyboard.press('Enter');
  await shown(page).toContain('Timeline');
  expect(await page.evaluate('document.activeElement.tagName')).toBe('MAIN');
  await tabTo(/Show path/);
  await keyboard.press('Enter');
  await query().toEqual({ view: 'model', urn: oddModel, chosen: `pii/column/${column(odd, SCRIPT)}` });

  await tabTo(/Leakage matrix/, 'Shift+Tab');
  await keyboard.press('Enter');
  await page.getByRole('grid').waitFor();
  await tabTo(/^direct$/);
  await keyboard.press('Enter');
  await shown(page, '.heat-side').toMatch(
    /direct\. The input is the label.*Read by mlflow:churn Predicted by mlflow:spender/,
  );
  await keyboard.press('ArrowRight');
  await keyboard.press('Enter');
  expect(await focused()).toBe('none-found, in use');
  await query().toMatchObject({ feature: column(mart, 'spend'), label: expect.stringContaining('churned') });
});

const colourOfPass = (page: Page) =>
  page.evaluate('getComputedStyle(document.querySelector(".counts .tone-pass .mark")).color');

test('a model that cannot be checked is named, and the page is not live meanwhile', async () => {
  const { page } = await signedIn();
  const green = await colourOfPass(page);
  const state = await stateOf(stage.installation);
  await noteFailingModel(state, churn);
  onTestFinished(() => new Damage(state).forgetFailing());
  await page.reload();
  await shown(page, '.page-notices').toMatch(/1 model could not be checked.*mlflow:churn/);
  await shown(page, '.currency').toMatch(/^ ?Partly out of date/);
  expect(await colourOfPass(page)).not.toBe(green);
});

test('back in the tab, it is not live until what is on show has been read again', async () => {
  const { page } = await signedIn();
  await models(page).toHaveLength(3);
  const green = await colourOfPass(page);
  const held: Route[] = [];
  await page.route(/\/models\?/, (route) => void held.push(route));
  const heard = page.waitForResponse(/\/watcher$/);
  await page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
  await (await heard).finished();
  await expect.poll(() => held.length).toBe(1);
  expect(await page.locator('.currency').innerText()).toContain('Connecting');
  expect(await colourOfPass(page)).not.toBe(green);

  await held[0]!.continue();
  await page.unroute(/\/models\?/);
  await shown(page, '.currency').toContain('Live');
});

test('a matrix against every label that fails is worked out again only when asked', async () => {
  const { page, requests } = await signedIn();
  const asked = () => requests.filter((url) => url.includes('/v1/matrix')).length;
  await page.route(/\/v1\/matrix/, (route) => route.fulfill({ status: 503, json: { error: 'Too slow.' } }));
  await page.clock.install();
  await page.goto(`${proxy.url}/${addressOf('matrix', { labels: 'all' })}`);
  await shown(page).toContain('Too slow.');
  for (let rounds = 0; rounds < 2; rounds++) {
    await page.clock.fastForward(16_000);
    await Promise.all([
      page.waitForResponse(/\/models\?/),
      page.evaluate('document.dispatchEvent(new Event("visibilitychange"))'),
    ]);
    await shown(page, '.currency').toContain('Live');
  }
  expect(asked()).toBe(1);
  await page.getByRole('button', { name: 'Try again' }).click();
  await expect.poll(asked).toBe(2);
});

test('an override stops counting the moment it expires, with no word from the watcher', async () => {
  const { page } = await signedIn();
  await page.clock.install();
  const expires = new Date(Date.now() + 3_600_000).toISOString();
  const override = { model: churn, status: 'applied', by: 'ana', reason: 'Launch', expires, uncovered: [] };
  await page.route(/\/lineage$/, (route) => route.fulfill({ json: { overrides: [override] } }));
  await page.goto(`${proxy.url}/${addressOf('model', { urn: churn })}`);
  await shown(page, '.model-override').toContain('override applied');
  await page.clock.fastForward(3_600_000);
  await shown(page, '.model-override').toMatch(/override expired.*does not count/);
});

test('the timeline leads to older changes, and back', async () => {
  const { page } = await signedIn();
  await page.route(/\/history\?/, (route) => route.continue({ url: `${route.request().url()}&limit=2` }));
  await page.goto(`${proxy.url}/${addressOf('model', { urn: churn })}`);
  await shown(page, '.timeline').toMatch(/block → ?pass.*pass → ?block(?!.*First check)/);
  await page.getByRole('link', { name: 'Older changes' }).click();
  await shown(page, '.timeline').toMatch(/^[^→]*First check/);
  expect(await page.getByRole('link', { name: 'Older changes' }).count()).toBe(0);
  await page.getByRole('link', { name: 'Latest changes' }).click();
  await shown(page, '.timeline').toMatch(/block → ?pass/);
});

test('cut off, it says so and shows nothing green; back, it shows what it missed', async () => {
  const { page } = await signedIn();
  await rowOfChurn(page).toMatch(/^ ?pass/);
  const green = await colourOfPass(page);

  proxy.cut();
  onTestFinished(() => proxy.mend());
  await shown(page, '.page-notices').toMatch(/Disconnected.*may be out of date/);
  await shown(page, '.currency').toMatch(/^ ?Disconnected/);
  expect(await colourOfPass(page)).not.toBe(green);
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.diffs.at(-1)).toMatchObject({ model: churn, after: 'block' });
  await rowOfChurn(page).toMatch(/^ ?pass/);

  proxy.mend();
  await rowOfChurn(page).toMatch(/^ ?block/);
  await shown(page, '.currency').toContain('Live');
  await shown(page).not.toMatch(/Disconnected|out of date/);
});

test('without a token, a link from another site opens the page but not the API, and a watcher that is behind says so', async () => {
  const [server] = await Promise.all([stage.watch({ args: ['--role', 'server'] }), stage.watchers[0]!.stop()]);
  await expect.poll(async () => server.url && (await fetch(`${server.url}/readyz`)).status).toBe(200);
  const links = `<a href="${server.url}/?view=coverage">page</a> <a href="${server.url}/api/v1/models">API</a>`;
  const chat = await serve(() => ({ status: 200, headers: { 'Content-Type': 'text/html' }, body: links }));
  onTestFinished(() => chat.stop());
  const { page } = await visit('', [chat.url.replace('127.0.0.1', 'localhost'), server.url!]);

  await page.getByText('API').click();
  await shown(page, 'body').toContain('to no proxy or other site');
  await page.goBack();
  await page.getByText('page').click();
  await shown(page).toMatch(/may be out of date.*no process runs the role consumer.*never-ingested/);
  await shown(page, '.currency').toMatch(/^ ?Behind/);
});
