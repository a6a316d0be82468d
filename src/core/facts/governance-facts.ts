import { z } from 'zod';
import { nonEmpty } from '../support/collections.ts';
import { flag, optional, pluck, strings, symbol, text } from './aspect-shapes.ts';
import { TAG_NOTE } from './own-writes.ts';

const deprecation = z.object({ deprecated: flag }).transform(({ deprecated }) => deprecated || undefined);
const tags = z.object({ tags: pluck('tag') }).transform((aspect) => nonEmpty(aspect.tags));
const terms = z.object({ terms: pluck('urn') }).transform((aspect) => nonEmpty(aspect.terms));

export const governanceFacts = {
  status: z.object({ removed: flag }).transform(({ removed }) => (removed ? ('removed' as const) : undefined)),
  deprecation,
  datasetDeprecation: deprecation,

  globalTags: tags,
  glossaryTerms: terms,
  tagProperties: z
    .object({ name: text, description: text })
    .transform((tag) => ({ name: tag.name, isAVerdict: tag.description?.includes(TAG_NOTE) || undefined })),
  glossaryTermInfo: z.object({ name: text, parentNode: text }),
  glossaryNodeInfo: z.object({ name: text, parentNode: text }),
  propertyDefinition: z.object({ displayName: text }).transform(({ displayName }) => ({ name: displayName })),
  glossaryRelatedTerms: z
    .object({ isRelatedTerms: strings })
    .transform(({ isRelatedTerms }) => nonEmpty(isRelatedTerms)),
  businessAttributes: z
    .object({ businessAttribute: optional(z.object({ businessAttributeUrn: text })) })
    .transform(({ businessAttribute }) => businessAttribute?.businessAttributeUrn),
  businessAttributeInfo: z
    .object({ globalTags: optional(tags), glossaryTerms: optional(terms) })
    .transform((info) => [...(info.globalTags ?? []), ...(info.glossaryTerms ?? [])]),

  ownership: z.object({ owners: pluck('owner') }).transform(({ owners }) => nonEmpty(owners)),
  corpUserInfo: z
    .object({ active: flag, displayName: text, fullName: text, email: text })
    .transform((user) => ({ active: user.active, name: user.displayName || user.fullName, email: user.email })),
  corpGroupInfo: z
    .object({ displayName: text, slack: text })
    .transform(({ displayName, slack }) => ({ name: displayName, slack })),
  corpGroupEditableInfo: z.object({ slack: text }).transform(({ slack }) => slack || undefined),
  corpUserStatus: z.object({ status: symbol }).transform(({ status }) => status),
  container: z.object({ container: text }).transform(({ container }) => container),
  domains: z.object({ domains: strings }).transform(({ domains }) => nonEmpty(domains)),
  domainProperties: z.object({ name: text, parentDomain: text }),
};
