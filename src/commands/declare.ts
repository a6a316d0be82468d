import { z } from 'zod';
import { columnUrn, shortName } from '../datahub/urn.ts';
import { type WrittenDeclaration, declarationShape, readDeclarationFile } from './declaration-file.ts';
import { CatalogReader } from '../facts/catalog.ts';
import { checkLinks, checkedTargets } from '../gate/check-declaration.ts';
import { policyDeclarationOf } from '../gate/trace-model.ts';
import { findModel } from '../gate/find-model.ts';
import { parseOptions, sharedOptions } from './library-options.ts';
import { openCatalog } from './open-catalog.ts';
import { openEditor } from './open-editor.ts';
import type { Policy } from '../policy/policy.ts';
import type { WriteReport } from '../reports/write-back.ts';
import { type CheckedDeclaration, declarationEdits } from '../sinks/datahub/declaration-edits.ts';
import { sortedUnique } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { mapping } from '../support/schemas.ts';

/** The options of `regate declare`. A part that is left out stays as it is in DataHub. */
export interface DeclareOptions {
  /** A YAML or JSON file with any of the next seven keys. Those given here take the place of the file's. */
  file?: string;
  /** A URN or an unambiguous name. */
  model?: string;
  /** Every column or table that the model reads: URNs, `platform:name#column` or `platform:name`. */
  inputs?: readonly string[];
  /** The column that it predicts. */
  label?: string;
  /** URNs, added to those that the model has. So are the next two. */
  features?: readonly string[];
  trainingRun?: string;
  deployments?: readonly string[];
  /** What its deployments should be set to. */
  deploymentSettings?: Record<string, unknown>;
  /** Without it, nothing is written. */
  confirm?: boolean;
  /** Metadata files, to be read in place of a server in a dry run. */
  from?: readonly string[];
  /** In place of the server that the variables or the configuration file name. */
  datahub?: { url: string; token?: string };
  /** A file, or the pack `default` or `strict`. */
  policy?: string;
  /** The configuration file. */
  config?: string;
  /** Told of what would keep the declaration from counting, or from lasting. */
  onWarning?: (message: string) => void;
}

/** What `declare --format json` prints. */
export interface DeclareReport extends WriteReport {
  schemaVersion: 1;
  model: string;
}

const declareOptions = mapping({
  ...declarationShape,
  file: z.string().min(1, 'must not be empty').optional(),
  ...sharedOptions,
});

/** Records what a model reads and predicts. Rejects with a `SetupError` where the command would exit with 2. */
export async function declare(options: DeclareOptions): Promise<DeclareReport> {
  const data = parseOptions(declareOptions, options, Object.keys(declarationShape));
  const { file, confirm, from, datahub, policy, config, onWarning: warn = () => {}, ...given } = data;
  const { model: name, ...written }: WrittenDeclaration = {
    ...(file === undefined ? {} : await readDeclarationFile(file)),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  if (name === undefined) throw new SetupError('Name the model, as an argument or under model in the file.');
  if (Object.keys(written).length === 0)
    throw new SetupError('There is nothing to declare; give --input, --label or --file, or see what --suggest finds.');

  const opened = await openCatalog({ from, datahub, policy, config }, warn);
  const model = await findModel(opened.catalog, opened.catalog.models(), name);
  const reader = new CatalogReader(opened.catalog, opened.policy.aliases);
  const declaration = await checked(reader, model, written, opened.policy);
  for (const caveat of await caveatsOf(reader, model, written, opened.policy)) warn(caveat);

  const editor = await openEditor(opened, { by: 'declare', confirm, warn });
  for (const edit of declarationEdits(model, declaration)) if (!(await editor.make(edit))) break;
  const report = await editor.report();
  // Training code that goes on would take the declaration for made.
  const failure = report.writeBack.decisions.find(({ outcome }) => outcome === 'failed');
  if (failure) throw new SetupError(`Cannot write to ${shortName(failure.target)}: ${failure.reason}`);
  return { schemaVersion: 1, model, ...report };
}

async function checked(
  reader: CatalogReader,
  model: string,
  { inputs = [], label, features = [], trainingRun, deployments = [], deploymentSettings }: WrittenDeclaration,
  policy: Policy,
): Promise<CheckedDeclaration> {
  const references = [...inputs, ...(label ? [label] : [])];
  const { targets } = references.length > 0 ? await checkedTargets(reader, model, references, policy) : { targets: [] };
  const urns = targets.map(({ dataset, column }) => (column === undefined ? dataset : columnUrn({ dataset, column })));
  const trainingJobs = trainingRun === undefined ? [] : [trainingRun];
  await checkLinks(reader, [...features, ...trainingJobs, ...deployments]);
  return {
    inputs: sortedUnique(urns.slice(0, inputs.length)),
    label: urns.slice(inputs.length),
    settings: deploymentSettings ? [JSON.stringify(deploymentSettings)] : [],
    mlFeatures: sortedUnique(features),
    trainingJobs,
    deployments: sortedUnique(deployments),
  };
}

async function caveatsOf(
  reader: CatalogReader,
  model: string,
  written: WrittenDeclaration,
  policy: Policy,
): Promise<string[]> {
  const { byPolicy, properties = {} } = await reader.settle(() => ({
    byPolicy: policyDeclarationOf(reader, model, policy),
    properties: reader.entity(model).facts.mlModelProperties?.properties,
  }));
  const given = { inputs: written.inputs, label: written.label, deployment: written.deploymentSettings };
  const parts = (['inputs', 'label', 'deployment'] as const).filter((part) => given[part]);
  const hasLinks = written.features ?? written.trainingRun ?? written.deployments;
  return [
    ...parts
      .filter((part) => byPolicy[part])
      .map((part) => `The policy sets ${part} for this model under models, and that wins over this declaration.`),
    ...parts
      .filter((part) => `regate.${part}` in properties)
      .map((part) => `This declaration wins over the model's custom property regate.${part}, also if that changes.`),
    ...(hasLinks
      ? [
          'A connector that ingests this model again drops the links to features, run and deployments; declare them after each ingestion.',
        ]
      : []),
  ];
}
