import type { Catalog } from '../../core/facts/catalog.ts';
import { type Selector, selects } from '../../core/facts/selector.ts';
import { type Severity, isAtLeast } from '../../core/rules/rule.ts';
import { digestOf } from '../../core/support/digest.ts';

export type Destination = { channel: string } | { webhookUrl: string };

export interface Route {
  /** Selects the model. */
  match?: Selector;
  /** The lowest that it takes. A model that could not be checked has none. */
  severity?: Severity;
  to: Destination;
}

export interface SlackSettings {
  token?: string;
  apiUrl?: string;
  routes: Route[];
  fallback: Destination;
  mentionOwners: boolean;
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

/** The first route that takes it, else the default. */
export function routeFor(
  catalog: Catalog,
  { routes, fallback }: SlackSettings,
  model: string,
  severity?: Severity,
): Destination {
  const takes = (route: Route): boolean =>
    (!route.severity || (severity !== undefined && isAtLeast(severity, route.severity))) &&
    (!route.match || selects(catalog, route.match, model));
  return routes.find(takes)?.to ?? fallback;
}

/** Reads all that any route of this model depends on. */
export function readRouteInputs(catalog: Catalog, { routes }: SlackSettings, model: string): void {
  for (const { match } of routes) if (match) selects(catalog, match, model);
}

/** News for a route that has since been taken out of the configuration goes to the default. */
export function destinationOf({ routes, fallback }: SlackSettings, key: string): Destination {
  return routes.find(({ to }) => keyOf(to) === key)?.to ?? fallback;
}
