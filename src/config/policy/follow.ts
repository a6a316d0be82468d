import { statSync } from 'node:fs';
import type { LoadedPolicy } from '../../core/policy/policy.ts';
import type { FileListener } from './load.ts';

type Load = (onFile: FileListener) => Promise<LoadedPolicy>;

/** A policy that can be read again once its files change. They are polled, which also works on mounted volumes. */
export class FollowedPolicy {
  readonly #load: Load;
  #current: LoadedPolicy;
  /** Each file's state just before it was last read. */
  #states: Map<string, string>;
  #lastSeen?: string;
  #problem?: unknown;

  private constructor(load: Load, current: LoadedPolicy, states: Map<string, string>) {
    this.#load = load;
    this.#current = current;
    this.#states = states;
  }

  static async open(load: Load): Promise<FollowedPolicy> {
    const states = new Map<string, string>();
    return new FollowedPolicy(load, await load((path) => states.set(path, stateOf(path))), states);
  }

  /** The latest one that was valid. */
  get current(): LoadedPolicy {
    return this.#current;
  }

  /** Why the files as they are now were refused, for as long as that is so. */
  get problem(): unknown {
    return this.#problem;
  }

  /** A change counts once two polls agree on it: half a file may be a valid policy, with half the waivers. */
  async poll(): Promise<void> {
    const seen = [...this.#states.keys()].map(stateOf).join();
    const hasSettled = seen === this.#lastSeen;
    this.#lastSeen = seen;
    if (!hasSettled || seen === [...this.#states.values()].join()) return;

    this.#states = new Map();
    try {
      this.#current = await this.#load((path) => this.#states.set(path, stateOf(path)));
      this.#problem = undefined;
    } catch (error) {
      this.#problem = error;
    }
  }
}

function stateOf(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return [ino, size, mtimeMs, ctimeMs].join(' ');
  } catch {
    return 'unreadable';
  }
}
