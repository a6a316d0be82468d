import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson } from '../../src/core/support/text.ts';
import type { SlackMessage, StandInSlack } from '../slack/stand-in.ts';
import type { Refusal, RelayHooks } from './relay.ts';
import { NOTICE } from './slack-reading.ts';
import type { Timeline } from './timeline.ts';

export type Service = 'gms' | 'registry' | 'slack' | 'mlflow';

/** A moment of work. At `slack-accept`, `gms-write` and `gms-read` the service has acted, and the process has yet to hear. */
export type Moment = 'gating' | 'gms-read' | 'gms-write' | 'schema-lookup' | 'slack-post' | 'slack-accept';

export interface AcceptedPost extends SlackMessage {
  at: number;
  /** The name of the process. */
  sender: string;
}

interface Trap {
  moment: Moment;
  /** Returns whether it has sprung. */
  spring(sender: string): boolean;
}

/** Long enough for a signal to take effect before the answer arrives. */
const SIGNAL_DELAY_MS = 30;

/** The watchers' calls to DataHub, MLflow and Slack: refuses them during an outage, and springs the faults that wait for one. */
export class Traffic {
  readonly posts: AcceptedPost[] = [];
  readonly #slack: StandInSlack;
  readonly #timeline: Timeline;
  readonly #outages = new Set<{ service: Service; refusal: Refusal; refused: number }>();
  readonly #traps = new Set<Trap>();

  constructor(slack: StandInSlack, timeline: Timeline) {
    this.#slack = slack;
    this.#timeline = timeline;
  }

  /** Resolves, once it is over, with how many calls it refused. */
  async outage(service: Service, refusal: Refusal, meanwhile: () => Promise<unknown>): Promise<number> {
    const outage = { service, refusal, refused: 0 };
    this.#outages.add(outage);
    await meanwhile();
    this.#outages.delete(outage);
    return outage.refused;
  }

  /** Starts `strike` within the next such moment that it accepts, and waits for it. False if none came in time. */
  at(moment: Moment, timeoutMs: number, strike: (sender: string) => Promise<void> | undefined): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#traps.delete(trap);
        resolve(false);
      }, timeoutMs);
      const trap: Trap = {
        moment,
        spring: (sender) => {
          const struck = strike(sender);
          if (!struck) return false;
          clearTimeout(timer);
          this.#traps.delete(trap);
          struck.then(() => resolve(true), reject);
          return true;
        },
      };
      this.#traps.add(trap);
    });
  }

  /** Returns whether a fault struck. */
  reach(moment: Moment, sender: string): boolean {
    return [...this.#traps].some((trap) => trap.moment === moment && trap.spring(sender));
  }

  datahubHooks(sender: () => string): RelayHooks {
    const isRegistry = (path: string): boolean => path.startsWith('/schema-registry/');
    return {
      before: (path) => {
        if (path.includes('/schemas/ids/')) this.reach('schema-lookup', sender());
        return this.#refusalOf(isRegistry(path) ? 'registry' : 'gms');
      },
      after: async (path) => {
        const moment = path.includes('action=ingestProposal') ? 'gms-write' : 'gms-read';
        if (!isRegistry(path) && this.reach(moment, sender())) await sleep(SIGNAL_DELAY_MS);
      },
    };
  }

  mlflowHooks(): RelayHooks {
    return { before: () => this.#refusalOf('mlflow'), after: async () => {} };
  }

  slackHooks(sender: () => string): RelayHooks {
    const isPost = (path: string): boolean => path.endsWith('/chat.postMessage');
    return {
      before: (path) => {
        if (isPost(path)) this.reach('slack-post', sender());
        return this.#refusalOf('slack');
      },
      after: async (path, answer) => {
        const { ts } = (parseJson(answer.toString()) ?? {}) as { ts?: string };
        const post = isPost(path) && this.#slack.posts.findLast((each) => each.ts === ts);
        if (!post) return;
        this.posts.push({ ...post, at: Date.now(), sender: sender() });
        this.#timeline.note(`SLACK accepted ${post.ts} from ${sender()}: ${post.text.replaceAll('\n', ' | ')}`);
        if (!NOTICE.test(post.text) && this.reach('slack-accept', sender())) await sleep(SIGNAL_DELAY_MS);
      },
    };
  }

  #refusalOf(service: Service): Refusal | undefined {
    const outage = [...this.#outages].find((each) => each.service === service);
    if (outage) outage.refused++;
    return outage?.refusal;
  }
}
