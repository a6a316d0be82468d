import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { encodeUrn, shortName } from '../../src/core/urn/urn.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { MlflowStore } from '../../src/store/mlflow-store.ts';
import type { Stage } from '../harness/stage.ts';
import { stateOf } from '../harness/stored.ts';
import { REGATE } from '../harness/watcher-process.ts';
import type { SlackMessage } from '../slack/stand-in.ts';

export interface News {
  diffs: Diff[];
  /** The Slack messages that start a thread. */
  alerts: SlackMessage[];
  replies: SlackMessage[];
}

interface Listed {
  urn: string;
  incidentInfo?: { value: { title: string; status: { state: string } } };
}

const TAG = 'urn:li:tag:';
const OUR_TAG = `${TAG}regate:`;
const VERSIONS_KEPT = 20;

const say = (text: string): void => console.log(text.replace(/^(?=.)/gm, '   '));

/** Prints and returns what a person would see: the watcher's output, Slack, the catalog and regate's commands. */
export class Observer {
  readonly #stage: Stage;
  readonly #mlflowUrl: string;
  #diffsSeen = 0;
  #postsSeen = 0;

  constructor(stage: Stage, mlflowUrl: string) {
    this.#mlflowUrl = mlflowUrl;
    this.#stage = stage;
  }

  get errors(): string[] {
    return this.#stage.watchers.flatMap((watcher) => watcher.errors);
  }

  /** What has come out since the last call, once DataHub and the watcher have nothing left to do. */
  async news(): Promise<News> {
    const stage = this.#stage;
    await stage.hub.indexed();
    await stage.quiet();
    const diffs = stage.diffs.slice(this.#diffsSeen);
    const posts = stage.slack.posts.slice(this.#postsSeen);
    this.#diffsSeen += diffs.length;
    this.#postsSeen += posts.length;
    for (const { model, before, after } of diffs)
      say(`${shortName(model)}  ${before ?? 'new'} → ${after ?? 'out of scope'}`);
    for (const post of posts)
      say(`Slack, ${post.channel}${post.threadTs ? ", in the alert's thread" : ''}:\n${quoted(post)}`);
    if (posts.length === 0) say('Slack: nothing.');
    return { diffs, alerts: posts.filter((post) => !post.threadTs), replies: posts.filter((post) => post.threadTs) };
  }

  /** Waits for the watcher's own next poll of MLflow. */
  async untilPolled(): Promise<void> {
    const since = Date.now();
    while ((await new MlflowStore(await stateOf(this.#stage.installation)).pollTimes()).polledAt < since) {
      expect(Date.now() < since + 60_000, 'a poll of MLflow within a minute');
      await sleep(200);
    }
  }

  verdictOf(model: string): Diff['after'] | undefined {
    return this.#stage.diffs.findLast((diff) => diff.model === model)?.after;
  }

  /** How many earlier versions of a model's tags lack regate's. A wipe is too brief to catch by looking. */
  async timesUntagged(model: string): Promise<number> {
    const isUntagged = async (version: number): Promise<boolean> => {
      const url = `${this.#stage.hub.url}/aspects/${encodeUrn(model)}?aspect=globalTags&version=${version}`;
      const response = await fetch(url, { headers: { 'X-RestLi-Protocol-Version': '2.0.0' } });
      return response.ok && !(await response.text()).includes(OUR_TAG);
    };
    const versions = Array.from({ length: VERSIONS_KEPT }, (_, index) => index + 1);
    return (await Promise.all(versions.map(isUntagged))).filter(Boolean).length;
  }

  /** regate's tags in the whole catalog, by the URN that bears them. */
  async tags(): Promise<Map<string, string[]>> {
    const tagged = new Map<string, string[]>();
    // DataHub lists only the latest version of a model.
    const models = new Set(this.#stage.diffs.map(({ model }) => model));
    for (const urn of [...models, ...(await this.#list('dataset')).map((dataset) => dataset.urn)]) {
      const globalTags = this.#stage.hub.aspect(urn, 'globalTags') as { tags: { tag: string }[] } | undefined;
      const ours = (globalTags?.tags ?? []).filter(({ tag }) => tag.startsWith(OUR_TAG));
      if (ours.length > 0) tagged.set(urn, ours.map(({ tag }) => tag.slice(TAG.length)).sort());
    }
    for (const [urn, names] of tagged) say(`Tags on ${shortName(urn)}: ${names.join(', ')}`);
    if (tagged.size === 0) say("Tags: none of regate's.");
    return tagged;
  }

  /** The state of each incident. */
  async incidents(): Promise<string[]> {
    const incidents = (await this.#list('incident')).flatMap(({ incidentInfo }) => incidentInfo?.value ?? []);
    for (const { status, title } of incidents) say(`Incident, ${status.state}: ${title}`);
    return incidents.map(({ status }) => status.state);
  }

  /** The exit code of a command that reads DataHub from scratch, and knows nothing of the watcher. */
  async regate(...args: string[]): Promise<number | null> {
    const { code, output, said } = await this.quietly(...args);
    say(`\n$ regate ${args.join(' ')}\n${(output + said).trimEnd()}\n`);
    return code;
  }

  /** Sends a command's output to a file, and gives the file's name. */
  async save(file: string, ...args: string[]): Promise<string> {
    const { output, said } = await this.quietly(...args);
    await writeFile(join(this.#stage.folder, file), output);
    say(`\n$ regate ${args.join(' ')} > ${file}\n${said}\n${output}`);
    return file;
  }

  quietly(...args: string[]): Promise<{ code: number | null; output: string; said: string }> {
    const { hub, folder } = this.#stage;
    const env = {
      DATAHUB_GMS_URL: hub.url,
      MLFLOW_TRACKING_URI: this.#mlflowUrl,
      DATAHUB_SKIP_CONFIG: 'true',
      REGATE_STATE_DIR: folder,
    };
    return new Promise((resolve) => {
      const child = execFile(process.execPath, [REGATE, ...args], { cwd: folder, env }, (_, output, said) =>
        resolve({ code: child.exitCode, output, said }),
      );
    });
  }

  async #list(entityType: string): Promise<Listed[]> {
    const response = await fetch(`${this.#stage.hub.url}/openapi/v3/entity/${entityType}?count=100`);
    return ((await response.json()) as { entities: Listed[] }).entities;
  }
}

export function expect(holds: boolean, what: string): void {
  if (!holds) throw new Error(`The walkthrough went wrong: expected ${what}.`);
}

export function isSilent({ alerts, replies }: News): boolean {
  return alerts.length + replies.length === 0;
}

function quoted({ blocks = [] }: SlackMessage): string {
  const texts = (blocks as { text?: { text: string } }[]).flatMap(({ text }) => text?.text ?? []);
  return texts.map((text) => text.replace(/^:\w+: |[`*]/g, '').replace(/^/gm, '  │ ')).join('\n');
}
