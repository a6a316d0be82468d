import { z } from 'zod';
import { list } from '../../core/facts/aspect-shapes.ts';
import { modelFacts } from '../../core/facts/model-facts.ts';
import { LINK_PROPERTIES } from '../../core/facts/model-links.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { listSome } from '../../core/support/text.ts';
import { entityTypeOf, isModel, listByTable, shortName } from '../../core/urn/urn.ts';
import type { StoredEntity } from '../../datahub/gms/client.ts';
import { proposal, replacement } from '../../datahub/writes/change.ts';
import { listPatch } from '../../datahub/writes/list-patch.ts';
import { PROPERTIES } from '../../datahub/writes/properties.ts';
import type { Edit } from '../edits/editor.ts';

interface Declarable {
  /** Of its structured property. These are people's words and not an installation's, so they take no prefix. */
  name: string;
  noun: string;
  description: string;
  isSingle?: true;
  /** For a link: its field in `mlModelProperties`, where DataHub's lineage shows it until the next ingestion. */
  field?: string;
}

const DECLARED = {
  inputs: { name: 'regate.inputs', noun: 'inputs', description: 'The columns or tables that the model reads.' },
  label: { name: 'regate.label', noun: 'label', description: 'The column that the model predicts.', isSingle: true },
  deploymentSettings: {
    name: 'regate.deployment',
    noun: 'deployment settings',
    description: "The settings that the model's deployments should have, as a JSON object.",
    isSingle: true,
  },
  features: {
    name: LINK_PROPERTIES.features,
    noun: 'features',
    description: 'The features that the model reads.',
    field: 'mlFeatures',
  },
  trainingRun: {
    name: LINK_PROPERTIES.trainingJobs,
    noun: 'training runs',
    description: 'The runs or jobs that trained the model.',
    field: 'trainingJobs',
  },
  deployments: {
    name: LINK_PROPERTIES.deployments,
    noun: 'deployments',
    description: 'The deployments that serve the model.',
    field: 'deployments',
  },
} satisfies Record<string, Declarable>;

export type Part = keyof typeof DECLARED;
export const PARTS = Object.keys(DECLARED) as Part[];
const MODEL_TYPES = ['mlModel', 'mlModelGroup'].map((type) => `urn:li:entityType:datahub.${type}`);

/** URNs, but for the settings, which are JSON. An empty list leaves that part as it is. */
export type CheckedDeclaration = Record<Part, string[]>;

const urns = list(z.string());
const about = (part: Part): Declarable => DECLARED[part];

/** For a version or a group. In order: GMS refuses a property whose definition was not stored by an earlier call. */
export function declarationEdits(
  target: string,
  declaration: CheckedDeclaration,
  withdrawn: readonly Part[] = [],
): Edit[] {
  return [
    ...PARTS.filter((part) => declaration[part].length > 0).map((part) => definitionEdit(part, target)),
    {
      kind: 'declaration',
      target,
      summary: 'record the declaration',
      aspects: [PROPERTIES.aspect, ...(isModel(target) ? ['mlModelProperties'] : [])],
      pending(entity) {
        // Together, so that a conflict over one aspect stores neither.
        const steps = [propertyStep(entity, declaration, withdrawn), linkStep(entity, declaration, withdrawn)].filter(
          (step) => !!step,
        );
        if (steps.length === 0) return undefined;
        return {
          summary: steps.map(({ summary }) => summary).join('; '),
          proposals: steps.flatMap(({ proposals }) => proposals),
        };
      },
    },
  ];
}

function propertyUrnOf(part: Part): string {
  return `urn:li:structuredProperty:${DECLARED[part].name}`;
}

function storedValues(entity: StoredEntity, part: Part): string[] {
  const stored = modelFacts.structuredProperties.safeParse(entity.aspects.get(PROPERTIES.aspect)?.value).data ?? [];
  return stored.find(({ name }) => name === DECLARED[part].name)?.values ?? [];
}

