import { CatalogReader } from '../../core/facts/catalog.ts';
import { THE_MODEL } from '../../core/policy/waivers.ts';
import { distinctBy, groupBy } from '../../core/support/collections.ts';
import { type GrantEvent, nextGrantEvent } from '../../store/grant-events.ts';
import { versionsWaivedBy } from '../../store/grants.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import type { Ledger } from '../../store/slack/ledger.ts';
import { type Notice, Outbox, type Place } from '../../store/slack/outbox.ts';
import { listOverrides } from '../../store/stored-overrides.ts';
import { listWaivers } from '../../store/stored-waivers.ts';
import { readSummaries } from '../../store/summaries.ts';
import { type FailureLog, Fatal, within } from '../../util/loop.ts';
import { MAX_LOAD_MS } from './addressing.ts';
import { type StoredGrant, grantMessage } from './grant-messages.ts';
import type { Poster } from './poster.ts';
import { type NoticeOptions, keyOfPlace, takeInReminders } from './reminders.ts';
import { destinationOf, keyOf, presentRoute, routeFor } from './routes.ts';

const RETRY_AFTER_MS = 10_000;

/** Tells each cause's thread what people do about it: grants, requests, approvals, revocations, and waivers that lapse. */
export class GrantNotices {
  readonly #options: NoticeOptions;
  readonly #ledger: Ledger;
  readonly #poster: Poster;
  readonly #failures: FailureLog;
  readonly #outbox: Outbox;
  #retryAt = 0;

  constructor(options: NoticeOptions, ledger: Ledger, poster: Poster, failures: FailureLog) {
    this.#options = options;
    this.#ledger = ledger;
    this.#poster = poster;
    this.#failures = failures;
    this.#outbox = new Outbox(options.state);
  }

  /** Posts one notice at most, and returns when there is more to do. */
  async deliver(heldRoutes: ReadonlyMap<string, unknown>): Promise<number> {
    const { settings, heartbeat } = this.#options;
    const nextAt = await this.#takeIn();
    const owed = (await this.#outbox.notices()).filter(
      ([, { route }]) => !heldRoutes.has(presentRoute(settings, route)),
    );
    const [id, notice] = owed.find(([, { route }]) => this.#poster.freeAt(route) <= Date.now()) ?? [];
    if (id === undefined || !notice)
      return Math.min(nextAt, ...owed.map(([, { route }]) => this.#poster.freeAt(route)));
    await heartbeat();
    const posted = await this.#poster.post(notice.route, notice.message, notice.thread);
    if (posted.outcome === 'accepted') await this.#outbox.replace(id);
    else if (posted.isClosed)
      await this.#outbox.replace(id, { message: notice.message, route: keyOf(settings.fallback) });
    return 0;
  }

  /** A route may have to be read from GMS, and its failure must not hold up the alerts. */
  async #takeIn(): Promise<number> {
    const { state, signal } = this.#options;
    if (Date.now() < this.#retryAt) return this.#retryAt;
    try {
      for (let event; (event = await nextGrantEvent(state));) await this.#takeInEvent(event);
      return await takeInReminders(this.#options, this.#outbox);
    } catch (error) {
      if (error instanceof Fatal || signal.aborted) throw error;
      this.#failures.report('Cannot tell where news of a waiver or override goes, so it waits', error);
      return (this.#retryAt = Date.now() + RETRY_AFTER_MS);
    }
  }

  async #takeInEvent(event: GrantEvent): Promise<void> {
    const { state, settings, pageUrl } = this.#options;
    const all: StoredGrant[] = await (event.family === 'waivers' ? listWaivers(state) : listOverrides(state));
    const places = new Map<string, Place[]>();
    const placed: { grant: StoredGrant; place: Place }[] = [];
    for (const grant of all.filter(({ id }) => event.ids.includes(id))) {
      const own = await this.#placesOf(grant);
      places.set(grant.id, own);
      for (const place of own) placed.push({ grant, place });
    }
    const broadcastOn = new Set<string>();
    const notices = [...groupBy(placed, ({ grant, place }) => `${keyOfPlace(place)} ${!grant.approval}`).values()].map(
      ([{ place, grant }, ...others]): Notice => {
        const hasButtons =
          (settings.buttons?.mayWaive.length ?? 0) > 0 && 'channel' in destinationOf(settings, place.route);
        const message = grantMessage(event, [grant, ...others.map((each) => each.grant)], { pageUrl, hasButtons });
        // One act shows in a channel once, however many threads it concerns.
        const broadcast = message.broadcast && !broadcastOn.has(place.route);
        if (broadcast) broadcastOn.add(place.route);
        return { ...place, message: { ...message, broadcast } };
      },
    );
    await this.#outbox.addForEvent(notices, places);
  }

  /** The threads of its causes, now or when it was granted. Without any, the routes of its models. */
  async #placesOf(grant: StoredGrant): Promise<Place[]> {
    const models = 'covers' in grant ? [grant.model] : await versionsWaivedBy(this.#options.state, [grant]);
    const entries = await Promise.all(models.map((model) => this.#ledger.entriesOf(model)));
    const alertIds = entries.flatMap((ofModel, i) =>
      [...ofModel]
        .filter(([, entry]) => covers(grant, models[i], entry))
        .map(([id, { context }]) => `${id}-${context?.route}`),
    );
    const known = [
      ...(await this.#ledger.threadsOf([...new Set(alertIds)])),
      ...(await this.#outbox.placesOf(grant.id)),
    ];
    const places = known.filter(
      ({ route, thread }) => thread ?? !known.some((each) => each.route === route && each.thread),
    );
    return distinctBy(places.length > 0 ? places : await this.#routesOf(models), keyOfPlace);
  }

  async #routesOf(models: readonly string[]): Promise<Place[]> {
    const { state, settings, catalog } = this.#options;
    const summaries = await readSummaries(state);
    const inScope = models.filter((urn) => summaries.has(urn));
    const reader = new CatalogReader(catalog());
    const routes = await within(
      MAX_LOAD_MS,
      reader.settle(() =>
        (inScope.length > 0 ? inScope : models).map((urn) =>
          routeFor(reader, settings, { urn, serving: summaries.get(urn)?.serving }),
        ),
      ),
    );
    return (routes.length > 0 ? routes : [keyOf(settings.fallback)]).map((route) => ({ route }));
  }
}

function covers(grant: StoredGrant, model: string | undefined, { trail }: AlertEntry): boolean {
  const covered: { rule: string; subject?: string }[] = 'covers' in grant ? grant.covers : [grant];
  return covered.some(
    ({ rule, subject = trail.subject }) =>
      rule === trail.rule && (subject === THE_MODEL ? model : subject) === trail.subject,
  );
}
