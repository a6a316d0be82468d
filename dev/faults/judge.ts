import type { ModelReport } from '../../src/core/gate/report.ts';
import { getOrCreate } from '../../src/core/support/collections.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { checkFromScratch, storedVerdicts, wrongVerdicts } from '../harness/from-scratch.ts';
import { type Delivery, SENT, excuseFor, unfinishedPosts } from './duplicates.ts';
import { ASSETS, MODELS } from './estate.ts';
import { type Incident, wrongIncidents } from './incidents.ts';
import type { Fault, Scene } from './injector.ts';
import { LastWord } from './last-word.ts';
import { readPost } from './slack-reading.ts';
import { type TaggedEntity, wrongTags } from './tags.ts';
import type { AcceptedPost } from './traffic.ts';

export interface Mismatches {
  wrongVerdicts: string[];
  wrongTags: string[];
  wrongIncidents: string[];
  lostAlerts: string[];
}

export interface Comparison {
  mismatches: Mismatches;
  checked: ModelReport[];
  stored: ModelReport[];
}

export interface Duplicate {
  what: string;
  excuse?: Fault;
}

/** Holds the verdicts, the catalog's tags and incidents, and Slack's messages against a from-scratch check. */
export class Judge {
  readonly duplicates: Duplicate[] = [];
  /** After such a digest, nothing is known of the causes that it left out until the next checkpoint. */
  digestsCutShort = 0;
  readonly #scene: Scene;
  readonly #faults: readonly Fault[];
  readonly #check: () => Promise<ModelReport[]>;
  readonly #lastWord = new LastWord(MODELS);
  /** By alert id, since the last checkpoint. */
  readonly #deliveries = new Map<string, Delivery[]>();
  #postsRead = 0;
  #settledAt = 0;
  #conclusive: string[] = [];

  constructor(scene: Scene, faults: readonly Fault[], policyFile: string, mlflowUrl: string) {
    this.#scene = scene;
    this.#faults = faults;
    this.#check = () => checkFromScratch(scene.stage, policyFile, ['--all', '--mlflow', mlflowUrl]);
  }

  /** Before any fault. */
  async learnLastingRisks(): Promise<void> {
    this.#scene.allClears.learn(await storedVerdicts(this.#scene.stage, MODELS));
  }

  /** A watcher that has lost its state no longer knows which models once had a conclusive verdict. */
  async compare(hasLostState: boolean): Promise<Comparison> {
    const { stage, fleet } = this.#scene;
    if (hasLostState) this.#conclusive = [];
    const checked = await this.#check();
    const stored = await storedVerdicts(stage, MODELS);
    this.#readNewPosts();
    const entities = [...MODELS, ...ASSETS].flatMap((urn) => this.#entityOf(urn));
    const mismatches = {
      wrongVerdicts: wrongVerdicts(stored, checked),
      wrongTags: wrongTags(entities, fleet.writesBack ? checked : []),
      wrongIncidents: wrongIncidents(
        await this.#incidents(),
        fleet.writesBack ? checked : [],
        (asset) => entities.some(({ urn, isDeleted }) => urn === asset && !isDeleted),
        (asset) => !entities.some(({ urn }) => urn === asset),
      ),
      lostAlerts: this.#lastWord.differences(checked, this.#conclusive),
    };
    return { mismatches, checked, stored };
  }

  /** Ends a checkpoint. */
  settle({ checked }: Comparison): void {
    this.#lastWord.settle(checked);
    this.#conclusive = checked.filter(({ verdict }) => verdict !== 'unknown').map(({ urn }) => urn);
    this.#deliveries.clear();
    this.#settledAt = Date.now();
  }

  async #incidents(): Promise<Incident[]> {
    const { hub } = this.#scene.stage;
    const all = await new Gms({ url: hub.url }).urnsOf('incident', () => true);
    return all
      .filter((urn) => urn.startsWith('urn:li:incident:regate-'))
      .flatMap((urn) => (hub.aspect(urn, 'incidentInfo') as Incident | undefined) ?? []);
  }

  #entityOf(urn: string): TaggedEntity[] {
    const { hub } = this.#scene.stage;
    if (!hub.aspect(urn, `${urn.split(':')[2]}Key`)) return [];
    const { tags = [] } = (hub.aspect(urn, 'globalTags') ?? {}) as { tags?: { tag: string }[] };
    const { removed = false } = (hub.aspect(urn, 'status') ?? {}) as { removed?: boolean };
    return [{ urn, tags: tags.map(({ tag }) => tag.replace('urn:li:tag:', '')), isDeleted: removed }];
  }

  #readNewPosts(): void {
    for (const post of this.#scene.traffic.posts.slice(this.#postsRead)) {
      const reading = readPost(post);
      const delivery = { at: post.at, sender: post.sender, recordedAt: this.#recordedAt(post) };
      const excuseOf = (alert: string): Fault | undefined =>
        excuseFor(
          delivery,
          [...(this.#deliveries.get(alert) ?? []), ...this.#unfinishedBefore(post, alert)],
          this.#faults,
        );
      for (const alert of this.#lastWord.hear(reading, (each) => excuseOf(each) !== undefined)) {
        const said = reading.statements.filter((each) => each.alert === alert).map(({ headline }) => headline);
        this.duplicates.push({
          what: `alert ${alert} in ${post.ts} from ${post.sender}: ${said.join(' and ')}`,
          excuse: excuseOf(alert),
        });
      }
      this.#scene.allClears.hear(reading, this.#lastWord, post.text);
      for (const { alert } of reading.statements) getOrCreate(this.#deliveries, alert, () => []).push(delivery);
      if (reading.isCutShort) this.digestsCutShort++;
      this.#postsRead++;
    }
  }

  /** Since the last checkpoint, and apart from the post's own beginning. */
  #unfinishedBefore(post: AcceptedPost, alert: string): Delivery[] {
    return this.#scene.fleet.members
      .flatMap(({ name, process }) => unfinishedPosts(alert, name, process.logs))
      .filter(
        ({ at, sender, recordedAt = Infinity }) =>
          at > this.#settledAt && (sender === post.sender ? recordedAt : at) <= post.at,
      );
  }

  /** A process logs this line once it has recorded a post, and before it sends the next. */
  #recordedAt({ at, sender }: AcceptedPost): number | undefined {
    const { fleet, traffic } = this.#scene;
    const nextAt = traffic.posts.find((post) => post.sender === sender && post.at > at)?.at ?? Infinity;
    return fleet.members
      .filter(({ name }) => name === sender)
      .flatMap(({ process }) => process.logs)
      .filter(({ msg }) => msg === SENT)
      .map(({ time }) => Date.parse(String(time)))
      .find((time) => time >= at && time < nextAt);
  }
}
