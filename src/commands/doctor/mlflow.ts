import { plural } from '../../core/support/text.ts';
import { Mlflow, type RegisteredModel } from '../../mlflow/client.ts';
import { artifactFact } from '../../mlflow/facts.ts';
import { MlflowError, type MlflowSettings } from '../../mlflow/http.ts';
import { type Checklist, type Outcome, skipped, warning } from './checklist.ts';

export async function checkMlflow(
  list: Checklist,
  settings: MlflowSettings | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!settings) {
    const message =
      'MLflow is not read, so its aliases and signatures are not known; if you use it, set MLFLOW_TRACKING_URI.';
    return list.note('registry', skipped(message));
  }
  const mlflow = (await list.settle(() => new Mlflow(settings, signal)))?.settings;
  if (!mlflow) return;

  let models: RegisteredModel[] = [];
  const isUp = await list.run('registry', async () => {
    models = await mlflow.registeredModels();
    const aliased = models.filter(({ aliases }) => aliases.length > 0).length;
    return models.length > 0
      ? `MLflow at ${mlflow.address} has ${plural(models.length, 'registered model')}, ${aliased} with an alias.`
      : warning(
          `MLflow at ${mlflow.address} shows no registered model; check that DataHub is fed from this one, and that the user may read them.`,
        );
  });
  const sample = models.find(({ aliases }) => aliases.length > 0) ?? models[0];
  if (!isUp) list.skip(['training'], 'mlflow.registry');
  else if (sample) await list.run('training', () => tryVersion(mlflow, sample.name));
}

/** Runs and artifacts have permissions and stores of their own. */
async function tryVersion(mlflow: Mlflow, name: string): Promise<string | Outcome> {
  const newest = (await mlflow.versionsOf(name)).at(-1);
  if (!newest) return skipped(`${name} has no version to try.`);
  const run = newest.run_id ? await mlflow.run(newest.run_id) : undefined;
  const which = `version ${newest.version} of ${name}`;
  try {
    const { signature } = artifactFact(await mlflow.modelFile(name, newest.version));
    const datasets = plural(run?.inputs?.dataset_inputs.length ?? 0, 'logged dataset');
    return `Read ${which}: ${datasets}, and ${signature ? `a signature with ${plural(signature.length, 'input')}` : 'no named inputs'}.`;
  } catch (error) {
    if (!(error instanceof MlflowError) || error.isOutage) throw error;
    return warning(
      `The signature of ${which} cannot be read; let MLflow's server read its artifact store. ${error.message}`,
    );
  }
}
