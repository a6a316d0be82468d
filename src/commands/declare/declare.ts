import { z } from 'zod';
import type { Facts } from '../../core/facts/aspects.ts';
import { type Catalog, CatalogReader } from '../../core/facts/catalog.ts';
import { structuredValues } from '../../core/facts/properties.ts';
import type { WriteReport } from '../../core/gate/audit.ts';
import { findModels } from '../../core/gate/find-model.ts';
import { policyDeclarationOf } from '../../core/gate/trace-model.ts';
import { urnOf } from '../../core/lineage/written-names.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { mapping, oneOf } from '../../core/support/schemas.ts';
import { nameOf, shortName } from '../../core/urn/urn.ts';
import { parseOptions, sharedOptions } from '../common/library-options.ts';
import { openCatalog } from '../common/open-catalog.ts';
import { openEditor } from '../edits/open-editor.ts';
import { checkLinks, checkedTargets } from './check-declaration.ts';
import { type WrittenDeclaration, declarationShape, readDeclarationFile } from './declaration-file.ts';
import { type CheckedDeclaration, PARTS, type Part, declarationEdits } from './edits.ts';
import { refuseSecrets } from './secret-settings.ts';

/** The options of `regate declare`. A part that is left out stays as it is in DataHub. */
export interface DeclareOptions {
  /** A YAML or JSON file with any of the next seven keys. Those given here take the place of the file's. */
  file?: string;
  /** A version, or a registered model for all its versions. */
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
  /** The parts to take back, by the names of the six keys above, or `all`. */
  withdraw?: readonly (Part | 'all')[];
  /** Without it, nothing is written. */
  confirm?: boolean;
  /** Metadata files, to be read in place of a server in a dry run. */
  from?: readonly string[];
  /** In place of the server that the variables or the configuration file name. */
  datahub?: { url: string; token?: string };
  /** MLflow's address, or `off`. */
  mlflow?: string;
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
  withdraw: z.array(oneOf([...PARTS, 'all'])).default([]),
  ...sharedOptions,
});

/** Records what a model reads and predicts. Rejects with a `SetupError` where the command would exit with 2. */
export async function declare(options: DeclareOptions): Promise<DeclareReport> {
  const data = parseOptions(declareOptions, options, Object.keys(declarationShape));
  const { file, withdraw, confirm, from, datahub, mlflow, policy, config, onWarning: warn = () => {}, ...given } = data;
  const { model: name, ...written }: WrittenDeclaration = {
    ...(file === undefined ? {} : await readDeclarationFile(file)),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  if (name === undefined) throw new SetupError('Name the model, as an argument or under model in the file.');
  const withdrawn = PARTS.filter((part) => withdraw.includes(part) || withdraw.includes('all'));
  if (Object.keys(written).length + withdrawn.length === 0)
    throw new SetupError('There is nothing to declare; give --input, --label or --file, or see what --suggest finds.');

  const opened = await openCatalog({ from, datahub, mlflow, policy, config }, warn);
  refuseSecrets(written.deploymentSettings ?? {});
  const reader = new CatalogReader(opened.catalog, opened.policy.aliases);
  const { group, versions } = await findModels(opened, opened.catalog.models(), name);
  if (group && (written.trainingRun ?? written.deployments))
    throw new SetupError(
      `A training run or a deployment belongs to one version; name one, such as ${nameOf(versions.at(-1) ?? '')}.`,
    );
  // A name that leaves out its table is looked up in those that the newest version reads.
  const newest = versions.at(-1) ?? '';
  const model = group ?? newest;
  const declaration = await checked(reader, newest, written, opened.policy);
  const caveats = await reader.settle(() =>
    versions.flatMap((version) => caveatsOf(reader, { target: model, version, written, withdrawn }, opened.policy)),
  );
  for (const caveat of new Set(caveats)) warn(caveat);

  const editor = await openEditor(opened, { by: 'declare', confirm, warn });
  for (const edit of declarationEdits(model, declaration, withdrawn)) if (!(await editor.make(edit))) break;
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
  const { targets } =
    inputs.length > 0 || label ? await checkedTargets(reader, model, { inputs, label }, policy) : { targets: [] };
  const urns = targets.map(urnOf);
  const trainingJobs = trainingRun === undefined ? [] : [trainingRun];
  await checkLinks(reader, [...features, ...trainingJobs, ...deployments]);
  return {
    inputs: sortedUnique(urns.slice(0, inputs.length)),
    label: urns.slice(inputs.length),
    deploymentSettings: deploymentSettings ? [JSON.stringify(deploymentSettings)] : [],
    features: sortedUnique(features),
    trainingRun: trainingJobs,
    deployments: sortedUnique(deployments),
  };
}

interface Request {
  /** The version itself, or its group. */
  target: string;
  version: string;
  written: WrittenDeclaration;
  withdrawn: readonly Part[];
}

const DECLARED_ELSEWHERE_TOO = { inputs: 'inputs', label: 'label', deploymentSettings: 'deployment' } as const;

/** What would keep the change from counting for one version. */
function caveatsOf(catalog: Catalog, { target, version, written, withdrawn }: Request, policy: Policy): string[] {
  const byPolicy = policyDeclarationOf(catalog, version, policy);
  const [own, ofVersion] = [catalog.entity(target).facts, catalog.entity(version).facts];
  return (Object.keys(DECLARED_ELSEWHERE_TOO) as (keyof typeof DECLARED_ELSEWHERE_TOO)[]).flatMap((key) => {
    const part = DECLARED_ELSEWHERE_TOO[key];
    if (!written[key] && !withdrawn.includes(key)) return [];
    const hasTag = (facts: Facts): boolean =>
      (facts.mlModelProperties ?? facts.mlModelGroupProperties)?.declared[part] !== undefined;
    const hasOwn = target !== version && (hasTag(ofVersion) || structuredValues(ofVersion, `regate.${part}`));
    return [
      ...(byPolicy[part]
        ? [
            `The policy sets ${part} for this model under models, and that ${written[key] ? 'wins over this declaration' : 'stays'}.`,
          ]
        : []),
      ...(hasOwn ? [`${shortName(version)} has a regate.${part} of its own, which wins over its group's.`] : []),
      ...(hasTag(own)
        ? [
            written[key]
              ? `This declaration wins over the model's custom property regate.${part}, also if that changes.`
              : `The custom property regate.${part} stays; delete that tag where the model is registered.`,
          ]
        : []),
    ];
  });
}
