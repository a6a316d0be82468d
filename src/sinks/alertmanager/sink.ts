import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { remarkKeyOf } from '../../core/cause/cause.ts';
import { chunks, compareText } from '../../core/support/collections.ts';
import { digestOf } from '../../core/support/digest.ts';
import { causeLink } from '../../reports/page-addresses.ts';
import { type Firing, readFiring, storeFiring } from '../../store/alertmanager.ts';
import { readHits } from '../../store/causes.ts';
import { LogPosition } from '../../store/log-position.ts';
import type { State } from '../../store/state.ts';
import { installationOf } from '../../store/stored-identity.ts';
import { readSummaries } from '../../store/summaries.ts';
import { CauseIndex } from '../../watcher/cause-index.ts';
import { type FleetRound, fleetFollower } from '../fleet-follower.ts';
import type { Waits } from '../hold.ts';
import type { Sink } from '../sink.ts';
import { type WantedAlert, planAlerts } from './alerts.ts';
import { annotationsOf } from './annotations.ts';
import { Alertmanager, type AlertmanagerSettings } from './client.ts';

const ALERTS_PER_POST = 200;

interface AlertmanagerOptions {
  state: State;
  settings: AlertmanagerSettings;
  waits: Waits;
  pageUrl?: string;
  log: Logger;
}

/** One for each replica, since they do not pass alerts on to each other. */
export function alertmanagerSinks(options: AlertmanagerOptions): Sink[] {
  const { state, settings, log } = options;
  return settings.urls.map((url, i) => {
    const name = i === 0 ? 'alertmanager' : `alertmanager-${i + 1}`;
    const replica = new Replica(name, new Alertmanager(url, settings.authorization), options);
    return fleetFollower(state, { name, log, follows: ['summariesVersion', 'causesVersion'] }, (fenced) =>
      replica.reconcile(fenced),
    );
  });
}

/** Keeps one Alertmanager's alerts equal to the open causes. */
class Replica {
  readonly #name: string;
  readonly #client: Alertmanager;
  readonly #options: AlertmanagerOptions;
  readonly #causes: CauseIndex;
  #resendAt = 0;

  constructor(name: string, client: Alertmanager, options: AlertmanagerOptions) {
    this.#name = name;
    this.#client = client;
    this.#options = options;
    this.#causes = new CauseIndex(options.state);
  }

  async reconcile(state: State): Promise<FleetRound> {
    const { settings, waits } = this.#options;
    const now = Date.now();
    const installation = await installationOf(state);
    const stored = await readFiring(state, this.#name);
    // Alertmanager forgets its alerts when it restarts, and Redis may have lost some that Alertmanager has.
    const isResending = now >= this.#resendAt;
    const listed = isResending ? await this.#client.list(installation) : [];
    const firing = new Map([...listed.map((alert) => [idOf(alert), alert] as const), ...stored]);

    // Until every model has a verdict, a cause that is missing is not over.
    const isLoading = await new LogPosition(state).isFirstLoadRunning();
    const plan = isLoading
      ? { wanted: [], kept: [...firing.values()], nextAt: now + 1000 }
      : planAlerts({
          causes: await this.#causes.read(),
          summaries: await readSummaries(state),
          firing: [...firing.values()],
          waits,
          now,
        });
    const described = await Promise.all(plan.wanted.map((alert) => this.#describe(state, alert, installation, firing)));
    if (described.includes(undefined)) return { nextAt: 0, isSettled: false };
    const wanted = new Map([...plan.kept, ...(described as Firing[])].map((alert) => [idOf(alert), alert]));

    const changed = [...wanted].filter(
      ([id, alert]) => !isDeepStrictEqual(JSON.parse(JSON.stringify(alert)), stored.get(id)),
    );
    const ended = [...firing].filter(([id]) => !wanted.has(id));
    // An alert that takes the place of another goes first, so that the cause is never without one.
    for (const some of chunks(isResending ? [...wanted] : changed, ALERTS_PER_POST))
      await this.#client.post(
        some.map(([, alert]) => alert),
        [],
      );
    await storeFiring(state, this.#name, changed);
    for (const some of chunks(ended, ALERTS_PER_POST)) {
      await this.#client.post(
        [],
        some.map(([, alert]) => alert),
      );
      await storeFiring(
        state,
        this.#name,
        some.map(([id]) => [id, undefined]),
      );
    }
    if (isResending) this.#resendAt = now + settings.resendEvery;
    return { nextAt: Math.min(plan.nextAt, this.#resendAt), isSettled: plan.nextAt === Infinity };
  }

  /** Undefined if its cause has changed since it was planned. */
  async #describe(
    state: State,
    { labels: own, hits, members }: WantedAlert,
    installation: string,
    firing: ReadonlyMap<string, Firing>,
  ): Promise<Firing | undefined> {
    const { settings, pageUrl } = this.#options;
    const [first] = hits;
    const hit = (await readHits(state, own.cause, first.model)).find(
      (each) => remarkKeyOf(each.trail) === remarkKeyOf(first) && each.state === first.state,
    );
    const labels = { ...settings.labels, ...own, installation };
    return (
      hit && {
        labels,
        annotations: annotationsOf(
          hit,
          hits.map(({ model }) => model),
        ),
        generatorURL: pageUrl && causeLink(pageUrl, hit),
        startsAt: firing.get(idOf({ labels }))?.startsAt ?? new Date(Date.now()).toISOString(),
        members,
      }
    );
  }
}

function idOf({ labels }: Pick<Firing, 'labels'>): string {
  return digestOf(Object.entries(labels).sort(([a], [b]) => compareText(a, b))).slice(0, 16);
}
