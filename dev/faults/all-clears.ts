import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import type { LoggedRequest } from '../datahub/front-door.ts';
import { QUICK_START } from '../harness/watcher-process.ts';
import { LASTING, type LastingRisk } from './estate.ts';
import type { Incident } from './incidents.ts';
import { type LastWord, causesOf } from './last-word.ts';
import type { Reading } from './slack-reading.ts';

const MODELS = Object.values(LASTING).map(({ model }) => model.urn);

export interface ProbeOptions {
  program: string;
  folder: string;
  /** The addresses of DataHub and MLflow. */
  variables: Record<string, string>;
}

/** Notes whatever takes one of the lasting risks for gone, at any moment and however briefly. */
export class AllClears {
  readonly found: string[] = [];
  /** How often `check` was asked while a fault hid a risk. */
  probes = 0;
  readonly #options: ProbeOptions;
  /** By alert id. */
  readonly #causes = new Map<string, string>();

  constructor(options: ProbeOptions) {
    this.#options = options;
  }

  /** From a check before any fault, which must find every one. */
  learn(reports: readonly ModelReport[]): void {
    for (const model of MODELS) {
      const report = reports.find(({ urn }) => urn === model);
      if (report?.verdict !== 'block') throw new Error(`${shortName(model)} is not blocked at the start.`);
      for (const { alert, what, isGap } of causesOf(report)) if (!isGap) this.#causes.set(alert, what);
    }
  }

  /** After the reader has heard the post. A fresh start is followed by all that is open, so it closes nothing by itself. */
  hear({ statements, isWholeTruth }: Reading, lastWord: LastWord, post: string): void {
    for (const [alert, what] of this.#causes) {
      const isLeftOut =
        isWholeTruth && post.startsWith('State rebuilt') && !post.includes('no proof') && lastWord.isClosed(alert);
      if (isLeftOut || statements.some((each) => each.alert === alert && each.standing === 'clear'))
        this.found.push(`Slack closed ${what}: ${post}`);
    }
  }

  inDiffs(diffs: readonly Diff[]): void {
    for (const { model, after, time } of diffs) {
      if (MODELS.includes(model) && after !== 'block' && after !== 'unknown')
        this.found.push(`a diff of ${time} has ${shortName(model)} ${after ?? 'out of scope'}`);
    }
  }

  inWrites(requests: readonly LoggedRequest[]): void {
    const proposals = requests
      .filter(({ write, body }) => write && body.includes('incidentInfo'))
      .flatMap(
        ({ body }) =>
          (JSON.parse(body) as { proposals: { aspectName: string; aspect: { value: string } }[] }).proposals,
      );
    for (const { aspect } of proposals.filter(({ aspectName }) => aspectName === 'incidentInfo')) {
      const { title, status } = JSON.parse(aspect.value) as Incident;
      if (status.state === 'RESOLVED' && [...this.#causes.values()].some((what) => title.endsWith(what)))
        this.found.push(`the incident "${title}" was resolved`);
    }
  }

  /** Runs what a pipeline would: a check of all that its own policy selects, and one that asks the watcher. */
  async probe({ model }: LastingRisk, during: string, server?: string): Promise<void> {
    const { program, folder, variables } = this.#options;
    const policy = join(folder, `probe-${++this.probes}.yaml`);
    await writeFile(policy, stringify({ extends: 'default', scope: { include: [{ name: `${model.name}_*` }] } }));
    const commands = [['--all', '--policy', policy], ...(server ? [[model.urn, '--server', server]] : [])];
    const options = { env: { DATAHUB_SKIP_CONFIG: 'true', ...variables }, cwd: folder, timeout: 120_000 };
    await Promise.all(
      commands.map(async (args) => {
        const hasPassed = await new Promise((resolve) =>
          execFile(process.execPath, [...QUICK_START, program, 'check', ...args], options, (error) => resolve(!error)),
        );
        if (hasPassed)
          this.found.push(`regate check ${args.join(' ')} exited with 0 for ${model.name}, during: ${during}`);
      }),
    );
  }
}