function definitionEdit(part: Part, holder: string): Edit {
  const { name, noun, description, isSingle } = about(part);
  const target = propertyUrnOf(part);
  const summary = 'define it';
  const definition = proposal('CREATE', target, 'propertyDefinition', {
    qualifiedName: name,
    displayName: `regate ${noun}`,
    description,
    valueType: 'urn:li:dataType:datahub.string',
    entityTypes: MODEL_TYPES,
    cardinality: isSingle ? 'SINGLE' : 'MULTIPLE',
  });
  return {
    kind: 'declaration',
    target,
    summary,
    aspects: ['propertyDefinition'],
    creates: true,
    pending(entity) {
      if (!entity.aspects.has('propertyDefinition')) return { summary, proposals: [definition] };
      const stored = z.looseObject({ entityTypes: urns }).parse(entity.aspects.get('propertyDefinition')?.value);
      const needed = `urn:li:entityType:datahub.${entityTypeOf(holder)}`;
      if (stored.entityTypes.includes(needed)) return undefined;
      const widened = { ...stored, entityTypes: [...stored.entityTypes, needed] };
      return {
        summary: `allow it on an ${entityTypeOf(holder)}`,
        proposals: [replacement(entity, 'propertyDefinition', widened)],
      };
    },
  };
}

/** A link is added to those declared before. Any other part takes their place, and the summary says what goes. */
function propertyStep(
  entity: StoredEntity,
  declaration: CheckedDeclaration,
  withdrawn: readonly Part[],
): ReturnType<Edit['pending']> {
  const changes = PARTS.flatMap((part) => {
    const stored = storedValues(entity, part);
    const isKept = !withdrawn.includes(part) && (about(part).field !== undefined || declaration[part].length === 0);
    const wanted = [...new Set([...(isKept ? stored : []), ...declaration[part]])];
    return sortedUnique(stored).join('\n') === sortedUnique(wanted).join('\n') ? [] : { part, stored, wanted };
  });
  if (changes.length === 0) return undefined;

  const describe = ({ part, stored, wanted }: (typeof changes)[number]): string => {
    const { noun } = DECLARED[part];
    if (wanted.length === 0) return `withdraw the ${noun}`;
    // Settings may hold secrets.
    if (part === 'deploymentSettings') return `${stored.length > 0 ? 'replace' : 'declare'} the ${noun}`;
    const dropped = stored.filter((value) => !wanted.includes(value));
    return `declare the ${noun} ${listByTable(wanted, 10)}${dropped.length > 0 ? `, no longer ${listByTable(dropped, 10)}` : ''}`;
  };
  const items = changes
    .filter(({ wanted }) => wanted.length > 0)
    .map(({ part, wanted }) => ({ propertyUrn: propertyUrnOf(part), values: wanted.map((string) => ({ string })) }));
  const removed = changes.filter(({ wanted }) => wanted.length === 0).map(({ part }) => propertyUrnOf(part));
  return { summary: changes.map(describe).join('; '), proposals: [listPatch(entity, PROPERTIES, items, removed)] };
}

/** GMS has no patch for this aspect, so it is written whole, on condition that it is still as it was read. */
function linkStep(
  entity: StoredEntity,
  declaration: CheckedDeclaration,
  withdrawn: readonly Part[],
): ReturnType<Edit['pending']> {
  if (!isModel(entity.urn)) return undefined;
  const stored = z.looseObject({}).parse(entity.aspects.get('mlModelProperties')?.value ?? {});
  const changes = PARTS.flatMap((part) => {
    const { field } = about(part);
    if (field === undefined) return [];
    const present = urns.parse(stored[field]);
    const gone = withdrawn.includes(part)
      ? storedValues(entity, part).filter((urn) => !declaration[part].includes(urn))
      : [];
    const [added, removed] = [
      declaration[part].filter((urn) => !present.includes(urn)),
      present.filter((urn) => gone.includes(urn)),
    ];
    return added.length + removed.length === 0
      ? []
      : { field, added, removed, kept: present.filter((urn) => !gone.includes(urn)) };
  });
  if (changes.length === 0) return undefined;

  const words = (verb: string, some: string[]): string[] =>
    some.length > 0 ? [`${verb} ${listSome(some.map(shortName), 10)}`] : [];
  const links = Object.fromEntries(changes.map(({ field, kept, added }) => [field, [...kept, ...added]]));
  return {
    summary: changes.flatMap(({ added, removed }) => [...words('link', added), ...words('unlink', removed)]).join('; '),
    proposals: [replacement(entity, 'mlModelProperties', { ...stored, ...links })],
  };
}
