import { z } from 'zod';
import { modelLineage, modelName } from '../../../commands/api/shapes.ts';
import { lineageGraphOf } from '../../../core/gate/lineage-graph.ts';
import { applyOverrides } from '../../../core/gate/overrides.ts';
import { listOf } from '../../../core/support/collections.ts';
import { storedOverrides } from '../../../store/stored-overrides.ts';
import { readVerdicts } from '../../../store/verdicts.ts';
import { WatcherBehind } from '../../../watcher/catch-up.ts';
import { readSyncStatus } from '../../../watcher/status.ts';
import { orNotFound } from '../http-error.ts';
import { defineRoute } from '../route.ts';

export const getLineage = defineRoute({
  id: 'getLineage',
  method: 'get',
  path: '/models/{model}/lineage',
  summary: "A model's lineage as a graph, with what else a view of it needs beside its report",
  need: 'read',
  params: z.object({ model: modelName }),
  answer: modelLineage,
  async handle({ params, watcher: view, signal }) {
    const { state } = view;
    const watcher = await readSyncStatus(state);
    // A half-loaded mirror lacks jobs and siblings, and would show tables as sources that are none.
    if (watcher.rebuilding) throw new WatcherBehind(watcher.reasons);
    const model = await orNotFound(() => view.versionNamed(params.model, signal));
    const [gating, [stored], granted] = await Promise.all([
      view.gating(signal),
      readVerdicts(state, [model]),
      storedOverrides(state),
    ]);
    const graph = await lineageGraphOf(gating, stored?.report ?? { urn: model, gaps: [] });
    const { overrides } = await applyOverrides(
      { checkedAt: new Date(Date.now()).toISOString(), models: listOf(stored?.report) },
      [...gating.policy.breakGlass, ...granted],
      gating,
    );
    return { schemaVersion: 1, watcher, model, graph, overrides, uiUrl: view.uiUrl ?? null } as const;
  },
});
