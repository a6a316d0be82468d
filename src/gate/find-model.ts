import { isModel, isUrn, nameOf, platformOf, shortName } from '../datahub/urn.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import { exists, isRemoved } from '../facts/entity.ts';
import { SetupError } from '../support/errors.ts';
import { didYouMean, listSome } from '../support/text.ts';

/** The model that a URN or an unambiguous name means. A deleted model has no verdict to give. */
export async function findModel(source: CatalogSource, known: readonly string[], written: string): Promise<string> {
  if (isUrn(written) && !isModel(written)) throw new SetupError(`${written} is not a model's URN.`);
  const matches = isUrn(written) ? [written] : named(known, written);
  const entities = (await source.load(matches)).filter(exists);
  const [model, ...others] = entities.filter((entity) => !isRemoved(entity)).map((entity) => entity.urn);

  if (!model && entities.length > 0) throw new SetupError(`The model ${written} is deleted.`);
  return theOne(model ? [model, ...others] : [], known, written);
}

/** The same among known URNs, deleted models included. */
export function findAmong(known: readonly string[], written: string): string {
  return theOne(isUrn(written) ? known.filter((urn) => urn === written) : named(known, written), known, written);
}

function theOne([model, ...others]: string[], known: readonly string[], written: string): string {
  if (model && others.length > 0)
    throw new SetupError(`${written} could mean ${listSome([model, ...others].sort(), 5)}; give the URN.`);
  if (model) return model;
  throw new SetupError(
    `There is no model ${written}${didYouMean(written, isUrn(written) ? known : known.map(nameOf))}.`,
  );
}

function named(known: readonly string[], written: string): string[] {
  const namesOf = (urn: string): string[] => [nameOf(urn), shortName(urn), `${platformOf(urn)}:${nameOf(urn)}`];
  const exact = known.filter((urn) => namesOf(urn).includes(written));
  return exact.length > 0
    ? exact
    : known.filter((urn) => namesOf(urn).some((name) => name.toLowerCase() === written.toLowerCase()));
}
