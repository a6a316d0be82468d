import { z } from 'zod';
import type { StoredEntity } from '../../datahub/gms.ts';
import { listByTable, shortName } from '../../datahub/urn.ts';
import { list } from '../../facts/aspect-shapes.ts';
import { modelFacts } from '../../facts/model-facts.ts';
import { sortedUnique } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { proposal, replacement } from './change.ts';
import type { Edit } from './editor.ts';
import { listPatch } from './list-patch.ts';
import { PROPERTIES } from './properties.ts';

/** These are people's words and not an installation's, so they take no prefix. */
const DECLARED = {
  inputs: { name: 'regate.inputs', noun: 'inputs', description: 'The columns or tables that the model reads.' },
  label: { name: 'regate.label', noun: 'label', description: 'The column that the model predicts.' },
  settings: {
    name: 'regate.deployment',
    noun: 'deployment settings',
    description: "The settings that the model's deployments should have, as a JSON object.",
  },
} as const;

/** The fields of `mlModelProperties`. */
const LINKS = ['mlFeatures', 'trainingJobs', 'deployments'] as const;

type Part = keyof typeof DECLARED;
type Link = (typeof LINKS)[number];

/** URNs, but for the settings, which are JSON. An empty list leaves that part as it is. */
export type CheckedDeclaration = Record<Part | Link, string[]>;

const urns = list(z.string());

/** In order: GMS refuses a property whose definition was not stored by an earlier call. */
export function declarationEdits(model: string, declaration: CheckedDeclaration): Edit[] {
  const parts = (Object.keys(DECLARED) as Part[]).filter((part) => declaration[part].length > 0);
  return [
    ...parts.map(definitionEdit),
    {
      kind: 'declaration',
      target: model,
      summary: 'record the declaration',
      aspects: [PROPERTIES.aspect, 'mlModelProperties'],
      pending(entity) {
        // Together, so that a conflict over one aspect stores neither.
        const steps = [propertyStep(entity, parts, declaration), linkStep(entity, declaration)].filter(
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

function definitionEdit(part: Part): Edit {
  const { name, noun, description } = DECLARED[part];
  const target = propertyUrnOf(part);
  const summary = 'define it';
  const definition = proposal('CREATE', target, 'propertyDefinition', {
    qualifiedName: name,
    displayName: `regate ${noun}`,
    description,
    valueType: 'urn:li:dataType:datahub.string',
    entityTypes: ['urn:li:entityType:datahub.mlModel'],
    cardinality: part === 'inputs' ? 'MULTIPLE' : 'SINGLE',
  });
  return {
    kind: 'declaration',
    target,
    summary,
    aspects: ['propertyDefinition'],
    creates: true,
    pending: ({ aspects }) => (aspects.has('propertyDefinition') ? undefined : { summary, proposals: [definition] }),
  };
}

/** A part takes the place of what was declared for it before, and the summary says what goes. */
function propertyStep(
  entity: StoredEntity,
  parts: Part[],
  declaration: CheckedDeclaration,
): ReturnType<Edit['pending']> {
  const stored = modelFacts.structuredProperties.safeParse(entity.aspects.get(PROPERTIES.aspect)?.value).data ?? [];
  const storedOf = (part: Part): string[] => stored.find(({ name }) => name === DECLARED[part].name)?.values ?? [];
  const differing = parts.filter(
    (part) => sortedUnique(storedOf(part)).join('\n') !== sortedUnique(declaration[part]).join('\n'),
  );
  if (differing.length === 0) return undefined;

  const describe = (part: Part): string => {
    // Settings may hold secrets.
    if (part === 'settings') return `${storedOf(part).length > 0 ? 'replace' : 'declare'} the ${DECLARED[part].noun}`;
    const dropped = storedOf(part).filter((value) => !declaration[part].includes(value));
    const loss = dropped.length > 0 ? `, no longer ${listByTable(dropped, 10)}` : '';
    return `declare the ${DECLARED[part].noun} ${listByTable(declaration[part], 10)}${loss}`;
  };
  const items = differing.map((part) => ({
    propertyUrn: propertyUrnOf(part),
    values: declaration[part].map((string) => ({ string })),
  }));
  return { summary: differing.map(describe).join('; '), proposals: [listPatch(entity, PROPERTIES, items, [])] };
}

/** GMS has no patch for this aspect, so it is written whole, on condition that it is still as it was read. */
function linkStep(entity: StoredEntity, declaration: CheckedDeclaration): ReturnType<Edit['pending']> {
  const stored = z.looseObject({}).parse(entity.aspects.get('mlModelProperties')?.value ?? {});
  const additions = LINKS.map((link) => {
    const present = urns.parse(stored[link]);
    return { link, present, added: declaration[link].filter((urn) => !present.includes(urn)) };
  }).filter(({ added }) => added.length > 0);
  if (additions.length === 0) return undefined;
  const extended = Object.fromEntries(additions.map(({ link, present, added }) => [link, [...present, ...added]]));
  return {
    summary: additions.map(({ added }) => `link ${listSome(added.map(shortName), 10)}`).join('; '),
    proposals: [replacement(entity, 'mlModelProperties', { ...stored, ...extended })],
  };
}
