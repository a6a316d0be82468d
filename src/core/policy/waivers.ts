import { z } from 'zod';
import type { Catalog } from '../facts/catalog.ts';
import { groupsOf } from '../facts/model-links.ts';
import { type Selector, selector } from '../facts/selector.ts';
import { siblingsOf } from '../facts/siblings.ts';
import { type Rule, kindsOf } from '../rules/rule.ts';
import { digestOf } from '../support/digest.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { mapping, oneOf, word } from '../support/schemas.ts';
import { foldPath } from '../urn/field-path.ts';
import { REFERENCE_FORMS, namesDataset, parseReference } from '../urn/reference.ts';
import { isUrn, splitColumnUrn } from '../urn/urn.ts';

/** As a waiver's subject, whichever model the waiver selects. It lets one waiver stand for a lack that many share. */
export const THE_MODEL = 'model';

export interface Waiver {
  /** Follows from what it says, so it stays when others are added. */
  id: string;
  rule: string;
  kind?: string;
  model?: Selector;
  subject?: string;
  reason: string;
  by: string;
  /** The first instant at which it no longer holds. */
  expires: number;
}

/** As regate writes one, for a policy or for the watcher to keep. */
export interface WrittenWaiver {
  rule: string;
  kind?: string;
  subject?: string;
  /** Versions, and groups that stand for all their versions. */
  model: { urn: string[] };
  reason: string;
  by: string;
  expires: string;
}

const expiry = word.transform((text, context) => {
  const instant = parseInstant(text, 'end-of-day');
  if (instant === undefined) context.addIssue({ code: 'custom', message: 'expected a date such as 2027-03-31' });
  return instant ?? z.NEVER;
});

export function waiver(rules: readonly Rule[]): z.ZodType<Waiver> {
  const written = mapping({
    rule: oneOf(rules.map((rule) => rule.id)),
    kind: word.optional(),
    model: selector.optional(),
    subject: word
      .refine(
        (text) => text === THE_MODEL || isUrn(text) || parseReference(text),
        `expected a URN, ${REFERENCE_FORMS}, or the word ${THE_MODEL}`,
      )
      .optional(),
    reason: word,
    by: word,
    expires: expiry,
  });
  return written.transform((fields, context) => {
    const kinds = rules.filter((rule) => rule.id === fields.rule).flatMap(kindsOf);
    const { data: kind, error } = oneOf(kinds).optional().safeParse(fields.kind);
    if (error) context.addIssue({ code: 'custom', path: ['kind'], message: error.issues[0]?.message ?? '' });
    return { ...fields, kind, id: digestOf({ ...fields, kind }).slice(0, 8) };
  });
}

/** Of the waivers that cover a finding or gap, the one that lasts longest. */
export function waiverFor(
  catalog: Catalog,
  waivers: readonly Waiver[],
  model: string,
  { rule, kind, subject }: { rule: string; kind: string; subject: string },
): Waiver | undefined {
  return waivers
    .filter((each) => each.rule === rule && (each.kind ?? kind) === kind)
    .filter((each) => each.subject === undefined || namesSubject(catalog, each.subject, subject, model))
    .sort((a, b) => b.expires - a.expires)[0];
}

function namesSubject(catalog: Catalog, written: string, subject: string, model: string): boolean {
  if (subject === model && (written === THE_MODEL || groupsOf(catalog.entity(model)).includes(written))) return true;
  const reference = parseReference(written);
  if (!reference) return written === subject;
  const { dataset, column } = splitColumnUrn(subject);
  return (
    foldPath(reference.column ?? '') === foldPath(column ?? '') &&
    [dataset, ...siblingsOf(catalog, dataset)].some((urn) => namesDataset(reference, urn))
  );
}
