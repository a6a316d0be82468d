import type { Catalog } from '../facts/catalog.ts';
import { isRemoved } from '../facts/entity.ts';
import { groupsOf } from '../facts/model-links.ts';
import { registeredModelOf, trainingOf, versionNumberOf } from '../facts/registry.ts';
import type { Lineage } from '../lineage/lineage.ts';
import { runInputsOf } from '../lineage/step-inputs.ts';
import { trainersOf } from '../lineage/training-time.ts';
import type { Policy } from '../policy/policy.ts';
import { WATCHED_WHILE_UNSETTLED, versionsUnder } from '../policy/scope.ts';
import { gather, sortedUnique } from '../support/collections.ts';
import { plural } from '../support/text.ts';
import { platformOf, shortName } from '../urn/urn.ts';
import type { EngineGap } from './run-rule.ts';

// What cannot be seen of a registered model. These stand whichever rules are on.

/** The subject of a gap that MLflow as a whole causes, so that all its models share one cause. */
const MLFLOW = 'urn:li:dataPlatform:mlflow';

export function mlflowGaps(catalog: Catalog, model: string, { declaration }: Lineage): EngineGap[] {
  const { failure, mismatch, training } = trainingOf(catalog, catalog.entity(model)) ?? {};
  const name = shortName(model);
  if (failure) {
    const message = `Aliases, signatures and logged inputs could not be read. ${failure.reason}`;
    const fix = 'Run regate doctor, which tries the connection. To judge by DataHub alone, set mlflow.url to off.';
    return [{ kind: 'mlflow-unavailable', subject: failure.isOutage ? MLFLOW : model, message, fix }];
  }
  if (mismatch) {
    const message =
      mismatch === 'missing'
        ? `MLflow does not have ${name}: it was deleted there, or DataHub was fed from another MLflow.`
        : `In MLflow, ${name} comes from another run than in DataHub: it was registered anew, or DataHub was fed from another MLflow.`;
    const fix =
      'Ingest MLflow again, with stateful_ingestion enabled so that deleted models go, or point mlflow.url at the server that DataHub is fed from.';
    return [{ kind: 'not-in-mlflow', subject: model, message, fix }];
  }
  if (!training?.unreadable || !declaration.logged || declaration.logged.inputs) return [];
  const message = `The signature of ${name} could not be read. ${training.unreadable}`;
  const fix = "Let MLflow's server read its artifact store, or declare the model's inputs.";
  return [{ kind: 'unreadable-signature', subject: model, message, fix, isOptional: true }];
}

/** DataHub keeps one context for each name, which is that of whichever run it ingested last. */
export function assumedHeldOutGaps(catalog: Catalog, model: string, { declaration }: Lineage): EngineGap[] {
  if (declaration.inputs || trainingOf(catalog, catalog.entity(model))?.training?.run) return [];
  const leftOut = gather(trainersOf(catalog, model), (trainer) => {
    const followed = runInputsOf(catalog, trainer);
    return (trainer.facts.dataProcessInstanceInput?.inputs ?? []).filter((input) => !followed.includes(input));
  });
  return sortedUnique(leftOut).map((subject) => ({
    kind: 'assumed-held-out',
    subject,
    message: `${shortName(subject)} is not checked, since it was logged for evaluation. That may have been by another run than this model's.`,
    fix: "Set MLFLOW_TRACKING_URI or pass --mlflow, so that regate reads the run itself, or declare the model's inputs.",
    isOptional: true,
  }));
}

/** For a group's newest or serving version, which answers for one that serves and may be out of sight. */
export function unwatchedVersionGaps(catalog: Catalog, model: string, policy: Policy): EngineGap[] {
  const versions = versionsUnder(catalog, policy);
  const entity = catalog.entity(model);
  const [group = model] = groupsOf(entity);
  const registered = registeredModelOf(catalog, entity);

  const isListed = (number: string): boolean =>
    versions.membersOf(group).some((urn) => versionNumberOf(urn, group) === number && !isRemoved(catalog.entity(urn)));
  const unlisted = registered?.aliases.find(
    ([alias, number]) => versions.roleOf(alias) === 'production' && !isListed(number),
  );
  if (unlisted) {
    const message = `${shortName(group)}@${unlisted[0]} is version ${unlisted[1]}, which DataHub does not list, so the version that serves is not checked.`;
    return [{ kind: 'unlisted-version', subject: group, message, fix: 'Ingest MLflow into DataHub again.' }];
  }

  if (policy.scope.versions === 'all' || versions.isSettled(entity)) return [];
  const older = versions.allWith(entity).slice(0, -WATCHED_WHILE_UNSETTLED);
  const unwatched = older.filter((version) => !versions.isMarked(version));
  if (unwatched.length === 0) return [];
  const message = `Nothing says which version of ${shortName(group)} serves. The ${WATCHED_WHILE_UNSETTLED} newest are checked, and ${plural(unwatched.length, 'older one')} not.`;
  const settle = registered
    ? 'Put the alias champion on the version that serves, or list your own alias under rules.performance.productionAliases'
    : platformOf(group) === 'mlflow'
      ? "Set MLFLOW_TRACKING_URI, so that regate reads MLflow's aliases, or tag the version that serves regate.serving=true"
      : 'Give the version that serves the alias champion, a deployment, or the custom property regate.serving=true';
  const fix = `${settle}. To check every version, set scope.versions to all.`;
  return [{ kind: 'unwatched-versions', subject: group, message, fix }];
}
