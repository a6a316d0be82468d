import type { Logger } from 'pino';
import { GmsError } from '../datahub/gms-http.ts';
import type { Gms } from '../datahub/gms.ts';
import { nameOf } from '../datahub/urn.ts';
import { doubt } from '../mirror/changes.ts';
import { DueSet } from '../mirror/due-set.ts';
import type { State } from '../mirror/state.ts';
import { type StoredVerdict, allModels, readVerdicts } from '../mirror/verdicts.ts';
import { FailureLog, Fatal, backoff } from '../support/loop.ts';
import type { Waits } from './hold.ts';
import type { Sink } from './sink.ts';
import { type TagChange, tagPatch, wantedTags } from './tag-proposals.ts';
import { TagWriter, isEmpty } from './tag-writer.ts';

const BATCH_SIZE = 32;
const LEASE_MS = 30_000;
const LONGEST_BACKOFF_MS = 300_000;

export interface TagSinkOptions {
  state: State;
  gms: Gms;
  prefix: string;
  waits: Waits;
  isDryRun: boolean;
  log: Logger;
}

interface Delivery {
  /** When each pending change was first noticed, by `+tag` or `-tag`. */
  noticedAt: Record<string, number>;
  failures?: number;
  retryAt?: number;
  /** The tags that the model would have, had the dry run written. */
  pretended?: string[];
}

/** Keeps our tags on each model equal to its verdict, whoever removes them. */
export class TagSink implements Sink {
  readonly name = 'tags';
  readonly #options: TagSinkOptions;
  readonly #due: DueSet;
  readonly #writer: TagWriter;
  readonly #failures: FailureLog;

  constructor(options: TagSinkOptions) {
    this.#options = options;
    this.#due = new DueSet(options.state, 'tags:due');
    this.#writer = new TagWriter(options.gms, options.log);
    this.#failures = new FailureLog(options.log);
  }

  async start(): Promise<void> {
    await this.#due.mark(await allModels(this.#options.state), Date.now());
  }

  async deliver(): Promise<number> {
    const claim = await this.#due.claim(BATCH_SIZE, LEASE_MS);
    if (claim.members.length === 0) return claim.nextAt;
    const verdicts = await readVerdicts(this.#options.state, claim.members);
    await this.#due.settle(claim, await Promise.all(verdicts.map((verdict) => this.#reconcile(verdict))));
    return 0;
  }

  /** Returns when to look at the model again. */
  async #reconcile({ model, report, ownTags, policyHash }: StoredVerdict): Promise<number> {
    const { state, prefix, waits, isDryRun } = this.#options;
    // Not gated yet, as after a wipe. That is no reason to take tags away.
    if (policyHash === undefined) return Infinity;
    const key = state.key('tags', 'deliveries');
    const [stored] = await state.run<[string | null]>([['HGET', key, model]]);
    const before = stored ? (JSON.parse(stored) as Delivery) : { noticedAt: {} };

    const now = Date.now();
    const wanted = wantedTags(report, prefix);
    const current = (isDryRun ? before.pretended : undefined) ?? ownTags;
    const pending = [
      ...wanted.filter((tag) => !current.includes(tag)).map((tag) => ({ tag, sign: '+', wait: waits.worse })),
      ...current.filter((tag) => !wanted.includes(tag)).map((tag) => ({ tag, sign: '-', wait: waits.better })),
    ].map(({ tag, sign, wait }) => {
      const noticedAt = before.noticedAt[sign + tag] ?? now;
      return { tag, sign, noticedAt, releaseAt: Math.max(noticedAt + wait, before.retryAt ?? 0) };
    });
    const released = (sign: string): string[] =>
      pending.filter((each) => each.sign === sign && each.releaseAt <= now).map((each) => each.tag);

    const change = { add: released('+'), remove: released('-') };
    const after: Delivery = isEmpty(change) ? before : await this.#write(model, change, current, before);
    const held = after.failures ? pending : pending.filter(({ releaseAt }) => releaseAt > now);
    const delivery: Delivery = {
      ...(held.length > 0 && after),
      noticedAt: Object.fromEntries(held.map(({ sign, tag, noticedAt }) => [sign + tag, noticedAt])),
      pretended: isDryRun ? after.pretended : undefined,
    };
    await state.run([
      held.length > 0 || delivery.pretended ? ['HSET', key, model, JSON.stringify(delivery)] : ['HDEL', key, model],
    ]);
    return Math.min(...held.map(({ releaseAt }) => Math.max(releaseAt, after.retryAt ?? 0)));
  }

  async #write(model: string, change: TagChange, current: string[], before: Delivery): Promise<Delivery> {
    const { state, isDryRun, log } = this.#options;
    if (isDryRun) {
      const tags = { added: change.add.map(nameOf), removed: change.remove.map(nameOf) };
      log.info({ model, ...tags, proposal: tagPatch(model, change) }, 'Dry run: would write tags.');
      return { noticedAt: {}, pretended: [...current.filter((tag) => !change.remove.includes(tag)), ...change.add] };
    }
    try {
      await this.#writer.write(model, change);
      return { noticedAt: {} };
    } catch (error) {
      if (error instanceof Fatal) throw error;
      this.#failures.report('Cannot write tags, and will try again', error, { model });
      const failures = (before.failures ?? 0) + 1;
      const delay = Math.max(backoff(failures, LONGEST_BACKOFF_MS), error instanceof GmsError ? error.retryAfterMs : 0);
      return { noticedAt: {}, failures, retryAt: Date.now() + delay };
    } finally {
      // Should the write's own event be lost, the mirror would not know of a tag that must later come off.
      await doubt(state, [model]);
    }
  }
}
