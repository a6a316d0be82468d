import type { Catalog } from '../../core/facts/catalog.ts';
import { type Selector, selects } from '../../core/facts/selector.ts';
import { slackChannelOf, teamsOf } from '../../core/facts/teams.ts';
import { type Severity, isAtLeast } from '../../core/rules/rule.ts';
import { digestOf } from '../../core/support/digest.ts';

/** Starts the key of a channel that comes from DataHub, and so is in no configuration. */
const OF_A_TEAM = 'team:';

export type Destination = { channel: string } | { webhookUrl: string };

export interface Route {
  /** Selects the model. */
  match?: Selector;
  /** The lowest that it takes. A model that could not be checked has none. */
  severity?: Severity;
  /** Null is for a version of which nothing says whether it serves. */
  serving?: (boolean | null)[];
  to: Destination;
}

export interface SlackSettings {
  token?: string;
  apiUrl?: string;
  routes: Route[];
  fallback: Destination;
  teamChannels: boolean;
  mentionOwners: boolean;
  quietCandidates: boolean;
  /** Infinity for no reminders. */
  remindBefore: number;
  buttons?: ButtonSettings;
}

export interface ButtonSettings {
  appToken: string;
  snoozeFor: number;
  /** Slack user ids or e-mail addresses. */
  mayWaive: string[];
  longestWaiver: number;
}

/** Stands for a destination in Redis, where a webhook's address must not. */
export function keyOf(destination: Destination): string {
  return digestOf(destination).slice(0, 6);
}

export function isTeamRoute(key: string): boolean {
  return key.startsWith(OF_A_TEAM);
}

/** The key of the first route that takes it, else of its team's channel, else of the default. */
export function routeFor(
  catalog: Catalog,
  { routes, fallback, teamChannels }: SlackSettings,
  { urn, serving = null }: { urn: string; serving?: boolean | null },
  severity?: Severity,
): string {
  const takes = (route: Route): boolean =>
    (!route.severity || (severity !== undefined && isAtLeast(severity, route.severity))) &&
    (!route.serving || route.serving.includes(serving)) &&
    (!route.match || selects(catalog, route.match, urn));
  const written = routes.find(takes);
  if (written) return keyOf(written.to);
  const [channel] = teamChannels ? teamsOf(catalog, urn).flatMap((team) => slackChannelOf(catalog, team) ?? []) : [];
  if (channel === undefined) return keyOf(fallback);
  const same = [fallback, ...routes.map(({ to }) => to)].find(
    (to) => 'channel' in to && [to.channel, `#${to.channel}`].includes(channel),
  );
  return same ? keyOf(same) : OF_A_TEAM + channel;
}

export function dependsOnServing({ routes }: SlackSettings, key: string): boolean {
  return routes.some(({ serving, to }) => serving && keyOf(to) === key);
}

/** Reads all that any route of this model depends on. */
export function readRouteInputs(catalog: Catalog, { routes }: SlackSettings, model: string): void {
  for (const { match } of routes) if (match) selects(catalog, match, model);
}

/** News for a route that has since been taken out of the configuration goes to the default. */
export function destinationOf({ routes, fallback, teamChannels }: SlackSettings, key: string): Destination {
  if (teamChannels && isTeamRoute(key)) return { channel: key.slice(OF_A_TEAM.length) };
  return routes.find(({ to }) => keyOf(to) === key)?.to ?? fallback;
}

/** Where the news for this key goes now. */
export function presentRoute(settings: SlackSettings, key: string): string {
  return settings.teamChannels && isTeamRoute(key) ? key : keyOf(destinationOf(settings, key));
}
