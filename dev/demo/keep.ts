import { spawn } from 'node:child_process';
import { noteCoverage } from '../../src/store/coverage-trend.ts';
import { INGESTED_AT } from '../harness/estate.ts';
import type { Stage } from '../harness/stage.ts';
import { stateOf } from '../harness/stored.ts';
import { badDay, paymentsIncident, rollout } from './fleet.ts';
import type { Narrator } from './story.ts';

const CHANGE_EVERY_S = 20;

/** Gives the page something to show, and keeps it changing until the process is told to end. */
export async function keepRunning(stage: Stage, say: Narrator): Promise<void> {
  const { hub } = stage;
  const [watcher] = stage.watchers;
  if (!watcher?.url) throw new Error('The demo went wrong: the watcher serves no page.');

  say.chapter('5. More models are ingested, and the tag is back. Have a look.');
  say.line('Column lineage is switched on table by table, which gives coverage its trend.');
  const state = await stateOf(stage.installation);
  for (const records of rollout) {
    await hub.upsertAll(records, { at: INGESTED_AT });
    await hub.indexed();
    await stage.quiet();
    await noteCoverage(state);
  }
  for (const { urn, aspect, value } of badDay)
    await hub.upsert(urn, aspect, value, { actor: 'urn:li:corpuser:data-steward' });
  await stage.quiet();

  // By then the harness, whose listeners come first, has ended every process and removed their folders.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      console.log('\nAll stopped.');
      process.exit(0);
    });
  }
  say.line(`The page: ${watcher.url}/`);
  say.line(
    `Every ${CHANGE_EVERY_S} s an incident is raised or resolved, and the page follows. Ctrl-C stops everything.`,
  );
  say.line(`In another terminal: DATAHUB_GMS_URL=${hub.url} npx regate check --all`);
  openInBrowser(`${watcher.url}/`);

  let isActive = false;
  const changing = setInterval(() => {
    hub.upsertAll([paymentsIncident((isActive = !isActive))]).catch(console.error);
  }, CHANGE_EVERY_S * 1000);
  await watcher.exitCode;
  clearInterval(changing);
  throw new Error(`The watcher has ended. ${watcher.errors.at(-1) ?? ''}`);
}

/** Where there is no browser, the printed address has to do. */
function openInBrowser(url: string): void {
  const program = process.env['BROWSER'] || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  if (program === 'none') return;
  spawn(program, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
