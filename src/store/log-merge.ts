import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError } from '../core/support/errors.ts';
import { type LogEntry, type LogName, compareIds } from './logs.ts';
import type { State } from './state.ts';

/** Every output that follows the diffs. One that is switched on later would otherwise begin with the imported ones. */
export const DIFF_FOLLOWERS = ['diffs', 'webhook', 'kafka'];

const PAGE_SIZE = 200;
/** The copy that a killed import leaves behind goes by itself. */
const COPY_LAPSES_AFTER_MS = 3_600_000;
/** Longer than a killed output's lease lasts. */
const MAX_WAIT_MS = 30_000;

/** A stream takes no entry older than its last, so a merged copy is built beside it and then takes its place. */
export class LogMerge {
  readonly #state: State;
  readonly #log: LogName;
  readonly #copy: string;
  #unread: LogEntry[] = [];
  #unwritten: LogEntry[] = [];
  #copiedUpTo?: string;
  #isAtEnd = false;
  #newest?: string;
  #length = 0;
  #added = 0;

  constructor(state: State, log: LogName) {
    this.#state = state;
    this.#log = log;
    this.#copy = state.key('import', log);
  }

  /** Ids must rise from call to call. An entry that the stream has already stays as it is there. */
  async add(entry: LogEntry): Promise<void> {
    await this.#copyUpTo(entry[0]);
    if (this.#copiedUpTo === entry[0]) return;
    await this.#append(entry);
    this.#newest = entry[0];
    this.#added++;
  }

  /** Gives the number of entries that were new. */
  async finish(longestWaitMs = MAX_WAIT_MS): Promise<number> {
    try {
      if (this.#added === 0) return 0;
      await this.#copyUpTo();
      await this.#flush();
      await this.#swap(Date.now() + longestWaitMs);
      return this.#added;
    } finally {
      await this.#state.run([['UNLINK', this.#copy]]);
    }
  }

  async #swap(deadline: number): Promise<void> {
    for (; ; await sleep(50)) {
      const [outcome, output] = (await this.#state.script('swap-log', {
        key: this.#state.key(this.#log),
        copy: this.#copy,
        length: this.#length,
        copiedUpTo: this.#copiedUpTo,
        newest: this.#newest,
        followers: this.#log === 'diffs' ? DIFF_FOLLOWERS : [],
      })) as ['swapped' | 'overtaken' | 'owed', string?];
      if (outcome === 'swapped') return;
      const left = `The ${this.#log === 'diffs' ? 'history' : 'audit log'} was not imported`;
      if (outcome === 'overtaken') throw new SetupError(`${left}, since it changed meanwhile; import the file again.`);
      if (Date.now() >= deadline) {
        throw new SetupError(
          `${left}, since the output ${output} has yet to deliver older diffs; import the file again once it has.`,
        );
      }
    }
  }

  async #copyUpTo(id?: string): Promise<void> {
    for (;;) {
      if (this.#unread.length === 0 && !this.#isAtEnd) {
        const from = this.#copiedUpTo ? `(${this.#copiedUpTo}` : '-';
        [this.#unread] = await this.#state.run<[LogEntry[]]>([
          ['XRANGE', this.#state.key(this.#log), from, '+', 'COUNT', PAGE_SIZE],
        ]);
        this.#isAtEnd = this.#unread.length < PAGE_SIZE;
      }
      const [next] = this.#unread;
      if (!next || (id !== undefined && compareIds(next[0], id) > 0)) return;
      this.#unread.shift();
      this.#copiedUpTo = next[0];
      await this.#append(next);
    }
  }

  async #append(entry: LogEntry): Promise<void> {
    if (this.#unwritten.push(entry) >= PAGE_SIZE) await this.#flush();
  }

  async #flush(): Promise<void> {
    const entries = this.#unwritten.splice(0);
    await this.#state.run([
      ...(this.#length === 0 ? [['UNLINK', this.#copy]] : []),
      ...entries.map(([id, fields]) => ['XADD', this.#copy, id, ...fields]),
      ['PEXPIRE', this.#copy, COPY_LAPSES_AFTER_MS],
    ]);
    this.#length += entries.length;
  }
}
