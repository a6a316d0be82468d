import { z } from 'zod';
import { nonEmpty } from '../support/collections.ts';
import { findBlock } from '../support/delimited-block.ts';
import { pluck, text } from './aspect-shapes.ts';
import type { Facts } from './aspects.ts';
import { isOwnId, isOwnLink, isOwnProperty, isOwnTag } from './own-writes.ts';

/** Our part of an aspect is a fact of its own. Rules never see it, and a change to it wakes only the sink that restores it. */
export function ownSlot(aspectName: string): string {
  return `own.${aspectName}`;
}

export function isOwnSlot(slot: string): boolean {
  return slot.startsWith('own.');
}

interface Aspect {
  urn: string;
  aspectName: string;
  value: unknown;
  fact: unknown;
  prefix: string;
}

const links = z.object({ elements: pluck('description') });
const described = z.object({ description: text, status: z.object({ state: text }).optional() });

/** Undefined for an aspect that we never write. */
export function splitOwn({
  urn,
  aspectName,
  value,
  fact,
  prefix,
}: Aspect): { theirs?: unknown; ours?: unknown } | undefined {
  const blockLabel = (): string | undefined =>
    findBlock(described.safeParse(value).data?.description ?? '', prefix)?.label;
  switch (aspectName) {
    case 'globalTags':
      return partition(fact as Facts['globalTags'], (tag) => isOwnTag(tag, prefix));
    case 'structuredProperties':
      return partition(fact as Facts['structuredProperties'], ({ name }) => isOwnProperty(name, prefix));
    case 'institutionalMemory':
      return {
        ...partition(links.safeParse(value).data?.elements, (link) => isOwnLink(link, prefix)),
        theirs: undefined,
      };
    case 'editableMlModelProperties':
      return { theirs: fact, ours: blockLabel() };
    case 'incidentInfo':
      if (!urn.startsWith(`urn:li:incident:${prefix}-`)) return undefined;
      return {
        theirs: undefined,
        ours: isOwnId(urn, prefix) ? [described.safeParse(value).data?.status?.state, blockLabel()] : undefined,
      };
    default:
      return undefined;
  }
}

function partition<T>(items: T[] | undefined, isOurs: (item: T) => boolean): { theirs?: T[]; ours?: T[] } {
  const all = items ?? [];
  return { theirs: nonEmpty(all.filter((item) => !isOurs(item))), ours: nonEmpty(all.filter(isOurs)) };
}
