import { type Reference, candidateUrns } from '../urn/reference.ts';
import { environmentOf, isDataset, nameOf, platformOf } from '../urn/urn.ts';
import { type Entity, isIngested } from './entity.ts';

/** Two names for one table. A `*` in both stands for the same run of characters. */
export interface AliasRule {
  from: Reference;
  to: Reference;
}

export interface Alias {
  urn: string;
  /** It is the name that the table goes by in reports. */
  isPreferred: boolean;
}

/** The other names of a table. One that a pattern makes up counts only if the catalog has heard of it. */
export function aliasesIn(rules: readonly AliasRule[], urn: string, entity: (urn: string) => Entity): Alias[] {
  if (!isDataset(urn)) return [];
  const isMentioned = (each: string): boolean =>
    isIngested(entity(each)) || Object.keys(entity(each).incoming).length > 0;
  const table = { urn, name: nameOf(urn), platform: platformOf(urn)?.toLowerCase() };
  const preferred = rules.flatMap(({ from, to }) => {
    const candidates = translate(table, from, to);
    return candidates.find((each) => isIngested(entity(each))) ?? (to.name.includes('*') ? [] : candidates.slice(0, 1));
  });
  const others = rules.flatMap(({ from, to }) => translate(table, to, from).filter(isMentioned));
  return [
    ...preferred.slice(0, 1).map((each) => ({ urn: each, isPreferred: true })),
    ...others.map((each) => ({ urn: each, isPreferred: false })),
  ].filter((alias) => alias.urn !== urn);
}

function translate(
  { urn, name, platform }: { urn: string; name: string; platform?: string },
  from: Reference,
  to: Reference,
): string[] {
  if (from.urn ? from.urn !== urn : platform !== from.platform.toLowerCase()) return [];
  const [start = '', end] = from.name.toLowerCase().split('*');
  const lowerCase = name.toLowerCase();
  const fits =
    end === undefined
      ? lowerCase === start
      : lowerCase.length > start.length + end.length && lowerCase.startsWith(start) && lowerCase.endsWith(end);
  if (!fits) return [];

  const translated = to.name.replace('*', () => name.slice(start.length, name.length - (end?.length ?? 0)));
  const environment = environmentOf(urn) ?? 'PROD';
  const candidates = new Set(
    [translated, translated.toUpperCase()].flatMap((each) => candidateUrns({ ...to, name: each }, environment)),
  );
  // A table in DEV is not the one of the same name in PROD, unless a URN says so.
  return [...candidates].filter(
    (candidate) => to.urn !== undefined || from.urn !== undefined || environmentOf(candidate) === environment,
  );
}
