import { checkAtServer, impactAtServer, matrixAtServer, versionAtServer } from '../../commands/api/client.ts';
import { withWatcherVerdicts } from '../../commands/check/watcher-verdicts.ts';
import { type CatalogOptions, type OpenCatalog, openCatalog, withMemory } from '../../commands/common/open-catalog.ts';
import { assessImpactIn } from '../../commands/impact/impact.ts';
import type { Operation } from '../../commands/impact/operation.ts';
import type { ImpactReport } from '../../commands/impact/report.ts';
import { type Matrix, buildMatrix } from '../../commands/matrix/build-matrix.ts';
import { type CheckReport, checkModels } from '../../core/gate/check-models.ts';
import { findModel } from '../../core/gate/find-model.ts';

/** What answers one call of a tool: a gate in this process, or a running watcher. No names means all models in scope. */
export interface Judge {
  check(names: readonly string[]): Promise<CheckReport>;
  /** The one version that a name means. */
  version(name: string): Promise<string>;
  impact(operations: Operation[]): Promise<ImpactReport>;
  matrix(names: readonly string[]): Promise<Matrix>;
  /** The catalog itself, for what a watcher does not answer. */
  open(): Promise<OpenCatalog>;
}

export function judgeHere(options: CatalogOptions, warn: (message: string) => void): Judge {
  let opening: Promise<OpenCatalog> | undefined;
  const open = (): Promise<OpenCatalog> => (opening ??= openCatalog(options, warn));
  return {
    open,
    async check(names) {
      const opened = await open();
      return withWatcherVerdicts(await checkModels({ ...opened, names, all: names.length === 0 }), opened);
    },
    async version(name) {
      const opened = await open();
      return findModel(opened, opened.catalog.models(), name);
    },
    impact: async (operations) => assessImpactIn(await open(), { kind: 'operations', operations }),
    async matrix(names) {
      const opened = await open();
      return buildMatrix({ ...withMemory(opened), models: opened.catalog.models(), names });
    },
  };
}

export function judgeAtServer(server: string, warn: (message: string) => void): Judge {
  return {
    open: () => openCatalog({}, warn),
    check: (names) => checkAtServer(server, { models: names, all: names.length === 0 }),
    version: (name) => versionAtServer(server, name),
    impact: (operations) => impactAtServer(server, operations),
    matrix: (names) => matrixAtServer(server, names, warn),
  };
}
