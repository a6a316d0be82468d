import { createHash, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Redis } from 'ioredis';
import { getOrCreate } from '../core/support/collections.ts';
import { SetupError } from '../core/support/errors.ts';
import { Fatal } from '../util/loop.ts';
import { reckonedTime } from './clock.ts';
import { toLuaJson } from './encoding.ts';
import { MIGRATIONS, formatAfter, refuseNewer } from './format.ts';

/** Each script, with the fragments that stand between the prelude and it. */
const SCRIPTS = {
  'apply-changes': ['revisions', 'entities', 'facts'],
  'store-snapshots': ['revisions', 'entities', 'facts'],
  'postpone-refused': ['revisions', 'entities', 'facts'],
  'link-forbidden': ['revisions', 'entities', 'facts'],
  'store-mlflow': ['revisions', 'entities', 'facts'],
  'evict-unread': ['revisions', 'entities', 'facts', 'causes'],
  'find-watched': ['entities'],
  'find-known': ['entities'],
  'read-marks': ['entities'],
  'mark-loading': ['entities'],
  'read-entities': ['entities'],
  'commit-verdicts': ['revisions', 'causes'],
  'add-causes': ['causes'],
  'claim-due': [],
  'settle-due': [],
  'publish-policy': [],
  'mark-caught-up': [],
  'begin-rebuild': [],
  'reset-times': [],
  beat: [],
  'take-lease': [],
  'release-lease': [],
  'run-commands': [],
  'import-memory': ['revisions', 'entities', 'facts'],
  'import-histories': ['stream-ids'],
  'swap-log': ['stream-ids'],
} as const;

const MAX_SHARED_WRITE_BYTES = 16_384;

export type Command = (string | number)[];

/** Redis no longer holds the state that this process opened. Everything in flight is void. */
export class StateLost extends Fatal {
  override readonly message: string = 'Redis was wiped or replaced';
}

/** The times that this process holds lie in Redis's future, so it must open the state again. */
export class ClockPutBack extends StateLost {
  override readonly message = "Redis's clock was put back";
}

/** Another process has taken over the work that this one had leased. */
export class LeaseLost extends Fatal {
  override readonly message = 'another process has taken over';
}

const sources = new Map<string, { lua: string; sha: string }>();

function readLua(part: string): string {
  return readFileSync(createRequire(import.meta.url).resolve(`#lua/${part}.lua`), 'utf8');
}

function sourceOf(name: keyof typeof SCRIPTS): { lua: string; sha: string } {
  return getOrCreate(sources, name, () => {
    const lua = ['prelude', ...SCRIPTS[name], name].map(readLua).join('');
    return { lua, sha: createHash('sha1').update(lua).digest('hex') };
  });
}

/** One installation's keys in Redis. Every access goes through a script that first checks the epoch. */
export class State {
  readonly redis: Redis;
  readonly epoch: string;
  /** The installation's prefix. */
  readonly name: string;
  readonly #fence: string[];

  private constructor(redis: Redis, name: string, epoch: string, fence: string[] = []) {
    this.#fence = fence;
    this.redis = redis;
    this.name = name;
    this.epoch = epoch;
  }

  /** Creates the state if there is none, and migrates an older one. */
  static async open(redis: Redis, name: string, migrations = MIGRATIONS): Promise<State> {
    const own = formatAfter(migrations);
    const opened = await redis.eval(readLua('open-state'), 1, `{${name}}:meta`, randomUUID(), own);
    const [epoch, format, migratingFrom] = opened as [string, string, string | null];
    refuseNewer(format, own);
    const state = new State(redis, name, epoch);
    if (migratingFrom) {
      for (const migration of migrations.slice(Number(migratingFrom) - 1)) await migration(state);
      await state.run([['HDEL', state.key('meta'), 'migratingFrom']]);
    }
    return state;
  }

  /** For the commands that only look: undefined if no watcher has run on this Redis. */
  static async find(redis: Redis, name: string, migrations = MIGRATIONS): Promise<State | undefined> {
    const own = formatAfter(migrations);
    const [epoch, format, migratingFrom] = await redis.hmget(`{${name}}:meta`, 'epoch', 'format', 'migratingFrom');
    if (!epoch || !format) return undefined;
    refuseNewer(format, own);
    // A migration would stop a watcher of the older release that is still running.
    if (Number(format) < own || migratingFrom) {
      throw new SetupError(
        `Redis holds regate state in format ${migratingFrom ?? format}, from an older release; start this release's watcher, which migrates it.`,
      );
    }
    return new State(redis, name, epoch);
  }

  /** The same state, open only for as long as this holder is the last to have taken the lease. */
  fencedBy(lease: string, holder: string): State {
    return new State(this.redis, this.name, this.epoch, [lease, holder]);
  }

  /** While it is not, every access waits. */
  get isConnected(): boolean {
    return this.redis.status === 'ready';
  }

  /** Another value after each reconnection, when Redis may have lost its last writes too briefly for a heartbeat to notice. */
  get connection(): unknown {
    return this.redis.stream;
  }

  key(...parts: string[]): string {
    return `{${this.name}}:${parts.join(':')}`;
  }

  /** What follows these parts in each key that starts with them, a page at a time. One may come twice. */
  async *names(...parts: string[]): AsyncGenerator<string[]> {
    const start = this.key(...parts, '');
    const pages = this.redis.scanStream({ match: `${start}*`, count: 1000 }) as AsyncIterable<string[]>;
    for await (const keys of pages) if (keys.length > 0) yield keys.map((key) => key.slice(start.length));
  }

  /** Numbers that a script passes on to a command go in as strings, since Lua prints large ones rounded. */
  async script(name: keyof typeof SCRIPTS, input: unknown): Promise<unknown> {
    const { lua, sha } = sourceOf(name);
    const json = toLuaJson(input);
    const args = [1, this.key('meta'), this.epoch, json, reckonedTime() ?? '', ...this.#fence] as const;
    this.#shareWrite(json.length);
    try {
      return await this.redis.evalsha(sha, ...args).catch((error: Error) => {
        if (!error.message.includes('NOSCRIPT')) throw error;
        return this.redis.eval(lua, ...args);
      });
    } catch (error) {
      const said = error instanceof Error ? error.message : '';
      if (said.includes('CLOCKPUTBACK')) throw new ClockPutBack();
      throw said.includes('STATELOST') ? new StateLost() : said.includes('LEASELOST') ? new LeaseLost() : error;
    }
  }

  /** Runs the commands as one atomic step, and gives their replies. */
  async run<Replies extends unknown[] = unknown[]>(commands: readonly Command[]): Promise<Replies> {
    return (await this.script(
      'run-commands',
      commands.map((command) => command.map(String)),
    )) as Replies;
  }

  /** Some fields of one hash, by name. */
  async fields<Name extends string>(hash: string, names: readonly Name[]): Promise<Partial<Record<Name, string>>> {
    const [values] = await this.run<[(string | null)[]]>([['HMGET', this.key(hash), ...names]]);
    const fields: Partial<Record<Name, string>> = {};
    for (const [i, name] of names.entries()) fields[name] = values[i] ?? undefined;
    return fields;
  }

  /** Small calls that are made together go out in one write. A large one goes at once, so that Redis works while we do. */
  #shareWrite(bytes: number): void {
    const { stream } = this.redis;
    if (!this.isConnected) return;
    if (bytes > MAX_SHARED_WRITE_BYTES) return stream.uncork();
    if (stream.writableCorked > 0) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }
}
