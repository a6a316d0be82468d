import { z } from 'zod';
import { count, hidden, schemaVersion, text, texts, watcherSight } from '../../../commands/api/shapes.ts';
import { failingModels } from '../../../store/backlog.ts';
import { readHidden } from '../../../store/hidden.ts';
import { countOverdue } from '../../../store/overdue.ts';
import { readSyncStatus } from '../../../watcher/status.ts';
import { defineRoute } from '../route.ts';

const OVERDUE_AFTER_S = 30;
const MAX_NAMED = 5;

const answer = z.object({
  schemaVersion,
  watcher: watcherSight,
  hidden: z.array(hidden),
  gates: z
    .object({
      failing: count.describe('Models whose last gate failed.'),
      failingModels: texts.describe(`The ${MAX_NAMED} that have failed for longest.`),
      overdue: count.describe(`Models that have waited more than ${OVERDUE_AFTER_S} s for their turn.`),
    })
    .describe('Their verdicts may be out of date even while the watcher is current.'),
  uiUrl: text.nullable().describe("The address of DataHub's UI, if the watcher was given it."),
});

export type WatcherAnswer = z.output<typeof answer>;

export const getWatcher = defineRoute({
  id: 'getWatcher',
  method: 'get',
  path: '/watcher',
  summary: 'How current the watcher is; cheap enough to ask every few seconds',
  need: 'read',
  answer,
  async handle({ watcher: view }) {
    const { state } = view;
    const [sync, unlisted, overdue, failing] = await Promise.all([
      readSyncStatus(state),
      readHidden(state),
      countOverdue(state, Date.now() - 1000 * OVERDUE_AFTER_S),
      failingModels(state),
    ]);
    const gates = { failing: failing.length, failingModels: failing.slice(0, MAX_NAMED), overdue };
    const withheld = unlisted.map(({ type }) => type);
    return {
      schemaVersion: 1,
      watcher: { ...sync, withheld },
      hidden: unlisted,
      gates,
      uiUrl: view.uiUrl ?? null,
    } as const;
  },
});
