import { checkAtServer, impactAtServer, matrixAtServer, versionAtServer } from '../../commands/check-at-server.ts';
import { assessImpactIn } from '../../commands/impact.ts';
import { type CatalogOptions, type OpenCatalog, openCatalog, withMemory } from '../../commands/open-catalog.ts';
import { withWatcherVerdicts } from '../../commands/watcher-verdicts.ts';
import { type CheckReport, checkModels } from '../../gate/check-models.ts';
import { findModel } from '../../gate/find-model.ts';
import type { Operation } from '../../gate/impact/operation.ts';
import type { ImpactReport } from '../../gate/impact/report.ts';
import { type Matrix, buildMatrix } from '../../gate/matrix/build-matrix.ts';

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
      return withWatcherVerdicts(await checkModels({ ...opened, names, all: names.length === 0 }), opened, warn);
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
