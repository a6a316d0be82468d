import { groupBy } from '../../../core/support/collections.ts';
import { environmentOf, nameOf, platformOf, tableOrSelf } from '../../../core/urn/urn.ts';

/** For each of the assets whose shortened names are the same, the parts of its full name that set it apart. */
export function tellApart(urns: readonly string[], shortened: (urn: string) => string): Map<string, string> {
  const marks = new Map<string, string>();
  for (const alike of groupBy(new Set(urns), shortened).values()) {
    if (alike.length === 1) continue;
    const parts = alike.map(partsOf);
    // From the end, since one name may have an instance or a database in front that the other lacks.
    const isShared = (part: string, i: number): boolean => parts.every((other) => other[i] === part);
    alike.forEach((urn, n) =>
      marks.set(
        urn,
        (parts[n] ?? [])
          .filter((part, i) => part && !isShared(part, i))
          .reverse()
          .join('.'),
      ),
    );
  }
  return marks;
}

function partsOf(urn: string): string[] {
  const table = tableOrSelf(urn);
  return [environmentOf(table) ?? '', platformOf(table) ?? '', ...nameOf(table).split(/[./]/).reverse()];
}
