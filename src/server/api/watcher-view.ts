import pLimit from 'p-limit';
import { LIMITS } from '../../commands/api/limits.ts';
import type { WatchSettings } from '../../config/config.ts';
import { compilePolicy } from '../../config/policy/load.ts';
import type { Audit } from '../../core/gate/audit.ts';
import { findAmong, findModel } from '../../core/gate/find-model.ts';
import type { Gating } from '../../core/gate/obstacles.ts';
import type { LoadedPolicy } from '../../core/policy/policy.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean } from '../../core/support/text.ts';
import { isModel } from '../../core/urn/urn.ts';
import { AspectHistory } from '../../datahub/gms/aspect-history.ts';
import { Gms } from '../../datahub/gms/client.ts';
import type { GmsSettings } from '../../datahub/gms/http.ts';
import { auditTo } from '../../sinks/audit.ts';
import { hiddenTypes } from '../../store/hidden.ts';
import { publishedPolicy } from '../../store/published-policy.ts';
import type { State } from '../../store/state.ts';
import { withStoredWaivers } from '../../store/stored-waivers.ts';
import { allModels } from '../../store/verdicts.ts';
import { Loader } from '../../watcher/loader.ts';
import { ReadOnlyCatalog } from '../../watcher/read-only-catalog.ts';
import { WatcherBehind } from '../../watcher/catch-up.ts';
import { CauseIndex } from '../../watcher/cause-index.ts';
import { DiffFeed } from './diff-feed.ts';
import { Fleet } from './fleet.ts';
import { HttpError } from './http-error.ts';

/** What the routes know of the watcher, for as long as Redis keeps one state. */
export class WatcherView {
  readonly state: State;
  readonly gmsSettings: GmsSettings;
  readonly gms: Gms;
  readonly fleet: Fleet;
  readonly causes: CauseIndex;
  readonly feed: DiffFeed;
  readonly audit: Audit;
  /** The address of DataHub's UI. */
  readonly uiUrl: string | undefined;
  /** Whether the operator lets the watcher write to DataHub. */
  readonly mayWrite: boolean;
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
    this.mayWrite = settings.writeBack.mode === 'apply';
    this.causes = new CauseIndex(state);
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
  withheld(): Promise<string[]> {
    return hiddenTypes(this.state);
  }

  /** The one that the gates use, whatever this process's files say. Without the stored waivers. */
  async policy(): Promise<LoadedPolicy> {
    const { hash, document } = (await publishedPolicy(this.state)) ?? {};
    if (!document) throw new WatcherBehind(['no process with the role gate has started']);
    if (hash === this.#policy.hash) return this.#policy;
    const published = await compilePolicy(document);
    if (published.hash !== hash) throw new WatcherBehind(['its gates run another release than this server']);
    return (this.#policy = published);
  }

  /** For work that grows with the fleet. */
  async inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if ([...this.#waiting].filter((each) => !each.signal.aborted).length >= LIMITS.waitingQuestions)
      throw new HttpError(429, `${LIMITS.waitingQuestions} questions are waiting already; ask again in a moment.`);
    const question = { signal };
    this.#waiting.add(question);
    return this.#questions(() => {
      this.#waiting.delete(question);
      signal.throwIfAborted();
      return work();
    });
  }
}
