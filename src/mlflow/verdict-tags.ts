import { type RegistryKey, parseRegistryKey } from '../core/facts/registry.ts';
import type { Decision } from '../core/gate/audit.ts';
import { VERDICTS, isNoBetter } from '../core/gate/report.ts';
import type { VerdictSummary } from '../core/gate/summary.ts';
import { compareText } from '../core/support/collections.ts';
import { reasonOf } from '../core/support/errors.ts';
import { uiLink } from '../core/urn/ui-link.ts';
import { pageLink } from '../reports/page-addresses.ts';
import type { Mlflow } from './client.ts';
import { MlflowError } from './http.ts';

/** Ours, on one version. One that has none is not listed. */
export interface Tags {
  verdict: string;
  link?: string;
  /** The watcher that keeps them current. A check leaves it as it is. */
  installation?: string;
}

/** The verdict is set first and removed last, since it is what a search finds the version by. */
const TAGS = ['verdict', 'link', 'installation'] as const;

/** By `version/name`. */
export type TagsByVersion = Map<string, Tags>;

export interface TagChange {
  key: string;
  before?: Tags;
  after?: Tags;
  isWorse: boolean;
}

/** The verdict and a link, as tags on versions in MLflow's registry. */
export class VerdictTags {
  readonly #mlflow: Mlflow;
  readonly #settings: { prefix: string; uiUrl?: string; pageUrl?: string };

  constructor(mlflow: Mlflow, settings: { prefix: string; uiUrl?: string; pageUrl?: string }) {
    this.#mlflow = mlflow;
    this.#settings = settings;
  }

  async present(): Promise<TagsByVersion> {
    const versions = await this.#mlflow.versionsTagged(this.#nameOf('verdict'));
    return new Map(
      versions.map((version) => {
        const valueOf = (tag: keyof Tags): string | undefined =>
          version.tags.find(({ key }) => key === this.#nameOf(tag))?.value;
        return [
          keyOf(version),
          { verdict: valueOf('verdict') ?? '', link: valueOf('link'), installation: valueOf('installation') },
        ];
      }),
    );
  }

  /** A version that DataHub lists twice, as in two environments, gets the worse verdict. */
  wanted(summaries: Iterable<readonly [model: string, VerdictSummary]>, installation?: string): TagsByVersion {
    const { uiUrl, pageUrl } = this.#settings;
    const wanted: TagsByVersion = new Map();
    for (const [urn, { mlflow, verdict }] of [...summaries].sort(([a], [b]) => compareText(a, b))) {
      if (!mlflow || !isNoBetter(verdict, wanted.get(keyOf(mlflow))?.verdict)) continue;
      const link = pageUrl ? pageLink(pageUrl, 'model', { urn }) : uiUrl && uiLink(uiUrl, urn);
      wanted.set(keyOf(mlflow), { verdict, link, ...(installation && { installation }) });
    }
    return wanted;
  }

  /** Rejects only in an outage. */
  async write(change: TagChange): Promise<Decision> {
    const { key, before, after } = change;
    try {
      for (const tag of after ? TAGS : TAGS.toReversed())
        if (
          before?.[tag] !== after?.[tag] &&
          !(await this.#mlflow.setTag(parseRegistryKey(key), this.#nameOf(tag), after?.[tag]))
        )
          return { ...this.decisionOn(change), outcome: 'skipped', reason: 'MLflow no longer has it' };
      return { ...this.decisionOn(change), outcome: 'done' };
    } catch (error) {
      if (!(error instanceof MlflowError) || error.isOutage) throw error;
      return { ...this.decisionOn(change), outcome: 'failed', reason: reasonOf(error) };
    }
  }

  decisionOn({ key, after }: TagChange): Omit<Decision, 'outcome'> {
    const { name, version } = parseRegistryKey(key);
    const summary = after
      ? `set ${this.#nameOf('verdict')} to ${after.verdict} in MLflow`
      : 'remove our tags in MLflow';
    return { kind: 'mlflowTags', target: `models:/${name}/${version}`, summary };
  }

  #nameOf(tag: keyof Tags): string {
    return `${this.#settings.prefix}.${tag}`;
  }
}

export function tagChanges(present: TagsByVersion, wanted: TagsByVersion): TagChange[] {
  return [...new Set([...wanted.keys(), ...present.keys()])].flatMap((key) => {
    const [before, tags] = [present.get(key), wanted.get(key)];
    const after = tags && { installation: before?.installation, ...tags };
    if (TAGS.every((tag) => before?.[tag] === after?.[tag])) return [];
    const verdict = VERDICTS.find((each) => each === after?.verdict);
    return { key, before, after, isWorse: verdict !== undefined && isNoBetter(verdict, before?.verdict) };
  });
}

/** Another installation's tags give way only to a worse verdict, so that neither removes the other's, or hides its block. */
export function isOursToMake({ before, after, isWorse }: TagChange, own: readonly string[]): boolean {
  const keeper = before?.installation;
  return keeper === undefined || own.includes(keeper) || (isWorse && before?.verdict !== after?.verdict);
}

function keyOf({ name, version }: RegistryKey): string {
  return `${version}/${name}`;
}
