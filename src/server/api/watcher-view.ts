import pLimit from 'p-limit';
import type { WatchSettings } from '../../config/config.ts';
import type { GmsSettings } from '../../datahub/gms-http.ts';
import { Gms } from '../../datahub/gms.ts';
import { AspectHistory } from '../../datahub/aspect-history.ts';
import { isModel } from '../../datahub/urn.ts';
import { findAmong, findModel } from '../../gate/find-model.ts';
import type { Gating } from '../../gate/obstacles.ts';
import { WatcherBehind } from '../../mirror/currency.ts';
import { Loader } from '../../mirror/loader.ts';
import { ReadOnlyCatalog } from '../../mirror/read-only-catalog.ts';
import type { State } from '../../mirror/state.ts';
import { withStoredWaivers } from '../../mirror/stored-waivers.ts';
import { allModels } from '../../mirror/verdicts.ts';
import { type LoadedPolicy, type PolicyDocument, compilePolicy } from '../../policy/load.ts';
import type { Audit } from '../../mirror/audit-entry.ts';
import { auditTo } from '../../sinks/audit.ts';
import { SetupError } from '../../support/errors.ts';
import { didYouMean } from '../../support/text.ts';
import { DiffFeed } from './diff-feed.ts';
import { Fleet } from './fleet.ts';
import { LIMITS } from './limits.ts';
import { RecentEndings } from './recent-endings.ts';
import { Refusal } from './refusal.ts';

/** What the routes know of the watcher, for as long as Redis keeps one state. */
export class WatcherView {
  readonly state: State;
  readonly gmsSettings: GmsSettings;
  readonly gms: Gms;
  readonly fleet: Fleet;
  readonly endings: RecentEndings;
  readonly feed: DiffFeed;
  readonly audit: Audit;
  /** The address of DataHub's UI. */
  readonly uiUrl: string | undefined;
  readonly #fetcher: Loader;
  readonly #questions = pLimit(1);
  /** One whose client has left stays in the queue, but takes no time and so no place. */
  readonly #waiting = new Set<{ signal: AbortSignal }>();
  #policy: LoadedPolicy;

  constructor(state: State, settings: WatchSettings) {
    this.state = state;
    this.gmsSettings = settings.gms;
    this.gms = new Gms(settings.gms);
    this.#fetcher = new Loader(state, this.gms, settings.mlflow);
    this.#policy = settings.policy.current;
    this.fleet = new Fleet(state, this.#fetcher);
    this.uiUrl = settings.writeBack.settings.uiUrl;
    this.endings = new RecentEndings(state);
    this.feed = new DiffFeed(state);
    this.audit = auditTo({ state, file: settings.writeBack.auditLog }, 'watch');
  }

  catalog(signal: AbortSignal): ReadOnlyCatalog {
    return new ReadOnlyCatalog(this.state, this.#fetcher, new AspectHistory(this.gms, { cache: true }), signal);
  }

  async gating(signal: AbortSignal): Promise<Gating> {
    return { catalog: this.catalog(signal), policy: await withStoredWaivers(this.state, (await this.policy()).policy) };
  }

  /** The one version that a name means, even if that is deleted. */
  async versionNamed(name: string, signal: AbortSignal): Promise<string> {
    const known = await allModels(this.state);
    if (isModel(name) && !known.includes(name))
      throw new SetupError(`There is no model ${name}${didYouMean(name, known)}.`);
    return findAmong(known, name) ?? findModel(await this.gating(signal), known, name);
  }

  /** The entity types of which the watcher's token may not read all. */
  async withheld(): Promise<string[]> {
    const [types] = await this.state.run<[string[]]>([['SMEMBERS', this.state.key('withheld')]]);
    return types.sort();
  }

  /** The one that the gates use, whatever this process's files say. Without the stored waivers. */
  async policy(): Promise<LoadedPolicy> {
    const [[hash, document]] = await this.state.run<[(string | null)[]]>([
      ['HMGET', this.state.key('meta'), 'policyHash', 'policy'],
    ]);
    if (!document) throw new WatcherBehind(['no gate has published its policy']);
    if (hash === this.#policy.hash) return this.#policy;
    const published = await compilePolicy(JSON.parse(document) as PolicyDocument);
    if (published.hash !== hash) throw new WatcherBehind(['its gates run another release than this server']);
    return (this.#policy = published);
  }

  /** For work that grows with the fleet. */
  async inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if ([...this.#waiting].filter((each) => !each.signal.aborted).length >= LIMITS.waitingQuestions)
      throw new Refusal(429, `${LIMITS.waitingQuestions} questions are waiting already; ask again in a moment.`);
    const question = { signal };
    this.#waiting.add(question);
    return this.#questions(() => {
      this.#waiting.delete(question);
      signal.throwIfAborted();
      return work();
    });
  }
}
