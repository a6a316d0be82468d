import { randomBytes } from 'node:crypto';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import {
  INGESTED_AT,
  PII,
  column,
  dataset,
  deprecated,
  lineage,
  mlModel,
  model,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { addressOf } from '../../src/reports/page-addresses.ts';
import { accessibilityProblems, shown } from '../support/browser.ts';
import { churn } from '../support/gate.ts';
import { PHONE, inSight, pageOpener } from '../support/page.ts';

const open = pageOpener();
const columns = ['a', 'b', 'c', 'd', 'e'];
const chain = ['source', 'landed', 'cleaned', 'joined', 'mart'].map((name) => dataset(name));
const [source, mart] = [chain[0]!, chain.at(-1)!];
const [sales, risk] = [dataset('sales.ml.features'), dataset('risk.ml.features')];
const keyOf = (name: string) => `pii/column/${column(source, name)}`;

/** `churn` has five findings of one kind, each five tables away, and one of another. Forty more models fill the fleet. */
const estate = () => [
  ...chain.flatMap((urn) => table(urn, columns)),
  ...chain
    .slice(1)
    .map((urn, i) =>
      lineage(urn, [chain[i]!], Object.fromEntries(columns.map((name) => [name, [column(chain[i]!, name)]]))),
    ),
  ...columns.map((name) => tagged(column(source, name), PII)),
  deprecated(source),
  ...model(
    churn,
    columns.map((name) => column(mart, name)),
  ),
  ...[sales, risk].flatMap((urn) => table(urn, ['amount', 'rare'])),
  ...Array.from({ length: 40 }, (_, i) =>
    model(mlModel(`m${10 + i}`), [column(sales, 'amount'), column(risk, 'amount')]),
  ).flat(),
  ...model(mlModel('zeta'), [column(risk, 'rare')]),
];

let stage: Stage;
beforeAll(async () => {
  stage = await Stage.open({
    brokers: inject('brokers'),
    datahub: { topicSuffix: `_${randomBytes(4).toString('hex')}`, indexLagMs: 0 },
  });
  await stage.hub.upsertAll(estate(), { at: INGESTED_AT });
  await stage.hub.indexed();
  await stage.watch({ config: { writeBack: { mode: 'off' } } });
  await stage.quiet();
});
afterAll(() => stage?.close());

const viewOf = (page: Page) =>
  page.locator('.graph-canvas > g').evaluate((layer: SVGGElement) => {
    const { a, e } = layer.transform.baseVal.consolidate()!.matrix;
    return { scale: a, x: e };
  });

test('on a phone the chosen path runs from top to bottom and is in sight, one finger moves the graph, and Fit stays legible', async () => {
  const page = await open(stage, addressOf('model', { urn: churn }), PHONE);
  await page.getByRole('button', { name: /Show path of snowflake:source#a/ }).tap();
  await inSight(page, '.graph-path').toBe(true);
  const steps = page.locator('.graph-path li');
  expect(await steps.allInnerTexts()).toEqual([
    ...chain.map((urn) => `snowflake:${urn.split(',')[1]}#a`),
    'mlflow:churn',
  ]);
  const tops = await steps.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().top));
  expect(tops).toEqual([...new Set(tops)].sort((a, b) => a - b));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  expect(await accessibilityProblems(page)).toEqual([]);

  await page.getByRole('button', { name: 'Fit' }).tap();
  const fitted = await viewOf(page);
  expect(fitted.scale * 12.5).toBeGreaterThanOrEqual(7.5);
  await page.locator('.graph-canvas').scrollIntoViewIfNeeded();
  const y = (await page.locator('.graph-canvas').boundingBox())!.y + 20;
  const screen = await page.context().newCDPSession(page);
  await screen.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x: 300, y }] });
  for (const x of [260, 200])
    await screen.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x, y }] });
  await screen.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
  await expect.poll(async () => Math.round(fitted.x - (await viewOf(page)).x)).toBe(100);
});

