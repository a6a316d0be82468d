import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { DAY } from '../../src/core/support/duration.ts';
import type { Role } from '../../workers/context.ts';
import type { Random } from '../harness/random.ts';
import type { Stage } from '../harness/stage.ts';
import type { KafkaBroker } from '../services/kafka.ts';
import type { AllClears } from './all-clears.ts';
import { BUSY_TABLES, LASTING, type LastingRisk } from './estate.ts';
import type { Fleet } from './fleet.ts';
import type { FaultKind } from './plan.ts';
import { restartRedis, snapshotRedis, wipeRedis } from './redis-faults.ts';
import type { Refusal } from './relay.ts';
import type { Timeline } from './timeline.ts';
import type { Moment, Service, Traffic } from './traffic.ts';
import type { Workload } from './workload.ts';

/** How long a fault waits for a victim or for its moment. */
const PATIENCE_MS = 120_000;

/** A cut connection leaves it open whether Slack has posted, which would excuse a duplicate. So Slack only refuses. */
const REFUSALS: Record<Service, Refusal[]> = {
  gms: [503, 500, 429, 'reset'],
  registry: [503, 500, 'reset'],
  slack: [503, 500, 429],
  mlflow: [503, 500, 'reset'],
};

export interface Fault {
  kind: FaultKind;
  /** The name of a process, or of a service. */
  victim: string;
  from: number;
  until: number;
}

export interface Scene {
  stage: Stage;
  kafka: KafkaBroker;
  fleet: Fleet;
  traffic: Traffic;
  workload: Workload;
  timeline: Timeline;
  allClears: AllClears;
}

type Harm = 'kill' | 'pause' | 'long pause' | 'clock step';

/** These hide a lasting risk. */
const HIDING = ['withdrawn privilege', 'partial gms answers', 'mlflow outage'] as const;
type Hiding = (typeof HIDING)[number];
const CLOCK_STEPS_MS = [-DAY, -40_000, 40_000, DAY / 24, 60 * DAY];

/** Carries out faults, and lists those that took place. */
export class Injector {
  readonly faults: Fault[] = [];
  readonly #scene: Scene;
  readonly #oneRedisFault = pLimit(1);
  readonly #oneOfEachKind = Object.fromEntries(HIDING.map((kind) => [kind, pLimit(1)])) as Record<
    Hiding,
    LimitFunction
  >;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  /** Resolves when the fault is over. */
  async inject(kind: FaultKind, random: Random): Promise<void> {
    const hiding = HIDING.find((each) => each === kind);
    if (hiding) return this.#hide(hiding, random, () => sleep(random.between(3000, 8000)));
    if (kind === 'redis wipe with all dead') return this.#wipeWithAllDead(random);
    const [what, moment] = kind.split(' at ') as [string, Moment?];
    const [, harm, role] = /^(kill|pause|long pause|clock step) ?(.*)$/.exec(what) ?? [];
    const [, service] = /^(\w+) outage$/.exec(what) ?? [];
    if (harm && moment) return this.#aim(kind, moment, (sender) => this.#harmIfUp(kind, harm as Harm, sender, random));
    if (harm) return this.#harmAny(kind, harm as Harm, role as Role, random);
    const { fleet } = this.#scene;
    if (kind === 'broker restart') return fleet.withoutService(() => this.#restartBroker(random));
    if (!service) return fleet.withoutService(() => this.#upsetRedis(kind, random));

    const outage = (): Promise<void> => this.#outage(kind, service as Service, random);
    if (!moment) return service === 'slack' ? outage() : fleet.withoutService(outage);
    // Only a consumer that has just started asks for a schema.
    if (moment === 'schema-lookup') await this.inject('kill consumer', random);
    return this.#aim(kind, moment, outage);
  }

  async #aim(kind: FaultKind, moment: Moment, strike: Parameters<Traffic['at']>[2]): Promise<void> {
    const { traffic, timeline } = this.#scene;
    timeline.note(`waiting for: ${kind}`);
    if (!(await traffic.at(moment, PATIENCE_MS, strike))) timeline.note(`no moment came for: ${kind}`);
  }

  async #harmAny(kind: FaultKind, harm: Harm, role: Role, random: Random): Promise<void> {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
      for (const { name } of random.shuffled(this.#scene.fleet.up.filter(({ roles }) => roles.includes(role)))) {
        const harmed = this.#harmIfUp(kind, harm, name, random);
        if (harmed) return harmed;
      }
    }
    this.#scene.timeline.note(`no process was up for: ${kind}`);
  }

