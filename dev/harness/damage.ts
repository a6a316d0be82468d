// What time, a crash or another release does to a state, and no method of the store would. Outside the store, only this file knows keys.

import type { Diff } from '../../src/store/diff-stream.ts';
import type { Command, State } from '../../src/store/state.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import type { Installation } from './quiet.ts';
import { stateOf } from './stored.ts';

export class Damage {
  readonly #state: State;

  constructor(state: State) {
    this.#state = state;
  }

  setFormat(format: number): Promise<void> {
    return this.#run(['HSET', this.#key('meta'), 'format', format]);
  }

  /** As after a wipe. It goes past the state's own check, so that the epoch can be put back. */
  async setEpoch(epoch: string): Promise<void> {
    await this.#state.redis.hset(this.#key('meta'), 'epoch', epoch);
  }

  /** For a test that gates with no consumer. */
  pretendCaughtUp(): Promise<void> {
    return this.#run(['HSET', this.#key('meta'), 'caughtUpAt', Date.now()]);
  }

  setCursor(field: string, cursor: string): Promise<void> {
    return this.#run(['HSET', this.#key('cursor'), field, cursor]);
  }

  /** So that the outputs count as not started until a new process has started them. */
  forgetOutputs(): Promise<void> {
    return this.#run(['HDEL', this.#key('meta'), 'outputs']);
  }

  /** Has one start at once, however recent the last was. */
  bringResyncForward(): Promise<void> {
    return this.#run(
      ['HDEL', this.#key('meta'), 'resyncedAt'],
      ['HSET', this.#key('meta'), 'resyncWanted', Date.now()],
    );
  }

  lapseLeases(...names: string[]): Promise<void> {
    return this.#run(['DEL', ...names.map((name) => this.#key('lock', name))]);
  }

  /** As a process does that dies with it. */
  abandonLease(name: string, forMs: number): Promise<void> {
    return this.#run(
      ['SET', this.#key('lock', name), 'dead', 'PX', forMs],
      ['HSET', this.#key('lease-holders'), name, 'dead'],
    );
  }

  lapsePolicy(hash: string): Promise<void> {
    return this.#run(['DEL', this.#key('policy-held', hash)]);
  }

  /** Leaves the times that a Redis holds whose clock stood there. */
  leaveTimesAt(time: number): Promise<void> {
    return this.#run(
      ['HSET', this.#key('meta'), 'beatAt', time, 'caughtUpAt', time],
      ['HSET', this.#key('slack:pace'), 'posts', time],
    );
  }

  /** Every commit over it is refused. */
  spoilVerdict(model: string): Promise<void> {
    return this.#run(['HSET', this.#key('verdict', model), 'revision', '']);
  }

  forgetDue(): Promise<void> {
    return this.#run(['DEL', this.#key('due')]);
  }

  forgetFailing(): Promise<void> {
    return this.#run(['DEL', this.#key('failing')]);
  }

  forgetSchemaBaselines(dataset: string): Promise<void> {
    return this.#run(['DEL', this.#key('schemas', dataset)]);
  }

  forgetExceptions(): Promise<void> {
    return this.#run([
      'DEL',
      ...['waivers', 'overrides', 'approval-requests', 'approvals', 'revocations'].map((name) => this.#key(name)),
    ]);
  }

  /** With no verdict behind it. Returns its id. */
  async appendDiff(diff: Diff, id = '*'): Promise<string> {
    const { redis } = this.#state;
    const given = (await redis.xadd(this.#key('diffs'), id, 'diff', JSON.stringify(diff), 'writable', 1)) as string;
    await redis.rpush(this.#key('history', diff.model.slice(0, 1000)), given);
    return given;
  }

  trimDiffs(count: number): Promise<void> {
    return this.#run(['XTRIM', this.#key('diffs'), 'MAXLEN', count]);
  }

  dropDiff(id: string): Promise<void> {
    return this.#run(['XDEL', this.#key('diffs'), id]);
  }

  #key(...parts: string[]): string {
    return this.#state.key(...parts);
  }

  async #run(...commands: Command[]): Promise<void> {
    await this.#state.run(commands);
  }
}

export async function damage(installation: Pick<Installation, 'redis'>): Promise<Damage> {
  return new Damage(await stateOf(installation));
}

/** Returns what tells whether that resync has ended. */
export async function askForResync(installation: Pick<Installation, 'redis'>): Promise<() => Promise<boolean>> {
  const askedAt = Date.now();
  await (await damage(installation)).bringResyncForward();
  return async () => {
    const { resyncedAt = NaN } = await readStoredStatus(await stateOf(installation));
    // One that was already under way would put off the next.
    if (resyncedAt < askedAt) await (await damage(installation)).bringResyncForward();
    return resyncedAt >= askedAt;
  };
}
