import { rootCauses } from '../lineage/root-causes.ts';

/**
 * Root causes for faults that each asset has on its own account. A waived asset must not hide
 * an unwaived one downstream, so the two groups are reduced apart.
 */
export function independentRootCauses<T>(
  offenders: readonly T[],
  downstreamsOf: (node: T) => Iterable<T>,
  isWaived: (offender: T) => boolean,
): T[] {
  return [true, false].flatMap((waived) =>
    rootCauses(
      offenders.filter((offender) => isWaived(offender) === waived),
      downstreamsOf,
    ),
  );
}
