import { loadPolicy } from '../../config/policy/load.ts';
import { SetupError } from '../../core/support/errors.ts';
import { type CatalogOptions, type OpenCatalog, openCatalog } from '../common/open-catalog.ts';
import { type ImpactRequest, type ProposedChange, assessImpact } from './assess.ts';
import { readChangeFile } from './change-file.ts';
import { FileDownstream } from './file-downstream.ts';
import { GmsDownstream } from './gms-downstream.ts';
import { type Operation, parseOperations } from './operation.ts';
import { editsOfRecords } from './record-edits.ts';
import type { ImpactReport } from './report.ts';

/** The options of `regate impact`. Give either `change` or `candidatePolicy`. */
export interface ImpactOptions extends CatalogOptions {
  /** Operations, or the path of a file that holds those or DataHub metadata. */
  change?: string | readonly Operation[];
  /** A file, or the pack `default` or `strict`. */
  candidatePolicy?: string;
  /** The rules of which any new finding stops the change, blocking or not. */
  stopOn?: readonly string[];
  onProgress?: (done: number, total: number) => void;
  onWarning?: (message: string) => void;
}

/** Says what a change would break, and writes nothing. Rejects with a `SetupError` where the command would exit with 2. */
export async function impact(options: ImpactOptions): Promise<ImpactReport> {
  const proposeTo = await readProposal(options);
  const opened = await openCatalog(options, options.onWarning ?? (() => {}));
  return assessImpactIn(opened, await proposeTo(opened), options.onProgress, options.stopOn);
}

export async function assessImpactIn(
  opened: OpenCatalog,
  change: ProposedChange,
  onProgress?: ImpactRequest['onProgress'],
  stopOn?: readonly string[],
): Promise<ImpactReport> {
  const { catalog, source, policy, policyHash, memory, now, from, unlisted } = opened;
  const files = from && new FileDownstream(from, catalog);
  const downstream = files ?? new GmsDownstream(await opened.gmsSettings());
  const datasets = files && ((): Promise<string[]> => files.datasets());
  const models = catalog.models();
  return assessImpact({
    change,
    catalog,
    models,
    downstream,
    datasets,
    unlisted,
    source,
    policy,
    policyHash,
    memory,
    now,
    onProgress,
    stopOn,
  });
}

/** Before the catalog is opened, so that a slip in the change is told at once. */
async function readProposal({
  change,
  candidatePolicy,
}: ImpactOptions): Promise<(opened: OpenCatalog) => ProposedChange | Promise<ProposedChange>> {
  if ((change === undefined) === (candidatePolicy === undefined))
    throw new SetupError('Give either a change with --change, or a policy to try with --candidate-policy.');
  if (change === undefined) {
    const { policy, hash: policyHash } = await loadPolicy(candidatePolicy);
    return () => ({ kind: 'policy', policy, policyHash });
  }
  const read = typeof change === 'string' ? await readChangeFile(change) : { operations: parseOperations(change) };
  if ('operations' in read) return () => ({ kind: 'operations', operations: read.operations });
  return async (opened) => ({
    kind: 'metadata',
    edits: await editsOfRecords(read.path, read.records, opened.files ?? (await opened.connect()), opened.projection),
  });
}
