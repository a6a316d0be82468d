import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, type Page, chromium } from 'playwright-core';
import { expect } from 'vitest';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const AXE_TAGS = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'];

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program))).find(existsSync);
  const found = process.env.REGATE_CHROMIUM ?? onPath;
  if (!found) throw new Error('Chromium is not on the PATH. Install it, or set REGATE_CHROMIUM to its program.');
  return found;
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] });
}

/** A tab with storage of its own. `problems` gathers script errors, dialogs and what a security policy refused. */
export async function openTab(browser: Browser, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  const problems: string[] = [];
  const requests: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('dialog', (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    void dialog.dismiss();
  });
  page.on('console', (message) => {
    if (/Content.Security.Policy|Trusted ?(Type|HTML|Script)/i.test(message.text())) problems.push(message.text());
  });
  return { page, problems, requests };
}

/** What axe finds against WCAG 2.2 AA and its own best practices, or against the given rules alone. */
export async function accessibilityProblems(page: Page, rules?: string[]): Promise<string[]> {
  if (!(await page.evaluate('window.axe !== undefined'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(`axe.run({
    runOnly: ${JSON.stringify(rules ?? AXE_TAGS)},
    resultTypes: ['violations'],
    preload: false,
  })`);
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

/** The text of some part of the page, for assertions that wait. */
export const shown = (page: Page, selector = 'main') =>
  expect.poll(async () => (await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' '));
