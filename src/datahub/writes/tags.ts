import { TAG_NOTE, isOwnTag, ownTag } from '../../core/facts/own-writes.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { isModel, nameOf } from '../../core/urn/urn.ts';
import { type Change, type Situation, proposal, writableVerdict } from './change.ts';
import { type KeyedList, itemsOf, listPatch } from './list-patch.ts';

const TAGS: KeyedList = { aspect: 'globalTags', field: 'tags', key: 'tag', isFullyShown: true };

export function tagChanges(situation: Situation): Change[] {
  const { entity, wanted, settings } = situation;
  const kind = isModel(entity.urn) ? 'tags' : 'assetTags';
  const attached = sortedUnique(itemsOf(entity, TAGS).map(({ key }) => key));
  const tags = wantedTags(situation);
  const add = tags.filter((tag) => !attached.includes(tag));
  const mayRemove = kind === 'tags' ? wanted.verdict !== undefined || !wanted.isPartial : !wanted.isPartial;
  const remove = attached.filter((tag) => mayRemove && isOwnTag(tag, settings.prefix) && !tags.includes(tag));

  const adding = (): Change => ({
    kind,
    key: 'add tags',
    summary: `add the tags ${add.map(nameOf).join(', ')}`,
    isWorse: true,
    proposals: [
      listPatch(
        entity,
        TAGS,
        add.map((tag) => ({ tag })),
        [],
      ),
    ],
    definitions: add.map(tagDefinition),
  });
  const removing = (): Change => ({
    kind,
    key: 'remove tags',
    summary: `remove the tags ${remove.map(nameOf).join(', ')}`,
    isWorse: false,
    proposals: [listPatch(entity, TAGS, [], remove)],
  });
  return [...(add.length > 0 ? [adding()] : []), ...(remove.length > 0 ? [removing()] : [])];
}

/** No tag says that a model is fine. */
function wantedTags({ wanted, settings: { prefix, kinds } }: Situation): string[] {
  const own = writableVerdict(wanted);
  const claimed = [...wanted.claims.values()].flat().flatMap((claim) => (claim.type === 'tag' ? claim.rule : []));
  return sortedUnique([
    ...(own?.report.verdict === 'block' ? [ownTag('blocked', prefix)] : []),
    ...(own?.report.verdict === 'unknown' ? [ownTag('unverified', prefix)] : []),
    ...[...(own?.plan.rules ?? []), ...(kinds.includes('assetTags') ? claimed : [])].map((rule) =>
      ownTag(`risk:${rule}`, prefix),
    ),
  ]);
}

/** CREATE, so that a person's later edits to the description or colour stay. */
function tagDefinition(tag: string): Proposal {
  const name = nameOf(tag);
  const [, kind, rule] = name.split(':');
  const [meaning, colorHex] =
    kind === 'blocked'
      ? ['This model has a finding that blocks it.', '#D93025']
      : kind === 'unverified'
        ? ['Something that this model needs could not be checked.', '#80868B']
        : [`The rule ${rule} has a finding here.`, '#F29900'];
  return proposal('CREATE', tag, 'tagProperties', { name, description: `${meaning} ${TAG_NOTE}`, colorHex });
}
