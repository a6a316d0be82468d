import type { Catalog } from '../../core/facts/catalog.ts';
import { namesOf } from '../../core/facts/labels.ts';
import { type Owners, ownersOf } from '../../core/facts/owners.ts';
import { siblingsOf } from '../../core/facts/siblings.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { listOf, nonEmpty } from '../../core/support/collections.ts';
import { nameOf, tableOrSelf } from '../../core/urn/urn.ts';
import { describeCuts, ownersToAsk } from '../../reports/digest.ts';
import type { Diff } from '../../store/diff-stream.ts';
import type { AlertEntry, Context } from '../../store/slack/entry.ts';

const MAX_OWNERS = 5;

/** What a new entry's message says beyond the finding itself. */
export function contextOf(
  catalog: Catalog,
  route: string,
  entry: AlertEntry,
  report: ModelReport,
  diff?: Diff,
): Context {
  const { rule, subject } = entry.trail;
  const isThis = (remark: { rule: string; subject: string }): boolean =>
    remark.rule === rule && remark.subject === subject;
  const finding = entry.severity && report.findings.find(isThis);
  const change =
    diff && [...diff.findings.added, ...diff.gaps.added].some(isThis) ? changeBehind(catalog, entry, diff) : undefined;
  const owners = [...(finding ? ownersToAsk(finding) : []), ...listOf(ownersOf(catalog, report.urn))];
  return {
    cuts: finding && nonEmpty(describeCuts(finding)),
    route,
    deployments: report.deployments,
    when: change?.time ?? finding?.evidenceTime ?? undefined,
    change:
      change?.actor === undefined
        ? undefined
        : { actor: namesOf(catalog, change.actor).at(-1) ?? '', urn: change.urn, aspect: change.aspect },
    owners: peopleAmong(catalog, owners),
  };
}

export function peopleAmong(catalog: Catalog, owners: readonly Owners[]): Context['owners'] {
  return [...new Set(owners.flatMap(({ urns }) => urns.slice(0, MAX_OWNERS)))].map((urn) => ({
    name: namesOf(catalog, urn).at(-1) ?? '',
    email: catalog.entity(urn).facts.corpUserInfo?.email ?? /^\S+@\S+\.\S+$/.exec(nameOf(urn))?.[0],
  }));
}

/** The latest change to the subject, else to its path, else the only one. Of several elsewhere, none is blamed. */
function changeBehind(
  catalog: Catalog,
  { trail }: AlertEntry,
  { cause }: Diff,
): Diff['cause']['changes'][number] | undefined {
  const subject = tableOrSelf(trail.subject);
  const latestAt = (places: string[]): Diff['cause']['changes'][number] | undefined =>
    cause.changes.findLast(({ urn }) => places.includes(tableOrSelf(urn)));
  return (
    latestAt([subject, ...siblingsOf(catalog, subject)]) ??
    latestAt(trail.path.map(tableOrSelf)) ??
    (cause.changes.length === 1 ? cause.changes[0] : undefined)
  );
}
