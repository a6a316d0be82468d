import { type ModelReport, identityOf } from '../core/gate/report.ts';
import { byNumbersInName, groupBy } from '../core/support/collections.ts';
import { nameOf, shortName } from '../core/urn/urn.ts';

// People think in registered models, so every output names a group once, and says which of its versions serves.

export type Version = Pick<ModelReport, 'urn'> & Partial<Pick<ModelReport, 'group' | 'serving'>>;

/** The versions of one group that an output lists, or one model. */
export interface Folded {
  /** The group, or the version if it is alone. */
  urn: string;
  /** What to say after the name, if anything. */
  note?: string;
}

const MAX_VERSIONS_NAMED = 3;

export function describeServing({ group, serving }: Version): string | undefined {
  if (serving) return 'serving';
  return group ? (serving === false ? 'not serving' : 'may be serving') : undefined;
}

/** Those with a serving version first. */
export function foldVersions(versions: readonly Version[]): Folded[] {
  const serves = (some: readonly Version[]): number => Number(some.some(({ serving }) => serving));
  return [...groupBy(versions, ({ urn, group }) => group ?? urn)]
    .sort(([, a], [, b]) => serves(b) - serves(a))
    .map(([group, alike]) => {
      if (alike.length === 1) return { urn: alike[0].urn, note: describeServing(alike[0]) };
      const byRole = groupBy(alike, describeServing);
      const notes = ['serving', 'may be serving', 'not serving'].flatMap((role) => {
        const names =
          byRole
            .get(role)
            ?.map(({ urn }) => nameOf(urn))
            .sort(byNumbersInName) ?? [];
        const isLong = names.length > MAX_VERSIONS_NAMED;
        const listed = isLong ? `${names.length} versions from ${names[0]} to ${names.at(-1)}` : names.join(', ');
        return names.length > 0 ? `${listed} ${role}` : [];
      });
      return { urn: group, note: notes.join('; ') };
    });
}

export function nameVersions(
  versions: readonly Version[],
  name: (urn: string) => string = shortName,
  escape = (text: string): string => text,
): string[] {
  return foldVersions(versions).map(({ urn, note }) => (note ? `${name(urn)} (${escape(note)})` : name(urn)));
}

/** Versions of one group with the same findings and gaps need one report: that of the serving or else the newest one. */
export function foldAlikeReports(models: readonly ModelReport[]): { model: ModelReport; alike: ModelReport[] }[] {
  const keyOf = ({ urn, group, verdict, findings, gaps }: ModelReport): string => {
    const remarks = [...findings, ...gaps].map((each) => `${identityOf(each)} ${each.message}`);
    return [group ?? urn, verdict, ...remarks].join('\n').replaceAll(urn, '').replaceAll(shortName(urn), '');
  };
  return [...groupBy(models, (model) => `${model.group ?? model.urn} ${keyOf(model)}`).values()].map((all) => {
    const [model, ...alike] = all.sort(
      (a, b) => Number(!!b.serving) - Number(!!a.serving) || byNumbersInName(b.urn, a.urn),
    );
    return { model, alike };
  });
}
