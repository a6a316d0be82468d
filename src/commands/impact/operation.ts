import { z } from 'zod';
import { isRecord } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { mainIssue, mapping, oneOf, word } from '../../core/support/schemas.ts';
import { REFERENCE_FORMS, type Reference, parseReference } from '../../core/urn/reference.ts';
import { entityTypeOf, isUrn } from '../../core/urn/urn.ts';

export const OPERATIONS = [
  'drop-column',
  'rename-column',
  'retype-column',
  'drop-table',
  'deprecate-table',
  'add-label',
] as const;
type Name = (typeof OPERATIONS)[number];

/** One change, as it is written. */
export type Operation = { dataset: string } & (
  | { op: 'drop-column'; column: string }
  | { op: 'rename-column' | 'retype-column'; column: string; to: string }
  | { op: 'drop-table' | 'deprecate-table' }
  | { op: 'add-label'; column?: string; label: string }
);

const KEYS: Record<Name, { needs: string[]; allows?: string[] }> = {
  'drop-column': { needs: ['column'] },
  'rename-column': { needs: ['column', 'to'] },
  'retype-column': { needs: ['column', 'to'] },
  'drop-table': { needs: [] },
  'deprecate-table': { needs: [] },
  'add-label': { needs: ['label'], allows: ['column'] },
};

const isLabel = (text: string): boolean =>
  !/^urn:/i.test(text) || (isUrn(text) && ['tag', 'glossaryTerm'].includes(entityTypeOf(text)));

/** A column written after its dataset, as in `hive:orders#total`, is moved to `column`. */
function withColumnApart(written: unknown): unknown {
  if (!isRecord(written) || typeof written['dataset'] !== 'string' || 'column' in written) return written;
  const { urn, platform, name, column } = parseReference(written['dataset']) ?? {};
  return column === undefined ? written : { ...written, dataset: urn ?? `${platform}:${name}`, column };
}

export const operation: z.ZodType<Operation> = z.preprocess(
  withColumnApart,
  mapping({
    op: oneOf(OPERATIONS),
    dataset: word.superRefine((text, context) => {
      const reference = parseReference(text);
      if (!reference) context.addIssue({ code: 'custom', message: `expected ${REFERENCE_FORMS}` });
      else if (reference.column !== undefined)
        context.addIssue({ code: 'custom', message: 'names a column, and so does column' });
    }),
    column: word.optional(),
    to: word.optional(),
    label: word.refine(isLabel, "expected a tag's name, or the URN of a tag or glossary term").optional(),
  }).transform((written, context): Operation => {
    const { needs, allows = [] } = KEYS[written.op];
    for (const key of ['column', 'to', 'label'] as const) {
      const isGiven = written[key] !== undefined;
      if (isGiven ? ![...needs, ...allows].includes(key) : needs.includes(key))
        context.addIssue({
          code: 'custom',
          path: [key],
          message: `${written.op} ${isGiven ? 'takes no' : 'needs'} ${key}`,
        });
    }
    return written as Operation;
  }),
);

export const operationList: z.ZodType<Operation[]> = z.array(operation).min(1, 'there is no change in the list');

/** For a list that comes from a caller, and so has no line to point at. */
export function parseOperations(written: unknown): Operation[] {
  const { data, error } = operationList.safeParse(written, {
    error: ({ input }) => (input == null ? 'missing' : undefined),
  });
  if (data) return data;
  const { keys: path, problem } = mainIssue(error);
  const [index, ...keys] = path;
  const place = [typeof index === 'number' ? `Change ${index + 1}` : 'The changes', ...keys.map(String)].join(', ');
  throw new SetupError(`${place}: ${problem}.`);
}

export function referenceOf({ dataset }: Operation): Reference {
  const reference = parseReference(dataset);
  if (!reference) throw new SetupError(`${dataset} is not ${REFERENCE_FORMS}.`);
  return reference;
}
