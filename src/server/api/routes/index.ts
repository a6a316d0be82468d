import type { Route } from '../route.ts';
import { checkModels } from './check.ts';
import { overrideRoutes, waiverRoutes } from './exceptions.ts';
import { assessChange } from './impact.ts';
import { getMatrix } from './matrix.ts';
import { getHistory, getModel, listModels } from './models.ts';

export const ROUTES: readonly Route[] = [
  listModels,
  getModel,
  getHistory,
  checkModels,
  assessChange,
  getMatrix,
  ...waiverRoutes,
  ...overrideRoutes,
];
