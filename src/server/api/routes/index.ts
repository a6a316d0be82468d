import type { Route } from '../route.ts';
import { checkModels } from './check.ts';
import { overrideRoutes, waiverRoutes } from './exceptions.ts';
import { assessChange } from './impact.ts';
import { getLineage } from './lineage.ts';
import { getMatrix } from './matrix.ts';
import { getHistory, getModel, listModels } from './models.ts';

export const ROUTES: readonly Route[] = [
  listModels,
  getModel,
  getHistory,
  getLineage,
  checkModels,
  assessChange,
  getMatrix,
  ...waiverRoutes,
  ...overrideRoutes,
];
