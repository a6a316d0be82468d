import type { Route } from '../route.ts';
import { getFindingCause, getGapCause } from './cause.ts';
import { listCauses, listMissingLinks } from './causes.ts';
import { checkModels } from './check.ts';
import { confirmSuggestion, getSuggestion } from './declaration.ts';
import { overrideRoutes, waiverRoutes } from './exceptions.ts';
import { listModels } from './fleet.ts';
import { assessChange } from './impact.ts';
import { getLineage } from './lineage.ts';
import { getMatrix } from './matrix.ts';
import { getMe } from './me.ts';
import { getHistory, getModel } from './models.ts';
import { getWatcher } from './watcher.ts';

export const ROUTES: readonly Route[] = [
  listModels,
  getModel,
  getHistory,
  getLineage,
  listCauses,
  getFindingCause,
  getGapCause,
  listMissingLinks,
  getWatcher,
  getMe,
  getSuggestion,
  confirmSuggestion,
  checkModels,
  assessChange,
  getMatrix,
  ...waiverRoutes,
  ...overrideRoutes,
];
