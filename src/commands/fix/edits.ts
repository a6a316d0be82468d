import { z } from 'zod';
import { list, optional } from '../../core/facts/aspect-shapes.ts';
import { groupBy } from '../../core/support/collections.ts';
import { listSome } from '../../core/support/text.ts';
import { toV1Path } from '../../core/urn/field-path.ts';
import { entityTypeOf, listByTable, shortName } from '../../core/urn/urn.ts';
import { replacement } from '../../datahub/writes/change.ts';
import type { Edit } from '../edits/editor.ts';
import type { InheritedLabel } from './remedies.ts';

// Both aspects are written whole, on condition that they are still as they were read. GMS's patches for them key their
// lists differently from release to release, and merge entries that share a key, such as one owner's two custom roles.

export interface Stamp {
  time: number;
  actor: string;
}

const ownership = z.looseObject({ owners: list(z.looseObject({ owner: z.string() })) });

const editedColumn = z.looseObject({
  fieldPath: z.string(),
  globalTags: optional(z.looseObject({ tags: list(z.looseObject({ tag: z.string() })) })),
  glossaryTerms: optional(z.looseObject({ terms: list(z.looseObject({ urn: z.string() })) })),
});
const editedSchema = z.looseObject({ editableSchemaFieldInfo: list(editedColumn) });

type EditedColumn = Partial<z.output<typeof editedColumn>> & { fieldPath: string };

export function ownerEdit(asset: string, owner: string, stamp: Stamp): Edit {
  const summary = `add the owner ${shortName(owner)}`;
  return {
    kind: 'owner',
    target: asset,
    summary,
    aspects: ['ownership'],
    pending(entity) {
      const stored = ownership.parse(entity.aspects.get('ownership')?.value ?? {});
      if (stored.owners.some((each) => each.owner === owner)) return undefined;
      const owners = [...stored.owners, { owner, type: 'TECHNICAL_OWNER', source: { type: 'MANUAL' } }];
      return { summary, proposals: [replacement(entity, 'ownership', { ...stored, owners, lastModified: stamp })] };
    },
  };
}

/** In the aspect that the UI writes, which ingestion leaves alone. */
export function labelEdit(dataset: string, labels: readonly InheritedLabel[], stamp: Stamp): Edit {
  return {
    kind: 'label',
    target: dataset,
    summary: describe(labels),
    aspects: ['editableSchemaMetadata'],
    pending(entity) {
      const stored = editedSchema.parse(entity.aspects.get('editableSchemaMetadata')?.value ?? {});
      const columns: EditedColumn[] = [...stored.editableSchemaFieldInfo];
      const missing = labels.filter(({ column, label }) => !carries(columns[entryOf(columns, column)], label));
      if (missing.length === 0) return undefined;

      for (const { column, label } of missing) {
        const at = entryOf(columns, column);
        const entry = columns[at] ?? { fieldPath: column };
        if (!carries(entry, label)) columns[at] = withLabel(entry, label, stamp);
      }
      const value = { ...stored, editableSchemaFieldInfo: columns, lastModified: stamp };
      return { summary: describe(missing), proposals: [replacement(entity, 'editableSchemaMetadata', value)] };
    },
  };
}

/** Past the end for a column that has none yet. */
function entryOf(columns: readonly EditedColumn[], path: string): number {
  const at = columns.findIndex(({ fieldPath }) => fieldPath === path);
  return at < 0 ? columns.length : at;
}

function carries(column: EditedColumn | undefined, label: string): boolean {
  const { tags = [] } = column?.globalTags ?? {};
  const { terms = [] } = column?.glossaryTerms ?? {};
  return tags.some(({ tag }) => tag === label) || terms.some(({ urn }) => urn === label);
}

function withLabel(column: EditedColumn, label: string, auditStamp: Stamp): EditedColumn {
  const { globalTags, glossaryTerms } = column;
  return entityTypeOf(label) === 'tag'
    ? { ...column, globalTags: { ...globalTags, tags: [...(globalTags?.tags ?? []), { tag: label }] } }
    : {
        ...column,
        glossaryTerms: { auditStamp, ...glossaryTerms, terms: [...(glossaryTerms?.terms ?? []), { urn: label }] },
      };
}

function describe(labels: readonly InheritedLabel[]): string {
  return [...groupBy(labels, ({ name }) => name)]
    .map(([name, alike]) => {
      const columns = [...new Set(alike.map(({ column }) => toV1Path(column)))];
      return `label ${listSome(columns, 10)} as ${name}, after ${listByTable(alike.map(({ source }) => source))}`;
    })
    .join('; ');
}
