import type { Settings } from './deployment-settings.ts';
import type { ColumnFact, ColumnShape } from './table-facts.ts';

export interface DatedSchema {
  /** When DataHub recorded it, or 0 where nothing says. */
  since: number;
  columns: ColumnShape[];
}

/** How things were, which current facts cannot say. A baseline never changes, so reading one subscribes to nothing. */
export interface Baselines {
  /** The schema in force at that time or, if none is known, the first one known after it. */
  schemaAt(dataset: string, time: number): Promise<DatedSchema | undefined>;
  /** A deployment's settings when it first served this model. If none are known yet, `current` becomes them. */
  firstSettings(model: string, deployment: string, current?: Settings): Promise<Settings | undefined>;
}

export function shapesOf(columns: readonly ColumnFact[]): ColumnShape[] {
  return columns.map(({ path, type, nativeType, nullable }) => ({ path, type, nativeType, nullable }));
}

/** For a reader that needs no past. */
export const NO_HISTORY = {
  schemaAt: (): Promise<undefined> => Promise.resolve(undefined),
  firstSettings: (): Promise<undefined> => Promise.resolve(undefined),
};
