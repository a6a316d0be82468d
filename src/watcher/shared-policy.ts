import type { LoadedPolicy, Policy, PolicyDocument } from '../core/policy/policy.ts';
import type { Waiver } from '../core/policy/waivers.ts';
import { publishedPolicy } from '../store/published-policy.ts';
import type { State } from '../store/state.ts';
import { storedWaivers } from '../store/stored-waivers.ts';

export type CompilePolicy = (document: PolicyDocument) => Promise<LoadedPolicy>;

/** The policy that was published last, which is everyone's, with the stored waivers. */
export class SharedPolicy {
  readonly #state: State;
  readonly #compile: CompilePolicy;
  #loaded: LoadedPolicy;
  #stored?: { key: string; waivers: Waiver[] };

  constructor(state: State, own: LoadedPolicy, compile: CompilePolicy) {
    this.#state = state;
    this.#loaded = own;
    this.#compile = compile;
  }

  /** Reads from Redis only what has changed. If it changes again meanwhile, the commit says so. */
  async at(policyHash: string | undefined, waiversVersion: string): Promise<{ policy: Policy; hash: string }> {
    if (policyHash !== this.#loaded.hash) await this.#adoptPublished();
    const { policy, hash } = this.#loaded;
    if (waiversVersion === '0') return { policy, hash };
    const key = `${hash} ${waiversVersion}`;
    const waivers = this.#stored?.key === key ? this.#stored.waivers : await storedWaivers(this.#state, policy);
    this.#stored = { key, waivers };
    return { policy: { ...policy, waivers: [...policy.waivers, ...waivers] }, hash };
  }

  async #adoptPublished(): Promise<void> {
    const published = await publishedPolicy(this.#state);
    if (!published) throw new Error('no policy has been published');
    const loaded = await this.#compile(published.document);
    if (loaded.hash !== published.hash) throw new Error('another release of regate has taken over this Redis');
    this.#loaded = loaded;
  }
}
