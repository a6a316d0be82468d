import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Role } from '../../workers/context.ts';
import type { Random } from '../harness/random.ts';
import type { Stage } from '../harness/stage.ts';
import type { KafkaBroker } from '../services/kafka.ts';
import type { Fleet, Member } from './fleet.ts';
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
}

type Harm = 'kill' | 'pause' | 'long pause';

/** Carries out faults, and lists those that took place. */
export class Injector {
  readonly faults: Fault[] = [];
  /** Is never killed. */
  survivor: Member | undefined;
  readonly #scene: Scene;
  readonly #oneRedisFault = pLimit(1);

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  /** Resolves when the fault is over. */
  async inject(kind: FaultKind, random: Random): Promise<void> {
    const [what, moment] = kind.split(' at ') as [string, Moment?];
    const [, harm, role] = /^(kill|pause|long pause) ?(.*)$/.exec(what) ?? [];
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
    if (!member || (harm === 'kill' && member === this.survivor)) return undefined;
    if (harm === 'kill') return this.#during(kind, name, () => fleet.kill(member));
    const ms = harm === 'pause' ? random.between(300, 3000) : random.between(16_000, 19_000);
    return this.#during(kind, name, () => fleet.pause(member, ms));
  }

  #outage(kind: FaultKind, service: Service, random: Random): Promise<void> {
    const { traffic, timeline } = this.#scene;
    const refusal = random.pick(REFUSALS[service]);
    return this.#during(kind, service, async () => {
      const refused = await traffic.outage(service, refusal, random.between(1500, 4000));
      timeline.note(`${service} answered ${refused} calls with ${refusal}`);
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
