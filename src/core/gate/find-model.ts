import { CatalogReader } from '../facts/catalog.ts';
import { exists, isRemoved } from '../facts/entity.ts';
import { isDeletedInMlflow } from '../facts/registry.ts';
import { Versions } from '../facts/versions.ts';
import { isWatchedVersion, versionsUnder } from '../policy/scope.ts';
import { distinctBy, sortedUnique } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { didYouMean, listSome } from '../support/text.ts';
import {
  entityTypeOf,
  environmentOf,
  groupUrn,
  isModel,
  isUrn,
  keyPartsOf,
  nameOf,
  platformOf,
  shortName,
} from '../urn/urn.ts';
import { mapModels } from './map-models.ts';
import type { Gating } from './obstacles.ts';
import { pickVersion } from './pick-version.ts';
import type { ModelReport } from './report.ts';

/** What a name means: one version, or a registered model with the versions of it that are watched. */
export interface NamedModels {
  /** Oldest first. */
  versions: string[];
  group?: string;
}

/** Takes a URN, a version's name, a registered model's, `churn@champion`, or one of MLflow's `models:/` addresses. */
export async function findModels(gating: Gating, known: readonly string[], written: string): Promise<NamedModels> {
  const reader = new CatalogReader(gating.catalog, gating.policy.aliases);
  const found = await findVersionOrGroup(reader, known, written);
  if (isModel(found)) return { versions: [found] };

  const live = await reader.settle(() =>
    new Versions(reader).liveAmong(membersOf(reader, found)).map(({ urn }) => urn),
  );
  const watched = await mapModels(live, (urn) =>
    isWatchedVersion(new CatalogReader(gating.catalog), urn, gating.policy),
  );
  const versions = live.filter((_, i) => watched[i]);
  if (versions.length === 0) throw new SetupError(`Every version of ${shortName(found)} is deleted or archived.`);
  return { versions, group: found };
}

/** One after the other, so that the event loop turns: each name is held against the whole fleet. */
export async function findAllModels(
  gating: Gating,
  known: readonly string[],
  names: readonly string[],
): Promise<{ versions: string[]; groups: string[] }> {
  const all: NamedModels[] = [];
  for (const name of names) all.push(await findModels(gating, known, name));
  return {
    versions: [...new Set(all.flatMap(({ versions }) => versions))],
    groups: all.flatMap(({ group }) => group ?? []),
  };
}

/** For what takes one version. A registered model stands for the version that serves. */
export async function findModel(gating: Gating, known: readonly string[], written: string): Promise<string> {
  const { versions } = await findModels(gating, known, written);
  const reader = new CatalogReader(gating.catalog);
  const serving = await reader.settle(() =>
    versions.filter((urn) => versions.length === 1 || versionsUnder(reader, gating.policy).serving(reader.entity(urn))),
  );
  if (serving.length === 1) return serving[0] as string;
  throw noServingVersion(written, versions);
}

/** The same choice among the reports on the versions that a name means. */
export function servingReport(reports: readonly ModelReport[], written: string): ModelReport {
  const [only, ...others] = reports.filter(({ serving }) => serving || reports.length === 1);
  if (only && others.length === 0) return only;
  throw noServingVersion(
    written,
    reports.map(({ urn }) => urn),
  );
}

function noServingVersion(written: string, versions: readonly string[]): SetupError {
  const names = listSome(versions.toReversed().map(nameOf), 5);
  return new SetupError(`No single version of ${written} is known to serve; name one of ${names}.`);
}

/** The version that a URN or name means among known URNs, deleted ones included. Undefined if it means none of them. */
export function findAmong(known: readonly string[], written: string): string | undefined {
  return theOne(isUrn(written) ? known.filter((urn) => urn === written) : named(known, written), written);
}

/** The URN of a version that is not deleted, or of a group. */
export async function findVersionOrGroup(
  reader: CatalogReader,
  known: readonly string[],
  typed: string,
): Promise<string> {
  const written = typed.trim();
  if (isUrn(written) && !isModel(written) && entityTypeOf(written) !== 'mlModelGroup')
    throw new SetupError(`${written} is not a model's URN.`);

  const matches = isModel(written) ? [written] : named(known, written);
  const { present, live } = await reader.settle(() => {
    const entities = matches.map((urn) => reader.entity(urn)).filter(exists);
    return { present: entities, live: entities.filter((each) => !isRemoved(each) && !isDeletedInMlflow(reader, each)) };
  });
  const version = theOne(
    live.map(({ urn }) => urn),
    written,
  );
  if (version) return version;

  const address = written.replace(/^models:\/+/i, '').replace(/\/$/, '');
  const whole = isModel(written) ? undefined : await findGroup(reader, known, address);
  if (whole) return whole;
  if (present.length > 0) throw new SetupError(`The model ${written} is deleted.`);

  const [, name = '', mark, which = ''] = (!isUrn(written) && /^(.+)([@/])([^@/]+)$/.exec(address)) || [];
  const group = mark && (await findGroup(reader, known, name));
  if (group) {
    const found = await reader.settle(() => pickVersion(reader, group, mark === '@', which));
    if ('problem' in found) throw new SetupError(found.problem);
    return found.urn;
  }
  const names = isUrn(written) ? known : known.flatMap((urn) => [nameOf(urn), nameOf(urn).replace(/\D\d+$/, '')]);
  throw new SetupError(`There is no model ${written}${didYouMean(name || address, names)}.`);
}

function membersOf(reader: CatalogReader, group: string): readonly string[] {
  return reader.entity(group).incoming.members ?? [];
}

/** Groups are not listed, so their URNs are made from the name, on each platform and environment that has models. */
async function findGroup(
  reader: CatalogReader,
  known: readonly string[],
  written: string,
): Promise<string | undefined> {
  const asGroup = (model: string, name: string): string =>
    groupUrn(platformOf(model) ?? '', name, environmentOf(model));
  const bare = written.replace(/ \([A-Z_]+\)$/, '');
  const names = [bare, bare.slice(bare.indexOf(':') + 1)];
  const places = distinctBy(known, (urn) => keyPartsOf(urn).toSpliced(1, 1).join());
  const candidates = isUrn(written)
    ? [written]
    : names.flatMap((name) => [
        ...places.map((model) => asGroup(model, name)),
        // A version's name shows the letter case of its group's.
        ...known.flatMap((model) => {
          const start = nameOf(model).slice(0, name.length);
          return start !== name && start.toLowerCase() === name.toLowerCase() ? asGroup(model, start) : [];
        }),
      ]);
  const groups = await reader.settle(() => sortedUnique(candidates).filter((urn) => membersOf(reader, urn).length > 0));
  return theOne(isUrn(written) ? groups : named(groups, written), written);
}

function theOne([urn, ...others]: readonly string[], written: string): string | undefined {
  if (urn && others.length > 0)
    throw new SetupError(`${written} could mean ${listSome([urn, ...others].sort(), 5)}; give the URN.`);
  return urn;
}

function named(known: readonly string[], written: string): string[] {
  const namesOf = (urn: string): string[] => [nameOf(urn), shortName(urn), `${platformOf(urn)}:${nameOf(urn)}`];
  const exact = known.filter((urn) => namesOf(urn).includes(written));
  return exact.length > 0
    ? exact
    : known.filter((urn) => namesOf(urn).some((name) => name.toLowerCase() === written.toLowerCase()));
}
