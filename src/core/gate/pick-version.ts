import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isRemoved } from '../facts/entity.ts';
import { isDeletedInMlflow, modelLookup, versionNumberOf } from '../facts/registry.ts';
import { Versions } from '../facts/versions.ts';
import { didYouMean } from '../support/text.ts';
import { nameOf, platformOf, shortName } from '../urn/urn.ts';

type Picked = { urn: string } | { problem: string };

const STAGES = ['production', 'staging', 'none'];

/** The version of a group that an alias, a number, a stage or `latest` stands for. */
export function pickVersion(catalog: Catalog, group: string, isAlias: boolean, which: string): Picked {
  const versions = new Versions(catalog);
  const name = shortName(group);
  const refuse = (problem: string): Picked => ({ problem });
  const all = (): Entity[] => versions.liveAmong(versions.membersOf(group));
  const newestOf = (some: Entity[], otherwise: string): Picked => {
    const urn = some.at(-1)?.urn;
    return urn === undefined ? refuse(otherwise) : { urn };
  };
  const numbered = (number: string, otherwise: string): Picked => {
    const urns = versions.membersOf(group).filter((urn) => versionNumberOf(urn, group) === String(Number(number)));
    const entities = urns.map((urn) => catalog.entity(urn));
    return newestOf(
      entities.filter((each) => !isRemoved(each) && !isDeletedInMlflow(catalog, each)),
      otherwise,
    );
  };

  if (/^latest$/i.test(which)) return newestOf(all(), `Every version of ${name} is deleted or archived.`);
  if (!isAlias && /^v?\d+$/i.test(which))
    return numbered(which.replace(/^v/i, ''), `DataHub lists no version ${which} of ${name}, or it is deleted.`);
  if (!isAlias) {
    const stage = STAGES.find((each) => each === which.toLowerCase());
    if (!stage)
      return refuse(
        `After the slash comes a version's number or a stage; for an alias, write ${nameOf(group)}@${which}.`,
      );
    const inStage = all().filter(({ facts }) => facts.globalTags?.includes(`urn:li:tag:mlflow_${stage}`));
    return newestOf(inStage, `No version of ${name} is in the stage ${which}.`);
  }

  const isMlflow = platformOf(group) === 'mlflow';
  const { mlflowModel, mlflowFailure } = isMlflow ? catalog.entity(modelLookup(nameOf(group))).facts : {};
  if (mlflowFailure) return refuse(`Cannot tell which version ${name}@${which} is. ${mlflowFailure.reason}`);
  if (mlflowModel) {
    const [, number] = mlflowModel.aliases.find(([alias]) => alias === which) ?? [];
    const hint = didYouMean(
      which,
      mlflowModel.aliases.map(([alias]) => alias),
    );
    return number === undefined
      ? refuse(`${name} has no alias ${which} in MLflow${hint}.`)
      : numbered(number, `${name}@${which} is version ${number}, which DataHub does not list; ingest MLflow again.`);
  }
  const advice = isMlflow ? "; MLflow's aliases do not reach it, so set MLFLOW_TRACKING_URI or pass --mlflow" : '';
  const aliased = all().filter((version) => versions.aliasesOf(version).includes(which));
  return newestOf(aliased, `No version of ${name} has the alias ${which} in DataHub${advice}.`);
}
