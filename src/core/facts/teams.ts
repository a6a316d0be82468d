import { sortedUnique } from '../support/collections.ts';
import { entityTypeOf, nameOf } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import { isOpaqueId, namesOf } from './labels.ts';
import { isActive, ownersOf } from './owners.ts';
import { groupsOf } from './model-links.ts';

/** What metrics and alerts call the team of a model that has none. */
export const NO_TEAM = 'none';

/**
 * The groups of people that own a version or its registered model, else those that it inherits. A person who owns
 * the version, as whoever trained it often does, does not hide the team of its registered model.
 */
export function teamsOf(catalog: Catalog, model: string): string[] {
  const isTeam = (urn: string): boolean => entityTypeOf(urn) === 'corpGroup' && isActive(catalog, urn);
  const direct = [model, ...groupsOf(catalog.entity(model))]
    .flatMap((urn) => catalog.entity(urn).facts.ownership ?? [])
    .filter(isTeam);
  return sortedUnique(direct.length > 0 ? direct : (ownersOf(catalog, model)?.urns.filter(isTeam) ?? []));
}

/** Its id, which outlasts a renaming, unless that is a UUID from DataHub's UI. */
export function teamNameOf(catalog: Catalog, team: string): string {
  return isOpaqueId(nameOf(team)) ? (namesOf(catalog, team).at(-1) as string) : nameOf(team);
}

/** The field in DataHub is free text. What is not a channel's name, id or link, such as a person's handle, is no channel. */
export function slackChannelOf(catalog: Catalog, team: string): string | undefined {
  const { corpGroupEditableInfo, corpGroupInfo } = catalog.entity(team).facts;
  const written = (corpGroupEditableInfo ?? corpGroupInfo?.slack ?? '').trim();
  const [, id] = /^(?:https:\/\/[\w.-]+\.slack\.com\/archives\/)?([CG](?=[A-Z]*\d)[A-Z\d]{8,})\/?$/.exec(written) ?? [];
  const [, name] = /^#?([\p{L}\p{N}_.-]{1,80})$/u.exec(written) ?? [];
  return id ?? (name && `#${name.toLowerCase()}`);
}
