import { z } from 'zod';
import { type Proposal, proposalBody } from '../datahub/gms.ts';
import { entityTypeOf, nameOf } from '../datahub/urn.ts';
import { list, optional, text } from '../facts/aspect-shapes.ts';
import { ownTag } from '../facts/own-writes.ts';
import type { ModelReport } from '../gate/report.ts';

export interface TagChange {
  add: string[];
  remove: string[];
}

/** A tag as it sits on an entity. People and tools can each attach their own copy of one tag. */
export interface AttachedTag {
  tag: string;
  source: string;
}

export const attachedTags = optional(
  z.object({ tags: list(z.object({ tag: z.string(), attribution: optional(z.object({ source: text })) })) }),
).transform((aspect): AttachedTag[] =>
  (aspect?.tags ?? []).map(({ tag, attribution }) => ({ tag, source: attribution?.source ?? '' })),
);

/** No tag says that a model is fine. */
export function wantedTags(report: ModelReport | undefined, prefix: string): string[] {
  const failing = Object.entries(report?.rules ?? {}).filter(([, status]) => status === 'fail');
  return [
    ...(report?.verdict === 'block' ? [ownTag('blocked', prefix)] : []),
    ...(report?.verdict === 'unknown' ? [ownTag('unverified', prefix)] : []),
    ...failing.map(([rule]) => ownTag(`risk:${rule}`, prefix)),
  ];
}

/** A PATCH touches only the tags it names, so a person's edit at the same moment survives. */
export function tagPatch(urn: string, { add, remove }: TagChange, attached: readonly AttachedTag[] = []): Proposal {
  // The plain patch works on every release, but merges copies of one tag, other people's too.
  // Where there are such copies, the server is new enough to address each by its source.
  const hasCopies = new Set(attached.map(({ tag }) => tag)).size < attached.length;
  const pathOf = ({ source, tag }: AttachedTag): string =>
    [
      '/tags',
      ...(hasCopies ? [source, tag] : [tag]).map((key) => key.replaceAll('~', '~0').replaceAll('/', '~1')),
    ].join('/');
  const copiesOf = (tag: string): AttachedTag[] =>
    hasCopies ? attached.filter((each) => each.tag === tag) : [{ tag, source: '' }];

  const patch = [
    ...add.map((tag) => ({ op: 'add', path: pathOf({ tag, source: '' }), value: { tag } })),
    ...remove.flatMap(copiesOf).map((copy) => ({ op: 'remove', path: pathOf(copy) })),
  ];
  const body = hasCopies ? { arrayPrimaryKeys: { tags: ['attribution\u241fsource', 'tag'] }, patch } : patch;
  return {
    entityType: entityTypeOf(urn),
    entityUrn: urn,
    changeType: 'PATCH',
    aspectName: 'globalTags',
    aspect: proposalBody(body, 'application/json-patch+json'),
  };
}

/** CREATE, so that a person's later edits to the description or colour stay. */
export function tagDefinition(tag: string): Proposal {
  const name = nameOf(tag);
  const [, kind, rule] = name.split(':');
  const [meaning, colorHex] =
    kind === 'blocked'
      ? ['This model has a finding that blocks it.', '#D93025']
      : kind === 'unverified'
        ? ['Something that this model needs could not be checked.', '#80868B']
        : [`The rule ${rule} has a finding here.`, '#F29900'];
  const description = `${meaning} regate sets and removes this tag; one removed by hand comes back.`;
  return {
    entityType: 'tag',
    entityUrn: tag,
    changeType: 'CREATE',
    aspectName: 'tagProperties',
    aspect: proposalBody({ name, description, colorHex }, 'application/json'),
  };
}
