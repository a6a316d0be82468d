import { reachable } from '../support/collections.ts';

/** The offenders that no other offender flows into. Of offenders that feed each other in a cycle, one stands for all. */
export function rootCauses<T>(offenders: readonly T[], downstreamsOf: (node: T) => Iterable<T>): T[] {
  if (offenders.length === 0) return [];
  const behindAnOffender = reachable(
    offenders.flatMap((offender) => [...downstreamsOf(offender)]),
    downstreamsOf,
  );
  let roots = offenders.filter((offender) => !behindAnOffender.has(offender));

  const explained = reachable(roots, downstreamsOf);
  for (const offender of offenders) {
    if (explained.has(offender)) continue;
    const reached = reachable([offender], downstreamsOf);
    roots = [...roots.filter((root) => !reached.has(root)), offender];
    for (const node of reached) explained.add(node);
  }
  return roots;
}
