import { z } from 'zod';
import { watcherCurrency } from '../../../mirror/currency.ts';
import { defineRoute } from '../route.ts';
import { schemaVersion, text, watcherSight } from '../shapes.ts';

const answer = z.object({
  schemaVersion,
  watcher: watcherSight,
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
    const [currency, withheld] = await Promise.all([watcherCurrency(view.state), view.withheld()]);
    return { schemaVersion: 1, watcher: { ...currency, withheld }, uiUrl: view.uiUrl ?? null } as const;
  },
});
