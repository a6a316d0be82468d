import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { PII, column, dataset, mlModel, model, table, tagged } from '../../dev/harness/estate.ts';
import { accessibilityProblems, launchChromium, openTab } from '../support/browser.ts';
import { scratchFile } from '../support/gate.ts';
import { SCRIPT_NAME, checkAsHtml, markedUp } from '../support/html-report.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

async function openReport(
  args: string[],
  options: BrowserContextOptions,
  records = [...markedUp(), ...model(mlModel('bare'))],
) {
  const { stdout } = await checkAsHtml(records, args, { DATAHUB_UI_URL: 'https://hub.example.com' });
  const url = pathToFileURL(scratchFile('report.html', stdout)).href;
  const { page, problems, requests } = await openTab(browser, { offline: true, ...options });
  onTestFinished(() => page.close());
  await page.goto(url);
  return { page, expectQuiet: () => expect({ problems, requests }).toEqual({ problems: [], requests: [url] }) };
}

const litColumns = (page: Page) => page.locator('.column.lit > title').allTextContents();

test('with scripts off, the graph is plain SVG and the paths are text', async () => {
  const { page, expectQuiet } = await openReport(['churn'], { javaScriptEnabled: false });
  const graph = page.getByRole('img', { name: /Lineage of mlflow:churn/ });
  expect(await graph.locator('.box-title').allTextContents()).toEqual(expect.arrayContaining(['raw', 'mart', 'churn']));
  expect((await graph.locator('.line-broken').first().boundingBox())!.width).toBeGreaterThan(0);
  expect(await page.locator('.hops').nth(1).getByRole('link').allInnerTexts()).toEqual([
    `snowflake:raw#${SCRIPT_NAME}`,
    'snowflake:mart#spend',
    'mlflow:churn',
  ]);
  expect(await page.getByRole('button').count()).toBe(0);
  expectQuiet();
});

test('with scripts on, a finding lights its path, a group opens, and the graph pans and zooms', async () => {
  const { page, expectQuiet } = await openReport(['churn'], { viewport: { width: 1280, height: 800 } });
  const graph = page.getByRole('group', { name: /Lineage of mlflow:churn/ });
  const view = () =>
    graph.locator('> g').evaluate((layer: SVGGElement) => {
      const { a, e, f } = layer.transform.baseVal.consolidate()!.matrix;
      return { scale: a, x: e, y: f };
    });

  await page.getByRole('button', { name: /Show path of snowflake:raw/ }).press('Enter');
  await expect.poll(() => litColumns(page)).toEqual(['spend', SCRIPT_NAME]);
  expect(await page.locator('.line.lit').count()).toBe(2);
  expect(await page.locator('script, img').count()).toBe(2);
  expect(await accessibilityProblems(page)).toEqual([]);
  await graph.locator('.column-name', { hasText: 'phone' }).click();
  await expect.poll(() => litColumns(page)).toEqual(['contact', 'phone']);
  await page.getByRole('button', { name: 'Next path' }).press('Enter');
  await expect.poll(() => litColumns(page)).toEqual(['spend', SCRIPT_NAME]);
  await page.keyboard.press('Escape');
  await expect.poll(() => litColumns(page)).toEqual([]);

  const fitted = await view();
  await graph.press('+');
  const near = await view();
  expect(near.scale).toBeGreaterThan(fitted.scale);
  await graph.press('ArrowRight');
  expect((await view()).x).toBeLessThan(near.x);
  await page.getByRole('button', { name: 'Zoom out' }).click();
  expect((await view()).scale).toBeCloseTo(fitted.scale);
  await page.getByRole('button', { name: 'Fit' }).click();
  const whole = await view();

  const { x, y } = (await graph.boundingBox())!;
  await page.mouse.move(x + 10, y + 100);
  await page.mouse.down();
  await page.mouse.move(x + 60, y + 120);
  await page.mouse.up();
  expect((await view()).x).toBeCloseTo(whole.x + 50, 1);
  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -100);
  await page.keyboard.up('Control');
  await expect.poll(async () => (await view()).scale).toBeGreaterThan(whole.scale);

  // The wheel alone is the page's.
  const [zoomed, scrolled] = [await view(), await page.evaluate(() => scrollY)];
  await page.mouse.wheel(0, 60);
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(scrolled);
  expect(await view()).toEqual(zoomed);

  const tables = await graph.locator('.box-table').count();
  await graph.press('Tab');
  await page.keyboard.press('Enter');
  await expect.poll(() => graph.locator('.box-table').count()).toBe(tables + 8);
  expect(await graph.evaluate((svg) => svg === document.activeElement)).toBe(true);
  await page.getByRole('button', { name: 'Fold again' }).click();
  await expect.poll(() => graph.locator('.box-table').count()).toBe(tables);
  expectQuiet();
});

test('several models fit a narrow, dark window, each with a graph of its own', async () => {
  const { page, expectQuiet } = await openReport(['--all'], {
    colorScheme: 'dark',
    viewport: { width: 380, height: 800 },
  });
  await expect.poll(() => page.getByRole('group', { name: /Lineage of/ }).count()).toBe(2);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  expect(await accessibilityProblems(page)).toEqual([]);
  await page.getByRole('table').getByRole('link', { name: 'mlflow:bare' }).click();
  expect(await page.locator(':target h2').innerText()).toBe('mlflow:bare');
  expectQuiet();
});

test('on paper it has every finding and the whole graph, and with --full every root cause', async () => {
  const wide = dataset('wide');
  const names = Array.from({ length: 16 }, (_, i) => `c${i}`);
  const inputs = names.map((name) => column(wide, name));
  const records = [
    ...table(wide, names),
    ...inputs.map((urn) => tagged(urn, PII)),
    ...model(mlModel('reader'), inputs),
    ...model(mlModel('bare')),
  ];
  const { page } = await openReport(['--all', '--full'], { viewport: { width: 400, height: 800 } }, records);
  await expect.poll(() => page.locator('.graph-canvas').count()).toBe(2);
  expect(await page.locator('section:has-text("Root causes") li').count()).toBe(16);

  await page.locator('.graph-canvas').first().press('ArrowRight');
  await page.evaluate('dispatchEvent(new Event("beforeprint"))');
  await page.emulateMedia({ media: 'print' });
  const printed = (cards: Element[]) => cards.filter((card) => card.checkVisibility()).length;
  expect(await page.locator('.remark:has-text("pii/column")').evaluateAll(printed)).toBe(16);
  const cutOff = await page.locator('.graph-canvas .box').evaluateAll((boxes: SVGGElement[]) =>
    boxes.filter((box) => {
      const [own, frame] = [box.getBoundingClientRect(), box.ownerSVGElement!.getBoundingClientRect()];
      return own.left < frame.left || own.right > frame.right || own.top < frame.top || own.bottom > frame.bottom;
    }),
  );
  expect(cutOff).toEqual([]);
});
