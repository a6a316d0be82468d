import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import type { Stage } from '../../dev/harness/stage.ts';
import { launchChromium, openTab } from './browser.ts';

export const PHONE = { viewport: { width: 390, height: 740 }, hasTouch: true, isMobile: true };

/** One browser for a file's tests. Gives what opens the page of a stage's watcher, which needs no token. */
export function pageOpener() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());
  return async (stage: Stage, address = '', options?: BrowserContextOptions) => {
    const { page, problems } = await openTab(browser, options);
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(`${stage.watchers[0]!.url}/${address}`);
    await page.getByText('Live', { exact: true }).waitFor();
    return page;
  };
}

/** Whether all of it is within the window, for assertions that wait. */
export const inSight = (page: Page, selector: string) =>
  expect.poll(() =>
    page
      .locator(selector)
      .first()
      .evaluate((element) => {
        const { top, bottom, left, right, height } = element.getBoundingClientRect();
        return height > 0 && top >= -1 && left >= -1 && bottom <= innerHeight + 1 && right <= innerWidth + 1;
      }),
  );