  #harmIfUp(kind: FaultKind, harm: Harm, name: string, random: Random): Promise<void> | undefined {
    const { fleet } = this.#scene;
    const member = fleet.up.find((each) => each.name === name);
    if (!member) return undefined;
    if (harm === 'kill') return this.#during(kind, name, () => fleet.kill(member));
    if (harm === 'clock step') {
      return this.#during(kind, `the clock of ${name}`, async () => {
        await fleet.setClock(member, random.pick(CLOCK_STEPS_MS));
        await sleep(random.between(2000, 8000));
        await fleet.setClock(member, 0);
      });
    }
    const ms = harm === 'pause' ? random.between(300, 3000) : random.between(16_000, 19_000);
    return this.#during(kind, name, () => fleet.pause(member, ms));
  }

  #outage(
    kind: FaultKind,
    service: Service,
    random: Random,
    meanwhile = (): Promise<unknown> => sleep(random.between(1500, 4000)),
  ): Promise<void> {
    const { traffic, timeline } = this.#scene;
    const refusal = random.pick(REFUSALS[service]);
    return this.#during(kind, service, async () => {
      const refused = await traffic.outage(service, refusal, meanwhile);
      timeline.note(`${service} answered ${refused} calls with ${refusal}`);
    });
  }

  /** It lasts until `check` has been asked about the risk, and until `meanwhile` is over. */
  #hide(kind: Hiding, random: Random, meanwhile: () => Promise<unknown>): Promise<void> {
    const { stage, fleet, allClears } = this.#scene;
    const probing = (risk: LastingRisk) => (): Promise<unknown> =>
      Promise.all([allClears.probe(risk, kind, fleet.serverUrl), meanwhile()]);
    return this.#oneOfEachKind[kind](() => {
      if (kind === 'mlflow outage') return this.#outage(kind, 'mlflow', random, probing(LASTING.leak));
      if (kind === 'partial gms answers') {
        return this.#during(kind, 'gms', async () => {
          stage.hub.setQuirks({ timeseriesIndexFails: true });
          await probing(LASTING.assertion)();
          stage.hub.setQuirks({ timeseriesIndexFails: false });
        });
      }
      const risk = random.pick(Object.values(LASTING));
      const urns = [random.pick([risk.model.urn, ...risk.evidence]), random.pick(BUSY_TABLES)];
      return this.#during(kind, urns.join(' and '), async () => {
        stage.hub.deny({ urns });
        await probing(risk)();
        stage.hub.deny({});
      });
    });
  }

  /** The worst case: the processes that come after it load a catalog in which a risk is hidden. */
  #wipeWithAllDead(random: Random): Promise<void> {
    const { stage, fleet, workload } = this.#scene;
    const wipe = async (): Promise<void> => {
      await wipeRedis(stage, random.pick(['flush', 'new disk'] as const));
      await sleep(random.between(0, 2000));
    };
    return this.#hide(random.pick([...HIDING]), random, async () => {
      await this.#oneRedisFault(() => this.#during('redis wipe with all dead', 'redis', () => fleet.withAllDead(wipe)));
      workload.noteReplay();
      for (const deadline = Date.now() + PATIENCE_MS; !fleet.isWhole && Date.now() < deadline;) await sleep(100);
      await sleep(random.between(5000, 15_000));
    });
  }

  async #restartBroker(random: Random): Promise<void> {
    const { kafka, workload } = this.#scene;
    workload.isBrokerDown = true;
    await this.#during('broker restart', 'kafka', () => kafka.restart(() => sleep(random.between(0, 1000))));
    workload.isBrokerDown = false;
  }

  #upsetRedis(kind: FaultKind, random: Random): Promise<void> {
    const { stage, workload, timeline } = this.#scene;
    return this.#oneRedisFault(async () => {
      if (kind === 'redis restart')
        return this.#during(kind, 'redis', () => restartRedis(stage, random.between(0, 2000)));
      if (kind === 'redis wipe') {
        await this.#during(kind, 'redis', () => wipeRedis(stage, random.pick(['flush', 'new disk'] as const)));
      } else {
        const putBack = await snapshotRedis(stage);
        timeline.note('took a snapshot of Redis');
        await sleep(random.between(2000, 5000));
        await this.#during(kind, 'redis', putBack);
      }
      workload.noteReplay();
    });
  }

  async #during(kind: FaultKind, victim: string, harm: () => Promise<void>): Promise<void> {
    const { timeline } = this.#scene;
    const fault = { kind, victim, from: Date.now(), until: Infinity };
    this.faults.push(fault);
    timeline.note(`FAULT ${kind}: ${victim}`);
    await harm();
    fault.until = Date.now();
    timeline.note(`OVER ${kind}: ${victim}`);
  }
}