test('each step shows its own fix and opens its card, adds nothing to the history, and is the same from a shared link', async () => {
  const page = await open(stage, addressOf('model', { urn: churn }));
  const entries = await page.evaluate(() => history.length);
  const fixes = new Set<string>();
  for (let step = 1; step <= 6; step++) {
    await page.getByRole('button', { name: 'Next path' }).click();
    await shown(page, '.graph-steps').toContain(`${step} of 6`);
    const fix = await page.locator('.remark.chosen dd').first().innerText();
    await shown(page, '.graph-caption').toContain(fix);
    await inSight(page, '.graph-caption').toBe(true);
    fixes.add(fix);
  }
  expect(fixes.size).toBe(6);
  expect(await page.evaluate(() => history.length)).toBe(entries);

  const shared = await open(stage, addressOf('model', { urn: churn, chosen: keyOf('c') }), PHONE);
  await inSight(shared, '.graph-caption').toBe(true);
  await shown(shared, '.graph-caption').toMatch(/source#c .*Fix: .*#c/);
  await shared.getByRole('button', { name: 'Go to its card' }).tap();
  await inSight(shared, '.remark.chosen .remark-top').toBe(true);
});

test('by keyboard, the focus goes to the path and stays with a finding that moves, and Back returns to the same row', async () => {
  const page = await open(stage);
  const focused = () =>
    expect.poll(() =>
      page.evaluate(() => (document.activeElement as HTMLElement).dataset.place ?? document.activeElement!.textContent),
    );
  await page.getByRole('link', { name: 'mlflow:m45' }).focus();
  const top = await page.evaluate(() => scrollY);
  expect(top).toBeGreaterThan(0);
  await page.keyboard.press('Enter');
  await shown(page).toContain('Timeline');
  await page.goBack();
  await focused().toBe('mlflow:m45');
  expect(await page.evaluate(() => scrollY)).toBe(top);

  await page.getByRole('link', { name: 'mlflow:churn' }).press('Enter');
  const button = page.getByRole('button', { name: /Show path of snowflake:source#a/ });
  await button.press('Enter');
  await focused().toBe('lineage');
  await inSight(page, '.graph-bar').toBe(true);

  // The answer is changed so that the other tests keep their estate.
  await button.focus();
  await page.route(/\/models\/[^/?]+$/, async (route) => {
    const json = await (await route.fetch()).json();
    const waiver = { id: 'x', by: 'ana', reason: 'Hashed', expires: '2999-01-01T00:00:00Z' };
    for (const finding of json.model.findings.filter(({ rule }: { rule: string }) => rule === 'pii'))
      Object.assign(finding, { waived: true, blocking: false, waiver });
    json.model.findings.reverse();
    await route.fulfill({ json });
  });
  await page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
  await shown(page, '.remark.chosen').toContain('Waived by ana');
  await focused().toBe(keyOf('a'));
});

test("the matrix tells namesakes apart, finds a column beyond its first models, and shows a tapped cell's answer", async () => {
  const page = await open(stage, addressOf('matrix'), PHONE);
  const rows = () => expect.poll(() => page.locator('tbody th').allTextContents());
  await rows().toEqual(expect.arrayContaining(['risk · features#amount', 'sales · features#amount']));
  await rows().not.toContain('features#rare');
  await page.locator('button.heat').first().tap();
  await shown(page, '.heat-facts').toContain('Read by');
  await inSight(page, '.heat-facts').toBe(true);

  await page.getByLabel('Search columns').fill('rare');
  await rows().toEqual(['features#rare']);
  await page.goto(new URL(addressOf('model', { urn: mlModel('m10') }), page.url()).href);
  await expect
    .poll(() => page.locator('.box-context').allTextContents())
    .toEqual(expect.arrayContaining(['risk · snowflake · ml', 'sales · snowflake · ml']));
});
